"""You and Ma's tables."""

import dataclasses
from collections.abc import Iterator

from evalkit.report.layout import Entry, by_condition, by_level, tabulate, with_average
from evalkit.report.papers.parts import identify, published, published_entries, published_note, renamed
from evalkit.report.selection import Selection, decoded
from evalkit.report.table import Table
from evalkit.report.wording import ORACLE, mark_notes
from evalkit.results.pooling import noisy_or_all
from evalkit.results.records import IDENTITY
from evalkit.results.results import Results

ITERATED = {
    "lsa_gmem_p2_p3": "LSA:GMEM+P2+P3(IT=1)",
    "lsa_pro": "LSA:P1+P2+P3(IT=1)",
    **{f"{{name:lsa_pro,iterations:{count}}}": f"LSA:P1+P2+P3(IT={count})" for count in (2, 3)},
}
"""The paper's names where it compares the parts of PRO."""
_DECODERS = {"gmm": "GMM", "dnn": "DNN", "smbr": "sMBR"}
_TRACKERS = {"spp": "SPP", "minstat": "Minimum statistics", "hendriks": "Hendriks' MMSE", "mcra2": "MCRA-2"}


def source_note(results: Results, sets: str = "SWBD set with sMBR") -> str:
    return published_note(results, "You and Ma", "switchboard", f"Hub5'00's {sets}")


def table1(results: Results) -> Iterator[Table]:
    clean = results.scores[~results.scores.noisy]
    if clean.empty:
        return
    columns = [results.recognizers[name].label for name in clean.recognizer]
    part, entries = Selection(results, clean.assign(column=columns)), []
    for test_set, rows in part.rows.groupby("test_set", sort=False):
        for each in part.having(rows).entries(group="Ours", highest=None):
            # An open corpus's test set must never pass for the paper's, whatever its name.
            words = [] if results.run.corpus == "switchboard" else [results.title]
            words += [str(test_set)] if not words or clean.test_set.nunique() > 1 else []
            words += [] if results.systems[each.row].kind == IDENTITY else [each.label]
            entries.append(each._replace(row=", ".join(words), label=", ".join(words)))
    for row in published("you_ma/table1"):
        name, column = row["test_set"], _DECODERS[row["recognizer"]]
        entries.append(
            Entry(name, name, column, float(row["wer"]), group="Paper", highest=None, published=True)
        )
    notes = [f"Scoring: {results.scoring}.", source_note(results, "SWBD and CALLHM sets")]
    title = f"After You and Ma's Table I: {results.metric} (%) on clean speech"
    yield tabulate(part.heading(title, "paper table1", notes), entries, "Test set")


def table2(results: Results) -> Iterator[Table]:
    specs = identify(results, (next(iter(row.values())) for row in published("you_ma/table2")))
    for part in decoded(results):
        rows = noisy_or_all(part.rows)
        level, *others = rows.level.unique()
        columns = by_condition(rows) if others else rows.assign(column=rows.setting)
        part = dataclasses.replace(part, rows=with_average(columns), names=renamed(results, ITERATED))
        theirs = published_entries("you_ma/table2", specs, part.labels(), averaged=True)
        title = f"After You and Ma's Table II: {results.metric} (%){'' if others else f' at {level}'}"
        notes = [f"{source_note(results, 'SWBD set at 10 dB, with sMBR')} Both averages are evalkit's."]
        yield part.table(title, "paper table2", notes, [*part.entries(group="Ours"), *theirs])


def trackers(results: Results) -> Iterator[Table]:
    specs = {f"{{name:lsa_pro,tracker:{tracker}}}": name for tracker, name in _TRACKERS.items()}
    names, titles = renamed(results, specs), {"blind": "Blind", "oracle": f"True noise{ORACLE}"}
    for part in decoded(results):
        rows, entries = noisy_or_all(part.rows), []
        part = dataclasses.replace(part, rows=with_average(rows.assign(column=rows.setting)), names=names)
        for estimate, title in titles.items():
            own = (
                each
                for each in part.entries(group=title)
                if results.systems[each.row].noise_estimate == estimate
            )
            entries += [
                each._replace(row=names[each.row], label=each.label.replace(ORACLE, "")) for each in own
            ]
        levels = ", ".join(by_level(rows).level.unique())
        title = (
            f"After You and Ma's footnote 1: {results.metric} (%) of LSA:PRO by noise tracker, at {levels}"
        )
        notes = ["The paper gives no numbers for this.", *mark_notes(each.group for each in entries)]
        yield tabulate(part.heading(title, "paper trackers", notes), entries, "Tracker")
