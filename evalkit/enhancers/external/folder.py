"""Find audio that was enhanced elsewhere, in a copy of the tree that `evalkit mix` writes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from evalkit.corpora.export import CONTEXT_SUFFIX, audio_file_name
from evalkit.errors import EvalkitError, abridge, refuse_problems

_SUFFIXES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".ogg", ".opus", ".mp3")


class EnhancedFolder:
    """ROOT/<condition>/wav/<utterance>.wav, with or without `wav/`, and with any audio suffix."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, dict[str, list[Path]]] = {}

    def check(self) -> None:
        if not self._root.is_dir():
            raise EvalkitError(f"there is no folder {self._root}.")

    def check_files(self, wanted: Mapping[str, Iterable[str]]) -> None:
        self.check()
        problems = []
        for condition, utterances in wanted.items():
            found = {audio_file_name(id): self._candidates(condition, id) for id in utterances}
            if missing := [name for name, paths in found.items() if not paths]:
                problems.append(f"{condition} lacks {len(missing)} of {len(found)} files: {abridge(missing)}")
            problems += [_ambiguous(paths) for paths in found.values() if len(paths) > 1]
        refuse_problems(self._root, problems)

    def find(self, condition: str, utterance: str) -> Path:
        paths = self._candidates(condition, utterance)
        if not paths:
            raise EvalkitError(
                f"there is no {audio_file_name(utterance)} in {self._root / condition} or its wav/."
            )
        if len(paths) > 1:
            raise EvalkitError(f"{_ambiguous(paths)}.")
        return paths[0]

    def _candidates(self, condition: str, utterance: str) -> list[Path]:
        return self._listed(condition, utterance) or self._listed(condition + CONTEXT_SUFFIX, utterance)

    def _listed(self, condition: str, utterance: str) -> list[Path]:
        if condition not in self._listings:
            listing = defaultdict(list)
            for path in sorted(
                [*(self._root / condition).glob("*"), *(self._root / condition).glob("wav/*")]
            ):
                if path.suffix.lower() in _SUFFIXES:
                    listing[path.stem].append(path)
            self._listings[condition] = listing
        return self._listings[condition].get(Path(audio_file_name(utterance)).stem, [])


def _ambiguous(paths: list[Path]) -> str:
    return f"{' and '.join(map(str, paths))} are the same utterance: keep one"
