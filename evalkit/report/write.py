"""Write a report's CSV files, tables, figures and page."""

from collections.abc import Iterable
from pathlib import Path

from evalkit.report.charts import Chart
from evalkit.report.contents import gather
from evalkit.report.output import Output, is_report_file
from evalkit.report.page import render_page
from evalkit.report.sections import Item
from evalkit.results.columns import PUBLIC_COLUMNS, public
from evalkit.results.folder import RESULTS
from evalkit.results.results import Results
from evalkit.results.store import require_unchanged
from evalkit.storage.digests import digest
from evalkit.storage.output import OutputFolder, check_folder, writing_to
from evalkit.storage.record import read_record
from evalkit.storage.stored_work import code_digest
from kaldi_bridge.parallel import Mapper

PAGE = "report.html"
REPORT = "report"
"""The purpose of a folder that holds a report alone, without any run."""


def write_report(results: Results, out: Path, cache: Path | None = None) -> None:
    """Replace the report in `out`: the folder of the one run, or one that is new, empty or a report's."""
    out, purpose = Path(out), REPORT
    if [folder.resolve() for folder in results.runs] == [out.resolve()]:
        purpose = ((record := read_record(out)) and record.purpose) or RESULTS
    else:
        check_folder(out, REPORT)
    with writing_to(out, purpose) as folder:
        stage_report(results, folder, cache)
        for run in results.runs.items():
            require_unchanged(*run)
        folder.publish(replaces=is_report_file)


def stage_report(
    results: Results, folder: OutputFolder, cache: Path | None = None, page: bool = True, mapper: Mapper = map
) -> None:
    """Without `page`, there are no figures either. `mapper` may draw them in other processes."""
    sections, output = gather(results), Output(folder, cache)
    for name in ("wer", "distortion", "measures", "summary", "comparisons", "prediction", "failures"):
        output.frame(f"{name}.csv", public(name, getattr(results, name)))
    if len(results.states):
        output.frame("states.csv", results.state_statistics)
    # A cell's file is named for its content, so the runs' records stand for all the transcripts.
    key = digest(
        list(results.runs.values()), sorted(results.systems), code_digest("evalkit.results", __package__)
    )
    if not folder.reuse("utterances.csv", key):
        output.csv("utterances.csv", PUBLIC_COLUMNS["utterances"], results.utterance_blocks())
    charts = _write_tables(output, (item for items in sections.values() for item in items if item.in_files))
    if page:
        pictures = dict(zip(map(id, charts), output.charts(charts, mapper), strict=True))
        output.path(PAGE).write_text(
            render_page(results, sections, lambda chart: pictures[id(chart)]), encoding="utf-8"
        )


def stage_brief(results: Results, folder: OutputFolder, figures: bool = True) -> None:
    """Only wer.csv, distortion.csv and the main tables and figures: a recipe's own, or else the rankings."""
    sections, output = gather(results), Output(folder)
    output.frame("wer.csv", results.wer)
    output.frame("distortion.csv", results.distortion)
    main = sections["paper"] or [item for items in sections.values() for item in items if item.is_main]
    charts = _write_tables(output, (item._replace(numbers=None) for item in main))
    if figures:
        output.charts(charts)


def _write_tables(output: Output, items: Iterable[Item]) -> list[Chart]:
    """Returns the other exhibits."""
    charts = []
    for item in items:
        if isinstance(item.exhibit, Chart):
            charts.append(item.exhibit)
        else:
            output.table(item.exhibit, item.numbers)
    return charts
