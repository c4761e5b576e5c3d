"""What a manifest's columns mean, under evalkit's names, another toolkit's or the user's own."""

import difflib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence

from evalkit.errors import EvalkitError, unknown_name

REQUIRED = ("audio", "text")
_OPTIONAL = ("speaker", "start", "end", "channel", "noise", "snr_db", "clean", "offset", "duration")
USED = ("id", *REQUIRED, *_OPTIONAL)
_SYNONYMS = {
    "speaker_id": "speaker",
    "spk": "speaker",
    "spk_id": "speaker",
    "begin": "start",
    "onset": "start",
    "stop": "end",
    "snr": "snr_db",
    "dur": "duration",
}
_STAND_INS = {
    "id": ("utt_id", "utterance_id"),
    "audio": ("audio_filepath", "path", "wav", "noisy_wav", "file_name"),
    "text": ("sentence", "wrd", "words", "transcription", "transcript"),
    "speaker": ("client_id",),
    "clean": ("clean_wav",),
}
"""Those of NeMo, Common Voice, SpeechBrain and Hugging Face. Beside the column itself, they mean nothing."""
_TIME_UNIT = re.compile(r"^(start|begin|offset|end|stop|dur|duration)_?(?:time|s|secs?|seconds)$")
_QUALIFIER = re.compile("_?(ms|msec|samples?|frames?|name|id|idx|index|type|path|file|filepath|audio|wav)$")


class Columns:
    def __init__(self, chosen: Mapping[str, str]) -> None:
        """`chosen` gives the user's name for any of `USED`."""
        for column in sorted(chosen.keys() - set(USED)):
            raise unknown_name("key in corpus.columns:", column, USED)
        self._chosen = {canonical(name): column for column, name in chosen.items()}
        self._seen: dict[str, str] = {}
        self.of = functools.lru_cache(self._of)

    def lacking(self, names: Sequence[str]) -> list[str]:
        """The required columns that these names hold no candidate for."""
        columns = set(self._renamed(names))
        return [each for each in REQUIRED if columns.isdisjoint([each, *self._stand_ins(each)])]

    def unused(self) -> list[str]:
        """As the file names them. `evalkit mix` writes the gain, for the record."""
        return [name for name, column in self._seen.items() if column not in (*USED, "gain", "")]

    def doubts(self) -> Iterator[str]:
        """What may be a mistake among the names that were seen."""
        absent = [column for column in USED if column not in self._seen.values()]
        for name, column in self._chosen.items():
            if column in absent and self._seen:
                yield f"corpus.columns: {unknown_name('column', name, self._seen)}"
        for name in self.unused():
            if meant := _meant(self._seen[name], [column for column in absent if column != "id"]):
                yield (
                    f"The column '{name}' is unknown. Rename it, to '{meant}' if it is that, or add "
                    f"corpus.columns={{{meant}:{self._seen[name]}}}."
                )

    def _of(self, names: tuple[str, ...]) -> list[str]:
        columns = self._renamed(names)
        for column in (each for each in _STAND_INS if each not in columns):
            places = [place for place, each in enumerate(columns) if each in self._stand_ins(column)]
            if len(places) > 1:
                first, second, *_ = (names[place] for place in places)
                raise EvalkitError(
                    f"both '{first}' and '{second}' could be the {column}. "
                    f"Choose one, as in corpus.columns={{{column}:{columns[places[0]]}}}."
                )
            for place in places:
                columns[place] = column
        self._seen |= zip(names, columns, strict=True)
        return columns

    def _renamed(self, names: Sequence[str]) -> list[str]:
        """A column that the user's choice displaces means nothing."""
        taken = self._chosen.values()
        return [self._chosen.get(each, "" if each in taken else each) for each in map(canonical, names)]

    def _stand_ins(self, column: str) -> Sequence[str]:
        return () if column in self._chosen.values() else _STAND_INS[column]


def canonical(name: str) -> str:
    column = _TIME_UNIT.sub(r"\1", re.sub(r"[\W_]+", "_", name.lower()).strip("_"))
    return _SYNONYMS.get(column, column)


def _meant(column: str, absent: list[str]) -> str | None:
    """The optional column that an unknown one may stand for. To ignore `start_ms` would score whole files."""
    if column == "channels":
        return None
    stem = canonical(_QUALIFIER.sub("", column))
    alike = (known for known in absent if sorted(known) == sorted(stem))
    guesses = [*difflib.get_close_matches(column, absent, 1, 0.85), *alike]
    # A length says nothing new unless the row starts within its file and has no end.
    is_needed = "end" in absent and not {"start", "offset"} <= set(absent)
    return next((known for known in guesses if known != "duration" or is_needed), None)
