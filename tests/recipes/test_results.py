"""What is committed in results/ follows from the committed counts."""

from pathlib import Path

import pandas as pd
import pytest

from evalkit.report.papers.layouts import build
from evalkit.report.results import load_results
from evalkit.report.write import stage_brief
from evalkit.storage.output import writing_to
from results.claims import claims_table

pytestmark = pytest.mark.slow

RESULTS = Path(__file__).parents[2] / "results"
ARCHIVES = sorted(path.parent for path in RESULTS.rglob("run.json"))


def tables(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.glob("tables/*")}


@pytest.mark.parametrize("folder", ARCHIVES, ids=lambda folder: str(folder.relative_to(RESULTS)))
def test_tables_are_rebuilt_exactly(folder, tmp_path):
    with writing_to(tmp_path, "archive") as rebuilt:
        stage_brief(load_results([folder]), rebuilt, figures=False)
        rebuilt.publish()
    assert tables(tmp_path) == tables(folder) != {}
    for name in ("wer.csv", "distortion.csv"):
        # These keep every digit, and the last can differ between versions of SciPy.
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name), pd.read_csv(folder / name), rtol=1e-9)


def test_every_layout_has_results():
    layouts = {
        results.run.layout
        for results in map(load_results, ([each] for each in ARCHIVES))
        if any(build(results))
    }
    assert len(layouts) == 10


def test_the_claims_are_rebuilt_exactly():
    assert claims_table() in (RESULTS / "README.md").read_text(encoding="utf-8")


def test_the_readme_shows_a_committed_table():
    table = (RESULTS / "you_ma/table2_cv/tables/paper_table2_smbr.md").read_text(encoding="utf-8")
    assert table.split("\n\n")[1] in (RESULTS.parent / "README.md").read_text(encoding="utf-8")


def test_results_stay_small():
    assert sum(path.stat().st_size for path in RESULTS.rglob("*") if path.is_file()) < 10_000_000
