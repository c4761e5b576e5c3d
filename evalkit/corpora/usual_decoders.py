"""Recognise commands that do nothing but decode one local file to standard output.

sox, ffmpeg and flac can also write files, open URLs and start programs, so each argument must be on a list
of harmless ones. The program is taken from the PATH, never from where a data file says that it is.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from evalkit.audio.folders import AUDIO_SUFFIXES
from evalkit.audio.pipes import Command
from evalkit.audio.source import AudioSource

_NUMBER = r"[-+=]?[\d.:]+[ks]?"
_SOX_TYPES = "wav|wavpcm|flac|sph|nist|raw|mp3|ogg|vorbis|opus|aiff?|au|gsm|ul|al|s16|sw"
_SOX_EFFECTS = "remix|channels|rate|trim|pad|speed|tempo|vol|gain|norm|dither"
_SOX_EFFECT_ARGUMENT = r"-[a-zA-Z]?|[-+=]?[\d.:,-]+(k|s|dB)?"

_Options = Mapping[str, str | None]
"""A pattern for each option, and one for its value if it takes one."""

_SPH2PIPE: _Options = {"-[pua]": None, "-f": "wav|rif|sph", "-c": "[12]", "-t": r"(\d*\.?\d+)?:(\d*\.?\d+)?"}
_FLAC: _Options = {"-[cds]+|--(decode|stdout|silent|totally-silent)": None}
_SOX: _Options = {
    r"-[qDRGLBx]|-V\d?|-[rcb]\d+k?|--(no-dither|no-show-progress|ignore-length|guard)": None,
    "-t|--type": rf"\.?({_SOX_TYPES})",
    "-[rcbv]|--(rate|channels|bits|vol|volume)": _NUMBER,
    "-e|--encoding|--endian": "[a-z-]+",
}
_FFMPEG: _Options = {
    "-(y|vn|nostdin|nostats|hide_banner)": None,
    "-i": ".+",
    "-f": "wav",
    "-acodec|-c:a|-codec:a": r"pcm_\w+",
    "-v|-loglevel|-sample_fmt": r"\w+",
    "-(ar|ac|ab|ss|t|to|threads|map_channel)": _NUMBER,
}


@dataclass(frozen=True)
class Decoder:
    command: Command | None
    """What to run. None if evalkit always reads the file itself."""
    file: Path | None
    """None: standard input."""
    source: AudioSource | None = None
    """The same audio without any program, if evalkit can read it so."""


def recognise(command: Command, find: Callable[[str], Path]) -> Decoder | None:
    """None for anything but a usual decoder. `find` gives the absolute path of a file that is named."""
    readers = {"sph2pipe": _sph2pipe, "flac": _flac, "cat": _cat, "sox": _sox, "ffmpeg": _ffmpeg}
    reader = readers.get(PurePath(command[0]).name)
    return reader(command[1:], find) if reader else None


def _parse(arguments: Command, known: _Options) -> tuple[list[tuple[str, str]], list[int]] | None:
    """The options with their values, and the positions of the other arguments."""
    options, operands = [], []
    remaining = iter(enumerate(arguments))
    for position, argument in remaining:
        if argument == "-" or not argument.startswith("-"):
            operands.append(position)
            continue
        pattern = next((pattern for pattern in known if re.fullmatch(pattern, argument)), None)
        if pattern is None:
            return None
        value = next(remaining, (0, ""))[1] if known[pattern] else ""
        if not re.fullmatch(known[pattern] or "", value):
            return None
        options.append((argument, value))
    return options, operands


def _sph2pipe(arguments: Command, find: Callable[[str], Path]) -> Decoder | None:
    match _parse(arguments, _SPH2PIPE):
        case (options, [position]) if arguments[position] != "-":
            given, file = dict(options), find(arguments[position])
            start, end = (float(time) if time else None for time in given.get("-t", ":").split(":"))
            channel = int(given["-c"]) - 1 if "-c" in given else None
            return Decoder(None, file, AudioSource(file, channel, start, end))
    return None


def _flac(arguments: Command, find: Callable[[str], Path]) -> Decoder | None:
    match _parse(arguments, _FLAC):
        case (options, [position]) if arguments[position] != "-":
            letters = "".join(
                {"--decode": "d", "--stdout": "c"}.get(o, "" if o[1] == "-" else o) for o, _ in options
            )
            if "c" in letters and "d" in letters:
                file = find(arguments[position])
                return Decoder(None, file, AudioSource(file))
    return None


def _cat(arguments: Command, find: Callable[[str], Path]) -> Decoder | None:
    if not arguments:
        return Decoder(("cat",), None)
    if len(arguments) > 1 or arguments[0].startswith("-"):
        return None
    file = find(arguments[0])
    return Decoder(("cat", str(file)), file, AudioSource(file))


def _sox(arguments: Command, find: Callable[[str], Path]) -> Decoder | None:
    cut = next((n for n, word in enumerate(arguments) if re.fullmatch(_SOX_EFFECTS, word)), len(arguments))
    if not all(re.fullmatch(f"{_SOX_EFFECTS}|{_SOX_EFFECT_ARGUMENT}", word) for word in arguments[cut:]):
        return None
    match _parse(arguments[:cut], _SOX):
        case (options, [source, output]) if output == cut - 1 and arguments[output] == "-":
            # -R seeds sox's dither, which would otherwise differ from run to run.
            if arguments[source] == "-":
                return (
                    Decoder(("sox", "-R", *arguments), None)
                    if {"-t", "--type"} & {*arguments[:source]}
                    else None
                )
            file = find(arguments[source])
            if file.suffix.lower() not in AUDIO_SUFFIXES | {".raw", ".pcm", ".gsm", ".08"}:
                return None  # A playlist can name URLs and commands.
            command = ("sox", "-R", *arguments[:source], str(file), *arguments[source + 1 :])
            unchanged = options == [("-t", "wav")] and cut == len(arguments) and file.suffix in AUDIO_SUFFIXES
            return Decoder(command, file, AudioSource(file) if unchanged else None)
    return None


def _ffmpeg(arguments: Command, find: Callable[[str], Path]) -> Decoder | None:
    match _parse(arguments, _FFMPEG):
        case (options, [output]) if arguments[output] in ("-", "pipe:", "pipe:1"):
            if [option for option, _ in options].count("-i") != 1:
                return None
            position = arguments.index("-i") + 1
            file = find(arguments[position])
            if file.suffix.lower() not in AUDIO_SUFFIXES or "://" in arguments[position]:
                return None
            guarded = ("ffmpeg", "-nostdin", "-protocol_whitelist", "file")
            return Decoder((*guarded, *arguments[:position], str(file), *arguments[position + 1 :]), file)
    return None
