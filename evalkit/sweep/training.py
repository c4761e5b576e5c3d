"""A system's training condition: the run's `training`, with the system's own changes."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalkit.config.settings import Training
from evalkit.enhancers.protocol import Trainable
from evalkit.errors import EvalkitError
from evalkit.schema import parse
from evalkit.sweep.rows import Row, plan_row
from evalkit.training.speech import TrainingSpeech, enhancer_noises, plan_speech
from evalkit.training.store import Workshop


@dataclass(frozen=True)
class TrainingPlan:
    settings: Training
    unenhanced: TrainingSpeech
    enhancer: Row | None
    workshop: Workshop

    @property
    def description(self) -> str:
        condition = self.settings.condition
        described = (
            condition if self.settings.channel == "none" else f"{condition}, channel {self.settings.channel}"
        )
        if self.enhancer is None:
            return described
        oracle = " (oracle)" if self.enhancer.info.noise_estimate == "oracle" else ""
        return f"{described}, enhanced:{self.enhancer.info.name}{oracle}"

    @property
    def heard_noises(self) -> tuple[str, ...]:
        enhancer = self.enhancer and _untrained(self.enhancer)
        through = (
            enhancer_noises(self.workshop.config, self.workshop.rate)
            if enhancer and enhancer.trains_in_noise
            else ()
        )
        return tuple(dict.fromkeys([*self.unenhanced.heard_noises, *through]))

    def speech(self) -> TrainingSpeech:
        if self.enhancer is None:
            return self.unenhanced
        return dataclasses.replace(self.unenhanced, enhancer=with_model(self.enhancer, self.workshop))


def plan_training(changes: object, workshop: Workshop, where: str, in_pairs: bool = False) -> TrainingPlan:
    """`changes` is a mapping, or just a condition. `in_pairs` asks for speech with a clean version."""
    config = workshop.config
    own: Mapping[str, Any] = changes if isinstance(changes, Mapping) else {"condition": changes}
    settings = parse(Training, {**vars(config.training), **own}, f"{where}, training")
    # The run's noise estimate is for its rows. Blind and oracle runs must share their models.
    blind = dataclasses.replace(config, noise_estimate="blind")
    enhancer = None if settings.enhancer is None else plan_row(settings.enhancer, blind)
    if enhancer and enhancer.acts_on_features:
        raise EvalkitError(f"{where}: {enhancer.info.name} gives no audio to train on.")
    if enhancer:
        enhancer.check_rate(workshop.rate)
    data = dataclasses.replace(workshop.data, multi_condition=()) if in_pairs else workshop.data
    return TrainingPlan(settings, plan_speech(config, settings, data, workshop.rate), enhancer, workshop)


def check_training(row: Row, workshop: Workshop) -> None:
    """Read what the row's enhancer trains on, so that a fault in it is met before any training."""
    if enhancer := _untrained(row):
        if workshop.rate != workshop.corpus.rate:
            raise EvalkitError(
                f"enhancer {row.info.name} would learn from training speech at {workshop.rate} Hz, and so "
                f"has that rate alone. Add rate={workshop.rate}, or give it wideband training speech."
            )
        _ = enhancer.trains_in_noise and enhancer_noises(workshop.config, workshop.rate)


def _untrained(row: Row) -> Trainable | None:
    enhancer = row.system.enhancer
    return enhancer if isinstance(enhancer, Trainable) and enhancer.training_settings is not None else None


def with_model(row: Row, workshop: Workshop) -> Row:
    """The row with its enhancer trained on the corpus's clean speech, if it needs that."""
    if (enhancer := _untrained(row)) is None:
        return row
    training = workshop.config.training
    clean = plan_speech(
        workshop.config, Training(channel=training.channel, seed=training.seed), workshop.data, workshop.rate
    )
    noises = enhancer_noises(workshop.config, workshop.rate) if enhancer.trains_in_noise else {}
    trained = workshop.enhancer(enhancer, clean, noises)
    return dataclasses.replace(row, system=dataclasses.replace(row.system, enhancer=trained)).hearing(
        [*noises]
    )
