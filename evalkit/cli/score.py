"""`evalkit score`: count the errors of hypotheses against references."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from rich.cells import cell_len

from evalkit.measures.file_scores import FileScore, score_files
from evalkit.measures.normalization import DEFAULT_NORMALIZATION, Normalization
from evalkit.measures.sclite import Alignment
from evalkit.measures.scoring import ScoringSettings
from evalkit.measures.transcript_files import Format

_LINE_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reference", metavar="REF", type=Path, help="Kaldi text, trn or STM")
    add("hypothesis", metavar="HYP", type=Path, help="Kaldi text, trn or CTM")
    add("--glm", metavar="F", type=Path, help="NIST's mapping rules; implies Hub5 rules")
    add("--json", action="store_true", help="print JSON")
    add("--cer", action="store_true", help="count characters, not words")
    add("--alignments", action="store_true", help="show each utterance's alignment")
    add("--rules", choices=["auto", "plain", "hub5"], default="auto", help="auto: hub5 with an STM or a GLM")
    add(
        "--normalization",
        choices=get_args(Normalization),
        default=DEFAULT_NORMALIZATION,
        help="default: %(default)s",
    )
    add("--ref-format", choices=get_args(Format), help="default: from the name, or else the content")
    add("--hyp-format", choices=get_args(Format), help="likewise")
    parser.epilog = """examples:
  evalkit score data/test/text hypotheses.txt --alignments
  evalkit score ref.trn whisper.trn --cer
  evalkit score hub5e00.stm system.ctm --glm hub5.glm --json"""


def main(arguments: argparse.Namespace) -> int:
    settings = ScoringSettings(
        arguments.rules, "character" if arguments.cer else "word", arguments.normalization
    )
    result = score_files(
        arguments.reference,
        arguments.hypothesis,
        settings,
        glm=arguments.glm,
        formats=(arguments.ref_format, arguments.hyp_format),
        alignments=arguments.alignments,
    )
    if arguments.json:
        print(json.dumps(_as_json(result, settings, arguments.alignments)))
        return 0
    if arguments.alignments:
        for name, alignment in result.alignments.items():
            counts = result.counts[name]
            print(f"{name}  ({counts.substitutions} sub, {counts.deletions} del, {counts.insertions} ins)")
            print(*_draw(alignment), "", sep="\n")
    total = result.total
    print(
        f"{'CER' if arguments.cer else 'WER'} {total.wer:.2f}%  "
        f"({total.errors} errors in {total.words} {settings.unit}s: {total.substitutions} substitutions, "
        f"{total.deletions} deletions, {total.insertions} insertions)"
    )
    missing = f", {len(result.missing)} without a hypothesis" if result.missing else ""
    print(f"Utterances: {len(result.counts)}{missing}. Scoring: {result.scoring}.")
    return 0


def _as_json(result: FileScore, settings: ScoringSettings, with_alignments: bool) -> dict[str, object]:
    summary = asdict(result.total) | {
        "wer": result.total.wer,
        "unit": settings.unit,
        "scoring": result.scoring,
        "utterances": len(result.counts),
        "missing": result.missing,
    }
    if with_alignments:
        summary["alignments"] = {name: alignment.steps for name, alignment in result.alignments.items()}
    return summary


def _draw(alignment: Alignment) -> Iterator[str]:
    """Reference, hypothesis and the kind of each error, in columns that wrap."""
    blocks: list[list[str]] = []
    for kind, said, heard in alignment.steps:
        cells = [(word or "*").replace(" ", "␣") for word in (said, heard)] + ["" if kind == "C" else kind]
        width = max(map(cell_len, cells))
        if not blocks or cell_len(blocks[-1][0]) + width > _LINE_WIDTH:
            blocks.append(["  REF", "  HYP", "     "])
        for row, cell in enumerate(cells):
            blocks[-1][row] += " " + cell + " " * (width - cell_len(cell))
    return (line.rstrip() for block in blocks for line in block if line.strip())
