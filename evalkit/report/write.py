"""Write a report's CSV files, tables, figures and page."""

import functools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evalkit.report.charts import Chart, Exhibit
from evalkit.report.contents import gather
from evalkit.report.output import Files, Output, is_report_file
from evalkit.report.page import render_page
from evalkit.report.sections import Item
from evalkit.report.sheets import write_sheet
from evalkit.report.table import Table
from evalkit.report.why.cards import Cards
from evalkit.results.columns import PUBLIC_COLUMNS, public
from evalkit.results.folder import RESULTS
from evalkit.results.results import Results
from evalkit.results.store import require_unchanged
from evalkit.storage.digests import digest
from evalkit.storage.output import OutputFolder, check_folder, writing_to
from evalkit.storage.record import read_record
from evalkit.storage.stored_work import code_digest
from kaldi_bridge.progress import reporting

_HELPERS = 2
"""Threads, which mostly wait for Typst or for another process."""
_MOST_ROWS_HERE = 100_000
"""Of utterances.csv. More are worth another process."""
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
    results: Results, folder: OutputFolder, cache: Path | None = None, page: bool = True
) -> None:
    """Without `page`, there are no figures either."""
    output = Output(folder, cache)
    with ThreadPoolExecutor(_HELPERS) as helpers:
        transcripts = helpers.submit(_write_utterances, results, folder)
        sections = gather(results)
        written = [item for items in sections.values() for item in items if item.in_files]
        charts = _charts(written) if page else []
        drawn = helpers.map(output.drawn, charts)
        cards = Cards(results) if page else None
        _write_frames(results, output)
        files = {
            id(item.exhibit): output.table(item.exhibit, item.numbers)
            for item in written
            if isinstance(item.exhibit, Table)
        }
        for chart, contents in reporting("Drawing", zip(charts, drawn, strict=True), len(charts)):
            files[id(chart)] = output.figure(chart, contents)
        transcripts.result()

    def files_of(exhibit: Exhibit) -> Files:
        if id(exhibit) not in files and isinstance(exhibit, Table):
            files[id(exhibit)] = output.table_files(exhibit)
        return files[id(exhibit)]

    if cards:
        sheets = sorted(path.name for path in folder.stage.glob("*.csv"))
        output.path(PAGE).write_bytes(render_page(results, sections, cards, files_of, sheets))


def _write_frames(results: Results, output: Output) -> None:
    for name in ("wer", "distortion", "measures", "summary", "comparisons", "prediction", "failures"):
        output.frame(f"{name}.csv", public(name, getattr(results, name)))
    optional = {"states": results.state_statistics} | {
        f"why_{name}": each for name, each in results.changes.items()
    }
    for name, frame in optional.items():
        if len(frame):
            output.frame(f"{name}.csv", frame)


def _write_utterances(results: Results, folder: OutputFolder) -> None:
    # A cell's file is named for its content, so the runs' records stand for all the transcripts.
    key = digest(
        list(results.runs.values()), sorted(results.systems), code_digest("evalkit.results", __package__)
    )
    if folder.reuse("utterances.csv", key):
        return
    write = functools.partial(write_sheet, folder.stage / "utterances.csv", PUBLIC_COLUMNS["utterances"])
    if results.scores.utterances.sum() <= _MOST_ROWS_HERE:
        write(results.utterance_blocks())
        return
    from evalkit.execution.executors import LocalExecutor

    with LocalExecutor().start(1) as worker:
        list(worker.map(write, [results.utterance_blocks()]))


def stage_brief(results: Results, folder: OutputFolder, figures: bool = True) -> None:
    """Only wer.csv, distortion.csv and the main tables and figures: a recipe's own, or else the rankings."""
    sections, output = gather(results), Output(folder)
    output.frame("wer.csv", results.wer)
    output.frame("distortion.csv", results.distortion)
    main = sections["paper"] or [item for items in sections.values() for item in items if item.is_main]
    for table in (item.exhibit for item in main if isinstance(item.exhibit, Table)):
        output.table_for_print(table)
    if figures:
        for chart in _charts(main):
            output.figure(chart)


def _charts(items: Iterable[Item]) -> list[Chart]:
    return [item.exhibit for item in items if isinstance(item.exhibit, Chart)]
