"""The speaker, noise and SNR of a noisy file, from its name or from a log."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from evalkit.audio.folders import AUDIO_SUFFIXES
from evalkit.audio.partners import words_of
from evalkit.corpora.lines import parse_number, stream_lines
from evalkit.corpora.ready_mixes import UNNAMED, NoiseAndSnr
from evalkit.errors import EvalkitError

_SPEAKER = re.compile(
    r"(?<![a-z\d])([ps]\d{3})_\d"  # VCTK, and so VoiceBank
    r"|(?<![a-z])((?:reader|speaker|spk)[-_]?\d+)"
    r"|(?<![a-z\d.])(\d+)-\d+-\d{4}(?!\d)",  # LibriSpeech
    re.IGNORECASE,
)
_AFTER_A_WORD = r"(?<![a-z\d])"
_NUMBER = r"\d+(?:[.p]\d+)?"
_SNR = re.compile(
    rf"(?<![a-z])(?:snr(?:db)?[_=]?|sn)(-|−|minus|neg|[mn])?({_NUMBER})(?:db)?(?![a-z\d])"
    rf"|(?:{_AFTER_A_WORD}(-|minus|neg|[mn])|(−)|{_AFTER_A_WORD})({_NUMBER})_?db(?![a-z])",
    re.IGNORECASE,
)
_DOUBTFUL_SNR = re.compile(rf"{_AFTER_A_WORD}\d\d?_5_?db", re.IGNORECASE)
"""`2_5dB` may be 2.5 dB, or the second utterance at 5 dB."""
_HEADINGS = (r"(noisy.?)?file.*|name|id|utt.*|path|audio|wav", r"noise(.?(type|name))?", r"snr.*")
_DNS_NOISE = re.compile(r"clnsp\d+_([a-z]+(?:_[a-z]+)*)_\d+_")


def speaker_in(path: PurePath) -> str:
    """Empty unless the name follows a known pattern."""
    found = _SPEAKER.search(path.stem)
    return found[found.lastindex or 0] if found else ""


def condition_in(path: PurePath, clean: PurePath | None) -> NoiseAndSnr:
    """The noise is what its path has, in letters, besides the SNR and the name of its clean version."""
    name = path.with_suffix("").as_posix()
    snrs = {
        float((each[2] or each[5]).lower().replace("p", ".")) * (-1 if each[1] or each[3] or each[4] else 1)
        for each in _SNR.finditer(name)
    }
    if _DOUBTFUL_SNR.search(name.replace(clean.stem, "", 1) if clean else name):
        snrs.clear()
    snr = snrs.pop() + 0.0 if len(snrs) == 1 else None
    if dns := _DNS_NOISE.match(path.stem):
        return dns[1], snr
    if clean is None or snr is None:
        return UNNAMED, snr
    shared = {*words_of(clean), *map(str.casefold, clean.parent.parts)}
    rest = words_of(PurePath(_SNR.sub("_", name).replace("/", "_") + ".wav"))
    words = [word for word in rest if word not in shared]
    is_name = all(re.fullmatch(r"[^\W\d]+\d{0,3}", word) for word in words)
    return "_".join(words) if words and is_name else UNNAMED, snr


def bare_name(listed: str) -> str:
    """A file's name as a table has it, without any suffix of audio."""
    name = PurePath(listed.replace("\\", "/"))
    return (name.with_suffix("") if name.suffix.lower() in AUDIO_SUFFIXES else name).as_posix()


def read_log(path: Path, problems: list[str]) -> dict[str, NoiseAndSnr]:
    """Lines of a name, a noise and an SNR, as VoiceBank-DEMAND's. By name, in lower case and bare."""
    found: dict[str, NoiseAndSnr] = {}
    places, spellings = [0, 1, 2], dict[str, str]()
    for number, fields, decimal_comma in _log_lines(path):
        if not found and (named := _places_in_header(fields)):
            places = named
            continue
        try:
            if len(fields) <= max(places):
                raise EvalkitError("it needs a file's name, a noise and an SNR.")
            name, noise, level = (fields[place] for place in places)
            snr = parse_number(level.lower().removesuffix("db"), "the SNR", decimal_comma=decimal_comma)
        except EvalkitError as error:
            if found:  # What comes before the first entry is a title.
                problems.append(f"{path}, line {number}: {error}")
            continue
        condition = spellings.setdefault(noise.casefold(), noise), snr + 0.0
        if found.setdefault(bare_name(name).casefold(), condition) != condition:
            problems.append(f"{path}, line {number}: '{name}' is listed twice, in different conditions.")
    return found


def _places_in_header(fields: list[str]) -> list[int] | None:
    places = [
        next((n for n, each in enumerate(fields) if re.fullmatch(kind, each, re.I)), None)
        for kind in _HEADINGS
    ]
    return None if None in places else [place for place in places if place is not None]


def _log_lines(path: Path) -> Iterator[tuple[int, list[str], bool]]:
    for number, line in enumerate(stream_lines(path), 1):
        separator = next((each for each in "\t;," if line.count(each) >= 2), None)
        if any(fields := [each.strip().strip('"') for each in line.split(separator)]):
            yield number, fields, separator == ";"
