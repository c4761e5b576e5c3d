"""Training on Switchboard-1 with the MS98 transcripts and Fisher's text, and testing on Hub5'00."""

import functools
import itertools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit.audio.folders import by_stem, walk_files
from evalkit.audio.source import AudioSource
from evalkit.corpora import ms98
from evalkit.corpora.hub5 import list_hub5, split_by_collection
from evalkit.corpora.language import LanguageSettings, transcripts, with_language
from evalkit.corpora.listing import KALDI_OVERSHOOT, Listing, check_listing, check_training
from evalkit.corpora.records import Corpus, TrainingSet, Utterance
from evalkit.errors import EvalkitError, refuse_problems
from evalkit.locations import existing

log = logging.getLogger(__name__)

_FILE_NAMES = {
    "call": r"sw0?\d{4}\.(sph|wav|flac)",
    "transcript": r"sw\d{4}[ab]-ms98-a-trans\.text",
    "dictionary": r"sw-ms98-dict\.text",
    "test_call": r"(sw|en)_\d{4}\.(sph|wav|flac)",
    "stm": r"hub5e00\.english\.000405\.stm",
    "glm": r"en20000405_hub5\.glm",
    "fisher": r"fe_03_\d{5}\.txt",
}
_KIND = re.compile("|".join(f"(?P<{kind}>{name})" for kind, name in _FILE_NAMES.items()), re.IGNORECASE)
_NEEDED_TO_TEST = {
    "test_call": "Hub5'00's audio (LDC2002S09), such as english/sw_4390.sph",
    "stm": "Hub5'00's reference (LDC2002T43), hub5e00.english.000405.stm",
    "glm": "Hub5'00's spelling rules (LDC2002T43), en20000405_hub5.glm",
}
_NEEDED_TO_TRAIN = {
    "call": "Switchboard-1's audio (LDC97S62), such as sw02001.sph",
    "transcript": "the MS98 transcripts, such as sw2001A-ms98-a-trans.text",
    "dictionary": "the MS98 lexicon, sw-ms98-dict.text",
}
_CALLS_IN_THE_SHORT_RELEASE = 2435
_OFFICIAL_SEGMENTS = {"SWBD": 1831, "CALLHM": 2628}

_Found = Mapping[str, Mapping[str, Path]]
"""Files by kind, then by lower-case stem."""


@dataclass(frozen=True, kw_only=True)
class SwitchboardSettings(LanguageSettings):
    more_roots: tuple[Path, ...] = ()
    fisher: bool = True


def read_switchboard(settings: SwitchboardSettings, root: Path, cache: Path) -> Corpus:
    found = _find([root, *(existing(folder, "corpus.more_roots") for folder in settings.more_roots)])
    _require(found, _NEEDED_TO_TEST, root)
    (stm,), (glm,) = found["stm"].values(), found["glm"].values()
    test_sets = split_by_collection(check_listing(list_hub5(found["test_call"], stm, glm), cache, "hub5"))
    notes = ["The test sets are the Switchboard (SWBD) and CallHome (CALLHM) parts of Hub5'00."]
    counts = {test_set.name: len(test_set.utterances) for test_set in test_sets}
    if counts != _OFFICIAL_SEGMENTS:
        notes.append(f"This copy has {sum(counts.values()):,} scored segments; the official set has 4,459.")
    is_chosen = settings.lm or settings.lm_text or settings.rescore_lm
    fisher = list(found["fisher"].values()) if settings.fisher and not is_chosen else []
    if fisher:
        notes.append(
            f"Lattices are rescored with a language model that has {len(fisher):,} Fisher calls too."
        )
    trainable = any(found[kind] for kind in _NEEDED_TO_TRAIN)
    training = functools.partial(_read_training, settings, root, found, fisher, cache)
    return Corpus(
        "switchboard", "Switchboard, Hub5'00", test_sets, training if trainable else None, notes=notes
    )


def _find(roots: Sequence[Path]) -> _Found:
    files: dict[str, list[Path]] = {kind: [] for kind in _FILE_NAMES}
    for file in itertools.chain.from_iterable(map(walk_files, roots)):
        # Fisher's discs repeat each transcript in BBN's own format.
        if (match := _KIND.fullmatch(file.name)) and "bbn_orig" not in file.parts:
            files[str(match.lastgroup)].append(file)
    problems: list[str] = []
    found = {
        kind: {stem.lower(): file for stem, file in by_stem(group, (".sph", ".flac"), problems).items()}
        for kind, group in files.items()
    }
    refuse_problems(roots[0], problems)
    return found


def _require(found: _Found, needed: Mapping[str, str], root: Path) -> None:
    refuse_problems(
        f"{root} lacks parts of the corpus. Link them there, or list their folders as corpus.more_roots",
        [f"Not found: {description}." for kind, description in needed.items() if not found[kind]],
    )


def _read_training(
    settings: SwitchboardSettings, root: Path, found: _Found, fisher: Sequence[Path], cache: Path
) -> TrainingSet:
    _require(found, _NEEDED_TO_TRAIN, root)
    (dictionary,) = found["dictionary"].values()
    lexicon, acronyms = ms98.read_dictionary(dictionary)
    listing = Listing(root, overshoot=KALDI_OVERSHOOT)
    calls = {f"sw0{stem[-4:]}": file for stem, file in found["call"].items()}
    sides = {f"sw0{stem[2:6]}-{stem[6].upper()}": file for stem, file in found["transcript"].items()}
    if len(calls) == _CALLS_IN_THE_SHORT_RELEASE:
        log.warning("This release of Switchboard-1 has 2,435 calls. Transcripts of other calls are not used.")
        sides = {side: file for side, file in sides.items() if side[:-2] in calls}
    for side in listing.match((f"{call}-{side}" for call in calls for side in "AB"), sides):
        try:
            listing.utterances += _read_side(side, calls[side[:-2]], sides[side], acronyms)
        except EvalkitError as error:
            listing.problems.append(str(error))
    utterances = check_training(listing, cache).utterances
    # As in Kaldi's s5c, the graph has Switchboard's own trigram, and Fisher serves to rescore.
    larger = functools.partial(_sentences, utterances, fisher) if fisher else None
    own = functools.partial(transcripts, utterances)
    training = TrainingSet(
        utterances, lexicon, lm_text=own, noise_words=ms98.NOISE_WORDS, rescore_text=larger
    )
    return with_language(training, settings)


def _read_side(side: str, call: Path, transcript: Path, acronyms: Mapping[str, str]) -> Iterator[Utterance]:
    for number, line in enumerate(ms98.read_lines(transcript), 1):
        if not (fields := line.split()):
            continue
        try:
            start, end = (int(100 * float(time) + 0.5) for time in fields[1:3])
        except ValueError, OverflowError:
            raise EvalkitError(f"{transcript}, line {number}: expected 'id start end words'.") from None
        if text := ms98.clean_transcript(fields[3:], acronyms):
            audio = AudioSource(call, "AB".index(side[-1]), start / 100, end / 100)
            yield Utterance(f"{side}_{start:06d}-{end:06d}", side, text, audio)


def _sentences(utterances: Sequence[Utterance], fisher: Sequence[Path]) -> Iterator[str]:
    return itertools.chain(transcripts(utterances), ms98.fisher_sentences(fisher))
