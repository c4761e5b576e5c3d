"""A user's function, class, command or folder as an enhancer."""

import functools
import importlib.metadata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from evalkit.audio.io import read_audio
from evalkit.audio.resample import resample, resample_to_length
from evalkit.audio.source import AudioSource
from evalkit.enhancers.external import guards
from evalkit.enhancers.external.comparison import holds_other_noise
from evalkit.enhancers.protocol import Processed, Wanted, WaveformStage
from evalkit.errors import EvalkitError, unknown_name
from evalkit.execution.plugins.messages import Profile, Reply, Request
from evalkit.execution.plugins.plugin import Plugin
from evalkit.execution.plugins.python_code import PythonCode
from evalkit.samples import Samples, fit_length
from evalkit.storage.digests import digest

if TYPE_CHECKING:
    from evalkit.audio.headers import AudioInfo
    from evalkit.corpora.records import Utterance
    from evalkit.enhancers.external.folder import EnhancedFolder

_OTHER_RATE = "If it works at one sample rate, declare that as its rate."
_OTHER_MIXTURES = "Was it made by `evalkit mix` with this run's corpus, noises, rate and seed?"


@dataclass(frozen=True)
class ExternalEnhancer(Plugin, WaveformStage):
    folder: Path | None = None
    """Audio enhanced elsewhere from the output of `evalkit mix`, or from the corpus's own files."""
    native_rate: bool = False
    """Whether to give it each file at that file's own rate, where nothing is mixed in."""
    delay: Annotated[int, Field(ge=-384_000, le=384_000)] = 0
    """Samples, at the enhancer's own rate, by which its output lags. They are removed."""
    check_alignment: bool = True
    """Whether to compare output with input, for a delay or for audio made from other mixtures."""

    _PRODUCT = "audio"
    _SOURCES = (*Plugin._SOURCES, "folder")

    @property
    def hears_noise(self) -> bool:
        return self.folder is None and self.profile.hears_noise

    @property
    def source_files(self) -> Sequence[Path]:
        return () if self.folder else self.profile.files

    @property
    def is_opaque(self) -> bool:
        return self.folder is None

    @property
    def wants_native_rate(self) -> bool:
        return self.native_rate

    @functools.cached_property
    def fingerprint(self) -> str | None:
        return digest(self.delay, self.check_alignment) if self.folder else super().fingerprint

    def stamp_of(self, condition: str, utterances: Iterable[str]) -> object:
        return self.folder and [
            AudioSource(self._files.find(condition, id)).fingerprint() for id in utterances
        ]

    def rate_for(self, rate: int) -> int:
        return rate if self.folder else super().rate_for(rate)

    def check(self) -> None:
        if self.folder is None:
            super().check()
            return
        for key in self.parameters.keys() - {"pattern"}:
            raise unknown_name("key", key, ["pattern", "delay", "check_alignment", "label", "observation"])
        self._files.check()

    def check_files(self, wanted: Sequence[Wanted], others: Iterable[Utterance] = ()) -> None:
        """Report all that a folder lacks."""

        def fits(info: AudioInfo, seconds: float) -> bool:
            expected = self._expected_length(info.frames, round(seconds * info.rate))
            return guards.is_framing(info.frames, expected, info.rate)

        if self.folder is not None:
            self._files.check_files(wanted, others, fits)

    def process(
        self, samples: Samples, rate: int, noise: Samples | None, *, utterance: str, condition: str
    ) -> Processed:
        """Enhance one utterance of a sweep. The user's code runs in a child process."""
        if self.folder is not None:
            return self._read(samples, rate, self._files.find(condition, utterance))
        return self._run(samples, rate, noise, utterance)

    def __call__(self, samples: Samples, rate: int, noise: Samples | None = None) -> Samples:
        if self.folder is not None:
            raise EvalkitError("a folder holds only a run's test mixtures, and cannot enhance other audio.")
        return self._run(samples, rate, noise, "").samples

    @functools.cached_property
    def _files(self) -> EnhancedFolder:
        from evalkit.enhancers.external.folder import EnhancedFolder

        root = self.working_folder / Path(self.folder or "").expanduser()
        return EnhancedFolder(root, str(self.parameters.get("pattern") or "*"))

    def _expected_length(self, length: int, given: int) -> int:
        """A delayed file may or may not have been flushed."""
        return min(max(length, given), given + max(self.delay, 0))

    def _run(self, samples: Samples, rate: int, noise: Samples | None, utterance: str) -> Processed:
        own_rate = self.rate_for(rate)
        given = resample(samples, rate, own_rate)
        # Silence after the end lets a delayed enhancer give up the last of the speech.
        flush = (0, max(self.delay, 0))
        noise = (
            np.pad(resample(noise, rate, own_rate), flush) if noise is not None and self.hears_noise else None
        )
        reply = self.call(np.pad(given, flush), own_rate, noise, utterance)
        if reply.changed_input:
            raise EvalkitError(guards.CHANGED_INPUT)
        output = guards.check_output(reply.output, given)
        guards.check_length(len(output), len(given) + flush[1], own_rate, _OTHER_RATE)
        aligned = self._align(output, given, own_rate)
        return Processed(_like(samples, rate, aligned, own_rate), len(output) != len(given) + flush[1])

    def _read(self, samples: Samples, rate: int, path: Path) -> Processed:
        output, own_rate = read_audio(path)
        given = resample(samples, rate, own_rate)
        try:
            guards.check_output(output, given)
            expected = self._expected_length(len(output), len(given))
            guards.check_length(len(output), expected, own_rate, _OTHER_MIXTURES)
            enhanced = _like(samples, rate, self._align(output, given, own_rate), own_rate)
        except EvalkitError as error:
            raise EvalkitError(f"{path}: {error}") from None
        if self.check_alignment and holds_other_noise(samples, enhanced, rate):
            raise EvalkitError(
                f"{path} holds a noise that is not in this run's mixture. {_OTHER_MIXTURES} "
                "If the enhancer adds noise of its own, set check_alignment: false."
            )
        # Resamplers round the length either way.
        rounding = 0 if own_rate == rate else -(-own_rate // rate)
        return Processed(enhanced, abs(len(output) - expected) > rounding)

    def _align(self, output: Samples, given: Samples, rate: int) -> Samples:
        shifted = output[self.delay :] if self.delay >= 0 else np.pad(output, (-self.delay, 0))
        aligned = fit_length(shifted, len(given))
        if self.check_alignment:
            guards.check_alignment(aligned, given, rate, self.delay)
        return aligned


@dataclass(frozen=True)
class SingleCall(ExternalEnhancer):
    """With the same guards. A function that was passed directly runs in this process."""

    keeps_state: bool | None = False

    @functools.cached_property
    def profile(self) -> Profile:
        return self._here.profile if self._here else super().profile

    def call(self, samples: Samples, rate: int, noise: Samples | None, utterance: str) -> Reply:
        if self._here:
            return self._here(Request(samples, rate, noise))
        return super().call(samples, rate, noise, utterance)

    @functools.cached_property
    def _here(self) -> PythonCode | None:
        return None if self.function is None else PythonCode(self._code(self.function))


def _like(samples: Samples, rate: int, output: Samples, own_rate: int) -> Samples:
    return resample_to_length(output, own_rate, rate, len(samples)).astype(samples.dtype)


def entry_points() -> Mapping[str, str]:
    """The enhancers that installed packages offer in the group `evalkit.enhancers`: name -> target."""
    targets: dict[str, str] = {}
    for entry in importlib.metadata.entry_points(group="evalkit.enhancers"):
        target = f"{entry.module}:{entry.attr or ''}"
        if targets.setdefault(entry.name, target) != target:
            raise EvalkitError(
                f"Two packages offer an enhancer '{entry.name}': {targets[entry.name]} and {target}. "
                "Uninstall one, or give the target in place of the name."
            )
    return targets
