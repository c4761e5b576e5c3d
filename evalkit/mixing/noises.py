"""Where noises come from: generated, NOISEX-92, or a folder of recordings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evalkit.audio.folders import HEADERLESS_SUFFIXES, audio_files, short_names, walk_files
from evalkit.audio.matlab import read_mat
from evalkit.audio.resample import resample
from evalkit.audio.source import AudioSource
from evalkit.audio.variants import ByteOrder, HeaderlessSource
from evalkit.downloads.open_sets import NOISEX_BLOBS, fetch_noisex
from evalkit.errors import EvalkitError, abridge, refuse_problems, unknown_name
from evalkit.locations import find_root
from evalkit.mixing.bands import narrow_band
from evalkit.mixing.generated import GENERATED_NOISES, generate_noise
from evalkit.mixing.stretches import split_noise
from evalkit.samples import Samples
from evalkit.schema import parse

_NOISEX_SECONDS = 235
_NOISEX_RATE = 19980
_SHORT_SECONDS = 5


@dataclass(frozen=True)
class Noise:
    name: str
    samples: Samples = field(repr=False)
    note: str = ""
    """What a reader of the results should know about this recording."""
    band_hz: float | None = None
    """The upper edge of the noise's band, if that is clearly narrower than the run's."""


@dataclass(frozen=True)
class NoiseSettings:
    name: Literal["generated", "noisex92", "folder"]
    root: Path | None = None
    channel: Annotated[int, Field(ge=0)] | None = None
    file_rate: Annotated[int, Field(gt=0)] | None = None
    """The sample rate of files that state none."""
    byte_order: ByteOrder | None = None


def available_noises(settings: Mapping[str, Any], data: Path | None, cache: Path) -> list[str]:
    """The names that `load_noises` accepts. Nothing is read or downloaded."""
    return list(_catalogue(parse(NoiseSettings, settings, "noise"), data))


def load_noises(
    settings: Mapping[str, Any], names: Iterable[str], rate: int, data: Path | None, cache: Path
) -> dict[str, Noise]:
    """The noises at `rate`, keyed by `names` as given, in which letter case does not matter."""
    parsed = parse(NoiseSettings, settings, "noise")
    catalogue = _catalogue(parsed, data)
    spellings = {name.lower(): name for name in catalogue}
    noises, problems = {}, []
    for typed in names:
        try:
            name = typed if typed in catalogue else spellings.get(typed.lower())
            if name is None:
                raise unknown_name("noise", typed, catalogue)
            if parsed.name == "generated":
                noises[typed] = Noise(name, generate_noise(name, rate))
            else:
                noises[typed] = _load(name, catalogue[name] or [fetch_noisex(name, cache)], parsed, rate)
        except EvalkitError as error:
            problems.append(str(error))
    refuse_problems(f"noise={parsed.name}", problems)
    return noises


def _catalogue(settings: NoiseSettings, data: Path | None) -> dict[str, list[Path]]:
    """The files of each noise: none if it is generated or yet to be downloaded."""
    if settings.name == "generated":
        if settings.root:
            raise EvalkitError("noise.root needs noise=folder or noise=noisex92.")
        return {name: [] for name in GENERATED_NOISES}
    if settings.name == "folder" and settings.root is None:
        raise EvalkitError("noise=folder needs the folder of noises: noise.root=PATH.")
    root = find_root("noise", settings.name, settings.root, data)
    if root is None:
        return {name: [] for name in NOISEX_BLOBS}
    folder, files = (root, walk_files(root)) if root.is_dir() else (root.parent, iter([root]))
    catalogue = defaultdict(list)
    for file, name in short_names(audio_files(files, also=[".mat"]), folder).items():
        catalogue[name.lower() if settings.name == "noisex92" else name].append(file)
    if not catalogue:
        raise EvalkitError(f"There is no audio in {root}.")
    return dict(catalogue)


def _load(name: str, files: list[Path], settings: NoiseSettings, rate: int) -> Noise:
    if name.lower() == "clean":
        raise EvalkitError(f"Rename {files[0]}: 'clean' stands for speech without noise.")
    if settings.name == "noisex92":
        # Where both are kept, the .mat is the original and the WAV a conversion.
        files = [file for file in files if file.suffix.lower() == ".mat"] or files
    if len(files) > 1:
        raise EvalkitError(f"'{name}' could be any of {abridge([str(file) for file in files])}. Keep one.")
    samples, own_rate = _read(files[0], settings)
    if not len(samples) or np.ptp(samples) == 0:
        raise EvalkitError(f"{files[0]} is silent, so no SNR can be set with it.")
    seconds, remarks, resampled = len(samples) / own_rate, [], resample(samples, own_rate, rate)
    if settings.name == "noisex92" and seconds < _NOISEX_SECONDS - 1:
        remarks.append(f"only a {seconds:.3g} s excerpt of the {_NOISEX_SECONDS} s original")
    elif seconds < _SHORT_SECONDS:
        remarks.append(f"only {seconds:.3g} s long")
    if remarks:
        remarks[0] += f", of which tests hear the first {len(split_noise(resampled)[0]) / rate:.3g} s"
    band_hz = narrow_band(resampled, rate, own_rate)
    if band_hz and band_hz < own_rate / 2:
        remarks.append(f"narrow-band, with next to nothing above {band_hz:g} Hz")
    elif own_rate < rate:
        remarks.append(f"upsampled from {own_rate} Hz, with nothing above {own_rate / 2:g} Hz")
    note = f"The noise {name} is {', and '.join(remarks)}." if remarks else ""
    return Noise(name, resampled, note, band_hz)


def _read(file: Path, settings: NoiseSettings) -> tuple[Samples, int]:
    if file.suffix.lower() == ".mat":
        samples, rate = read_mat(file)
        rate = rate or settings.file_rate or (_NOISEX_RATE if settings.name == "noisex92" else None)
        if rate is None:
            raise EvalkitError(f"{file} does not state its sample rate. Give it as noise.file_rate.")
        return samples, rate
    if file.suffix.lower() in HEADERLESS_SUFFIXES:
        if settings.file_rate is None or settings.byte_order is None:
            raise EvalkitError(
                f"{file} has no header. Give noise.file_rate and noise.byte_order (big or little)."
            )
        return HeaderlessSource(file, rate=settings.file_rate, byte_order=settings.byte_order).read()
    channels = AudioSource(file).probe().channels
    if channels > 1 and settings.channel is None:
        raise EvalkitError(f"{file} has {channels} channels. Choose one as noise.channel, counting from 0.")
    return AudioSource(file, settings.channel if channels > 1 else None).read()
