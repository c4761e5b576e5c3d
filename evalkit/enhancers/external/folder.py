"""Find audio that was enhanced elsewhere: in a copy of the tree that `evalkit mix` writes, or by its name."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath

from evalkit.audio.folders import audio_files, walk_files
from evalkit.audio.headers import AudioInfo, probe
from evalkit.audio.partners import Partners
from evalkit.corpora.export import CONTEXT_SUFFIX, audio_file_name
from evalkit.corpora.records import LISTED_ID, Utterance
from evalkit.enhancers.protocol import Wanted
from evalkit.errors import MOST_TO_MEND, EvalkitError, abridge, refuse_problems
from kaldi_bridge.progress import reporting

_SUFFIXES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".ogg", ".opus", ".mp3")

type _Key = tuple[str, str]
"""A condition's folder and an utterance's id."""


class EnhancedFolder:
    """ROOT/<condition>/wav/<utterance>.wav, with or without `wav/`, and with any audio suffix.

    Speech that is heard as its files have it may lie anywhere below ROOT, named after those files or its ids.
    """

    def __init__(self, root: Path, pattern: str = "*") -> None:
        self._root, self._pattern = root, pattern
        self._listings: dict[str, dict[str, list[Path]]] = {}
        self._by_name: dict[_Key, list[str]] = {}

    def check(self) -> None:
        if not self._root.is_dir():
            raise EvalkitError(f"there is no folder {self._root}.")

    def check_files(
        self, wanted: Sequence[Wanted], others: Iterable[Utterance], fits: Callable[[AudioInfo, float], bool]
    ) -> None:
        """`fits` says whether a file is long enough for so many seconds of input, and no longer."""
        self.check()
        named = [each for each in wanted if each.is_unmixed and not (self._root / each.condition).is_dir()]
        problems = self._match(named, others) if named else []
        missing, unfit = defaultdict(list), []
        spoken = [(each, utterance) for each in wanted for utterance in each.utterances]
        for each, utterance in reporting(f"Checking {self._root.name}", spoken, len(spoken)):
            paths = self._candidates(each.condition, utterance.id)
            if not paths:
                is_named = any(each is other for other in named)
                name = _names(utterance)[-1].name if is_named else audio_file_name(utterance.id)
                missing["" if is_named else each.condition].append(name)
            elif len(paths) > 1:
                problems.append(self._ambiguous(paths))
            elif fault := _fault(paths[0], utterance, fits):
                unfit.append(f"{paths[0].relative_to(self._root)} ({fault})")
        if unfit:
            problems.append(
                f"Unreadable, or of the wrong length ({len(unfit):,}): {abridge(unfit, MOST_TO_MEND)}"
            )
        lacking = []
        for condition, names in missing.items():
            own = [each for each in wanted if each.condition == condition] or named
            count = f"{len(names)} of {sum(len(each.utterances) for each in own)} files"
            lacking.append(
                f"{condition or 'It'} lacks {count}: {abridge(names, 5 if condition else MOST_TO_MEND)}"
            )
        refuse_problems(self._root, lacking + problems)

    def find(self, condition: str, utterance: str) -> Path:
        paths = self._candidates(condition, utterance)
        if not paths:
            raise EvalkitError(
                f"there is no {audio_file_name(utterance)} in {self._root / condition} or its wav/."
            )
        if len(paths) > 1:
            raise EvalkitError(f"{self._ambiguous(paths)}.")
        return paths[0]

    def _match(self, named: Sequence[Wanted], others: Iterable[Utterance]) -> list[str]:
        """The files of `others` are known as theirs, so that none stands in for a missing one."""
        owners: dict[int, _Key | None] = {}
        known: list[tuple[PurePath, int]] = []
        spoken = (((each.condition, u.id), u) for each in named for u in each.utterances)
        for key, utterance in (*spoken, *((None, each) for each in others)):
            if id(utterance) not in owners:
                owners[id(utterance)] = key
                known += [(name, id(utterance)) for name in _names(utterance)]
        partners, found, doubtful = Partners(known), defaultdict(list), []
        for path in audio_files(path for path in walk_files(self._root) if path.match(self._pattern)):
            place = path.relative_to(self._root)
            keys = [owners[each] for each in partners.of(place)]
            if len(keys) > 1:
                doubtful.append((place, list(filter(None, keys))))
            elif keys and keys[0]:
                found[keys[0]].append(str(place))
        self._by_name |= found
        return [
            f"{place} fits '{keys[0][1]}' and another utterance. Name it as its input is named."
            for place, keys in doubtful
            if any(key not in found for key in keys)
        ]

    def _candidates(self, condition: str, utterance: str) -> list[Path]:
        named = [self._root / name for name in self._by_name.get((condition, utterance), ())]
        return (
            named or self._listed(condition, utterance) or self._listed(condition + CONTEXT_SUFFIX, utterance)
        )

    def _listed(self, condition: str, utterance: str) -> list[Path]:
        if condition not in self._listings:
            listing = defaultdict(list)
            for path in sorted(
                [*(self._root / condition).glob("*"), *(self._root / condition).glob("wav/*")]
            ):
                if path.suffix.lower() in _SUFFIXES and path.match(self._pattern):
                    listing[path.stem].append(path)
            self._listings[condition] = listing
        return self._listings[condition].get(Path(audio_file_name(utterance)).stem, [])

    def _ambiguous(self, paths: list[Path]) -> str:
        names = " and ".join(str(path.relative_to(self._root)) for path in paths)
        return f"{names} are the same utterance: keep one, or choose with a key such as pattern:'*_enh.wav'"


def _names(utterance: Utterance) -> list[PurePath]:
    """Its id, and then its file if it has that to itself."""
    audio, id = utterance.audio, dict(utterance.traits).get(LISTED_ID, utterance.id)
    return [PurePath(f"{id}.wav"), *([audio.path] if audio.start is None and audio.end is None else [])]


def _fault(path: Path, utterance: Utterance, fits: Callable[[AudioInfo, float], bool]) -> str | None:
    try:
        seconds = utterance.audio.seconds()
    except EvalkitError:
        return None  # That is the corpus's fault.
    try:
        info = probe(path)
    except EvalkitError as error:
        return str(error)
    return None if fits(info, seconds) else f"{info.seconds:.3f} s for {seconds:.3f} s"
