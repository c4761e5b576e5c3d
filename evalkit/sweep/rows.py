"""The enhancers of a run, as rows of its tables."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import to_jsonable_python

from evalkit.config.presets import Spec, as_typed, distinct
from evalkit.config.settings import Config
from evalkit.enhancers.external.adapter import ExternalEnhancer
from evalkit.enhancers.observation import add_observation
from evalkit.enhancers.protocol import RateLimited
from evalkit.enhancers.resolve import System, resolve_enhancer
from evalkit.errors import EvalkitError, unknown_name
from evalkit.mixing.mixer import Heard
from evalkit.results.records import EnhancerInfo
from evalkit.samples import Samples
from evalkit.storage.digests import digest, file_digest


@dataclass(frozen=True)
class Row:
    system: System
    info: EnhancerInfo

    @property
    def acts_on_features(self) -> bool:
        return self.system.options.kind == "autoencoder"

    def check_rate(self, rate: int) -> None:
        """Refuse, before any work, a rate that it cannot run at. Users' enhancers get audio at their own."""
        if isinstance(self.system.enhancer, RateLimited):
            try:
                self.system.enhancer.check_rate(rate)
            except EvalkitError as error:
                raise EvalkitError(f"enhancer {self.info.name}: {error}") from None

    def enhance(self, heard: Heard, rate: int, utterance: str, scene: str) -> tuple[Samples, bool]:
        """The enhanced audio, and whether its length had to be put right."""
        enhancer, adjusted = self.system.enhancer, False
        noise = heard.noise if self.info.noise_estimate == "oracle" else None
        try:
            if noise is None and self.info.noise_estimate == "oracle":
                raise EvalkitError("its true noise is not known, so the oracle estimate cannot be used.")
            if isinstance(enhancer, ExternalEnhancer):
                processed = enhancer.process(heard.samples, rate, noise, utterance=utterance, condition=scene)
                samples, adjusted = processed.samples, processed.length_adjusted
            else:
                samples = enhancer(heard.samples, rate, noise)
        except EvalkitError as error:
            raise EvalkitError(f"enhancer {self.info.name}, utterance {utterance}: {error}") from None
        weight = self.system.options.observation
        return (add_observation(samples, heard.samples, weight) if weight else samples), adjusted

    def hearing(self, noises: Sequence[str]) -> Row:
        heard = tuple(dict.fromkeys([*self.info.heard_noises, *noises]))
        return dataclasses.replace(self, info=dataclasses.replace(self.info, heard_noises=heard))


def plan_row(spec: Spec, config: Config) -> Row:
    """Users' code is loaded here, so that a mistake in it is refused before any training."""
    system = resolve_enhancer(spec, config.config_dirs)
    code = ""
    if isinstance(system.enhancer, ExternalEnhancer):
        try:
            system.enhancer.check()
        except EvalkitError as error:
            raise EvalkitError(f"enhancer {system.name}: {error}") from None
        if system.enhancer.folder is None:
            code = digest([file_digest(path) for path in system.enhancer.profile.files])
    wanted = system.options.noise_estimate or config.noise_estimate
    parameters = dict(system.parameters)
    if system.options.observation:
        parameters["observation"] = system.options.observation
    info = EnhancerInfo(
        system.name,
        system.label,
        wanted if system.enhancer.hears_noise else "blind",
        to_jsonable_python(parameters, fallback=as_typed),
        system.options.heard_noises,
        code,
    )
    return Row(system, info)


def plan_rows(config: Config) -> list[Row]:
    rows = [plan_row(spec, config) for spec in distinct(config.enhancers)]
    shown = [(row.info.label, row.info.noise_estimate) for row in rows]
    for index, row in enumerate(rows):
        if shown[index] in shown[:index]:
            raise EvalkitError(
                f"Two enhancers would both be called {row.info.label}. Give one a label, "
                "as in {name:NAME,label:Mine}."
            )
    return rows


def baseline_of(config: Config, rows: Sequence[Row]) -> str:
    """The baseline's name. A grid may lack `noisy`, and is then reported without tests."""
    names = {row.info.label: row.info.name for row in rows} | {row.info.name: row.info.name for row in rows}
    if config.baseline not in names and config.baseline != "noisy":
        raise unknown_name("baseline", config.baseline, names)
    return names.get(config.baseline, config.baseline)
