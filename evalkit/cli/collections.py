"""The speech that `enhance` and `features` take when it is more than one file."""

import argparse
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cli.settings import are_overrides, config_of
from evalkit.errors import EvalkitError, abridge
from evalkit.progress import progress_bar

if TYPE_CHECKING:
    from evalkit.corpora.records import Utterance
    from evalkit.storage.output import OutputFolder

log = logging.getLogger(__name__)

_MANIFEST_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".gz")
_MIXING_KEYS = ("noise", "noises", "snrs", "channels", "rooms", "draws", "level")
INPUTS = """\
IN and OUT are two files, or IN is any of these and OUT becomes a Kaldi data directory:
  a manifest, a Kaldi data directory, a folder of audio, or the output of `evalkit mix`.
In place of both, the keys of `evalkit run` name a corpus: corpus=an4 data=DIR out=DIR.
"""


@dataclass(frozen=True)
class Collection:
    utterances: Sequence[Utterance]
    rate: int
    part: Path
    """Its data directory, within the output."""

    def with_progress(self) -> Iterator[Utterance]:
        with progress_bar("utterances") as progress:
            for done, utterance in enumerate(self.utterances):
                progress(done, len(self.utterances))
                yield utterance


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = INPUTS
    parser.add_argument("paths", nargs="+", metavar="IN OUT")
    parser.add_argument("--rate", type=int, help="resample to this first (default: the audio's own)")
    parser.add_argument("--channel", type=int, help="which channel of the input, counted from 0")


def files_of(arguments: argparse.Namespace) -> tuple[Path, Path] | None:
    """IN and OUT if they are single files."""
    if are_overrides(arguments.paths):
        return None
    if len(arguments.paths) != 2:
        raise EvalkitError("Give IN and OUT, or a corpus by its keys: corpus=NAME out=DIR.")
    source, target = map(Path, arguments.paths)
    if source.is_dir() or source.suffix.lower() in _MANIFEST_SUFFIXES:
        return None
    refuse_overwriting(target, source)
    return source, target


def refuse_overwriting(target: Path, *sources: Path | None) -> None:
    if any(source and source.exists() and target.exists() and target.samefile(source) for source in sources):
        raise EvalkitError(f"{target} is an input. Name another file for the output.")


def write_collections(
    arguments: argparse.Namespace, purpose: str, stage: Callable[[OutputFolder, Collection], int]
) -> None:
    """`stage` writes one data directory, and returns its number of utterances."""
    from evalkit.corpora.export import exporting

    out, rate, parts = _named_corpus(arguments) if are_overrides(arguments.paths) else _from_path(arguments)
    collections = [
        Collection(utterances, arguments.rate or rate or _own_rate(utterances), part)
        for part, utterances in parts.items()
    ]
    with exporting(out, purpose) as output:
        counts = {each.part: stage(output, each) for each in collections}
    for part, count in counts.items():
        print(f"{out / part}: {count} utterances")


_Parts = tuple[Path, int | None, "dict[Path, Sequence[Utterance]]"]


def _named_corpus(arguments: argparse.Namespace) -> _Parts:
    from evalkit.config.inputs import open_corpus
    from evalkit.sweep.grid import folder_name

    keys = {word.partition("=")[0].lstrip("+").partition(".")[0] for word in arguments.paths}
    if unused := [key for key in _MIXING_KEYS if key in keys]:
        raise EvalkitError(f"This command does not mix, as {unused[0]} asks. Run `evalkit mix` first.")
    if "enhancers" in keys:
        raise EvalkitError("enhancers is for `evalkit run`. `evalkit enhance` takes one, as --enhancer NAME.")
    if arguments.channel is not None:
        raise EvalkitError("--channel is for files. A corpus takes corpus.channel.")
    config = config_of(arguments.paths)
    if config.out is None:
        raise EvalkitError("Name a folder for the output: out=DIR.")
    corpus = open_corpus(config)
    test_sets = corpus.test_sets
    for test_set in test_sets:
        if test_set.ready_mixes:
            raise EvalkitError(
                f"Test set {test_set.name} comes mixed. Write it out with `evalkit mix` first."
            )
    return config.out, corpus.rate, {Path(folder_name(each.name)): each.utterances for each in test_sets}


def _from_path(arguments: argparse.Namespace) -> _Parts:
    from evalkit.storage.output import is_current

    source, out = map(Path, arguments.paths)
    if out.resolve().is_relative_to(source.resolve()):
        raise EvalkitError(f"{out} lies within the input. Name a folder outside it.")
    if not source.is_dir():
        return out, None, {Path(): _read("manifest", source, arguments.channel)}
    parts = {}
    tables = [source / "wav.scp"] if (source / "wav.scp").exists() else sorted(source.rglob("wav.scp"))
    for table in (each for each in tables if is_current(each, source)):
        # evalkit's own manifest keeps ids that Kaldi's tables had to change, and survives a move.
        manifest = table.with_name("manifest.jsonl")
        is_export = manifest.exists() and table.with_name("utt2id").exists()
        layout, root = ("manifest", manifest) if is_export else ("kaldi", table.parent)
        parts[table.parent.relative_to(source)] = _read(layout, root, arguments.channel)
    if parts and Path() not in parts:
        _name_strays(source, tables, parts)
    return out, None, parts or {Path(): _audio_files(source, arguments.channel)}


def _name_strays(source: Path, tables: Sequence[Path], parts: dict[Path, Sequence[Utterance]]) -> None:
    from evalkit.audio.folders import AUDIO_SUFFIXES, walk_files

    folders = {table.parent for table in tables}
    listed = {each.audio.path.resolve() for part in parts.values() for each in part}
    loose = (file for file in walk_files(source) if folders.isdisjoint(file.parents))
    if strays := [str(f) for f in loose if f.suffix.lower() in AUDIO_SUFFIXES and f.resolve() not in listed]:
        log.warning("Only the data directories in %s are read, and not %s.", source, abridge(strays))


def _read(layout: str, root: Path, channel: int | None) -> Sequence[Utterance]:
    from evalkit.corpora.load import load_corpus
    from evalkit.storage.cache import default_cache

    corpus = load_corpus({"name": layout, "root": root, "channel": channel}, None, default_cache())
    if any(test_set.ready_mixes for test_set in corpus.test_sets):
        raise EvalkitError(f"{root} lists several conditions. Write them out with `evalkit mix` first.")
    return [utterance for test_set in corpus.test_sets for utterance in test_set.utterances]


def _audio_files(folder: Path, channel: int | None) -> Sequence[Utterance]:
    """Every audio file, with its transcript if it has one."""
    from evalkit.audio.source import AudioSource
    from evalkit.corpora.folder import scan_folder
    from evalkit.corpora.listing import Listing, check_listing
    from evalkit.corpora.records import Utterance
    from evalkit.storage.cache import default_cache

    doubts: list[str] = []
    names, texts = scan_folder(folder.absolute(), doubts)
    if doubts:
        texts = {}
        log.warning("The output gets no transcripts. %s", doubts[0])
    utterances = [
        Utterance(name, name, texts.get(name, ""), AudioSource(file, channel)) for file, name in names.items()
    ]
    return check_listing(Listing(folder, utterances), default_cache()).utterances


def _own_rate(utterances: Sequence[Utterance]) -> int:
    rates = {utterance.audio.probe().rate: utterance.audio for utterance in utterances}
    if len(rates) > 1:
        examples = abridge([f"{audio} is at {rate} Hz" for rate, audio in rates.items()])
        raise EvalkitError(f"The audio has several sample rates: {examples}. Choose one with --rate.")
    return next(iter(rates))
