"""Write a report's CSV files, tables, figures and page."""

import contextlib
from pathlib import Path

from evalkit.report import sheets
from evalkit.report.charts import Chart
from evalkit.report.contents import gather
from evalkit.report.output import Output, is_report_file
from evalkit.report.page import render_page
from evalkit.report.results import Results
from evalkit.report.table import Table, to_latex, to_markdown
from evalkit.report.utterances import write_utterances
from evalkit.results.folder import RESULTS
from evalkit.results.store import require_unchanged
from evalkit.storage.cache import default_cache, read_entry, write_entry
from evalkit.storage.digests import digest, file_digest
from evalkit.storage.output import OutputFolder, writing_to
from evalkit.storage.record import read_record

PAGE = "report.html"
REPORT = "report"
"""The purpose of a folder that holds a report alone."""

_SHEETS = {
    "wer.csv": sheets.wer_sheet,
    "distortion.csv": sheets.distortion_sheet,
    "measures.csv": sheets.measures_sheet,
    "comparisons.csv": sheets.comparisons_sheet,
    "prediction.csv": sheets.prediction_sheet,
    "failures.csv": sheets.failures_sheet,
}


def write_report(results: Results, out: Path, cache: Path | None = None) -> None:
    """Replace the report in `out`, which is the folder of the one run, or else holds no run."""
    out, purpose = Path(out), REPORT
    if [source.folder.resolve() for source in results.sources] == [out.resolve()]:
        record = read_record(out)
        purpose = (record and record.purpose) or RESULTS
    with writing_to(out, purpose) as folder:
        stage_report(results, folder, cache)
        for source in results.sources:
            require_unchanged(source.folder, source.run)
        folder.publish(replaces=is_report_file)


def stage_report(results: Results, folder: OutputFolder, cache: Path | None = None) -> None:
    """A figure is drawn once, and kept in `cache` (default: the user's)."""
    contents, drawn, output = gather(results), (cache or default_cache()) / "figures", Output(folder)
    for name, sheet in _SHEETS.items():
        sheet(results).to_csv(output.create(name))
    if contents.states:
        sheets.states_sheet(results).to_csv(output.create("states.csv"))
    if not folder.reuse("utterances.csv", _utterances_key(results)):
        write_utterances(results, output.create("utterances.csv"))
    for table in contents.tables():
        write_table(table, output)
    pictures = {id(chart): write_chart(chart, output, drawn) for chart in contents.charts()}
    page = render_page(results, contents, lambda chart: pictures[id(chart)])
    output.create(PAGE).write_text(page, encoding="utf-8")


def stage_brief(results: Results, folder: OutputFolder, figures: bool = True) -> None:
    """Only wer.csv, distortion.csv and the main tables and figures: a recipe's own, or else the rankings."""
    contents, output = gather(results), Output(folder)
    for name in ("wer.csv", "distortion.csv"):
        _SHEETS[name](results).to_csv(output.create(name))
    for exhibit in contents.paper or [*contents.narrow_rankings, *contents.averages, *contents.measures]:
        if isinstance(exhibit, Table):
            write_table(exhibit, output)
        elif figures:
            write_chart(exhibit, output, default_cache() / "figures")


def write_table(table: Table, output: Output) -> None:
    stem = output.stem("tables", table.name)
    output.create(f"{stem}.md").write_text(to_markdown(table), encoding="utf-8")
    output.create(f"{stem}.tex").write_text(to_latex(table), encoding="utf-8")


def write_chart(chart: Chart, output: Output, drawn: Path) -> bytes:
    """Returns the PNG. `drawn` keeps figures by what they show, since drawing takes most of the time."""
    key = digest(repr(chart), _code("drawing.py"), _code("wording.py"))
    files = {suffix: read_entry(drawn / f"{key}.{suffix}") or b"" for suffix in ("pdf", "png")}
    if not all(files.values()):
        from evalkit.report.drawing import render

        files = render(chart)
        for suffix, content in files.items():
            with contextlib.suppress(OSError):
                write_entry(drawn / f"{key}.{suffix}", content)
    stem = output.stem("figures", chart.heading.name)
    for suffix, content in files.items():
        output.create(f"{stem}.{suffix}").write_bytes(content)
    return files["png"]


def _utterances_key(results: Results) -> str:
    # A cell's file is named for its content, so the runs' records stand for all the transcripts.
    runs = [(source.run.cells, source.run.recognizers, source.run.corpus) for source in results.sources]
    return digest(
        runs, results.run.synthetic, [system.key for system in results.outcomes], _code("utterances.py")
    )


def _code(module: str) -> str:
    return file_digest(Path(__file__).with_name(module))
