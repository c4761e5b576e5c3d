"""The test sets and conditions of a run."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from evalkit.config.inputs import open_noises, open_rooms, stretch_of
from evalkit.config.settings import Config
from evalkit.corpora.records import Corpus, ReadyMix, TestSet, Utterance
from evalkit.errors import EvalkitError, unknown_name
from evalkit.mixing.channels import check_channel
from evalkit.mixing.conditions import AXES, CLEAN, Condition
from evalkit.mixing.mixer import Mixer
from evalkit.mixing.noises import Noise

_USUAL_SNRS = (CLEAN, 20.0, 10.0, 0.0)
_MOST_CONDITIONS = 100_000


@dataclass(frozen=True)
class MixedSet:
    """A test set in one condition, or some of its speakers. Every enhancer gets the same one."""

    test_set: str
    mixer: Mixer
    utterances: Sequence[Utterance]
    context: Sequence[Utterance]
    """More speech of a sample's speakers, which recognisers adapt to and which is not scored."""
    clean: Mapping[str, Utterance] = field(default_factory=dict)
    """The clean versions of ready-mixed utterances, by id."""

    @property
    def condition(self) -> Condition:
        return self.mixer.condition

    @property
    def knows_noise(self) -> bool:
        comes_noisy = self.condition.premixed and self.condition.noisy
        return not comes_noisy or all(utterance.id in self.clean for utterance in self.utterances)

    @property
    def is_unmixed(self) -> bool:
        """Whether these are the files that a user would have enhanced."""
        return self.mixer.adds_nothing and self.condition.noisy == self.condition.premixed

    @property
    def name(self) -> str:
        """Also its folder in the output of `evalkit mix`, such as an4/white_10dB."""
        return f"{folder_name(self.test_set)}/{folder_name(self.condition.stem)}"

    def only(self, utterances: Sequence[Utterance]) -> MixedSet:
        """The part with these utterances, scored or not."""
        unscored = {each.id for each in self.context}
        return dataclasses.replace(
            self,
            utterances=[each for each in utterances if each.id not in unscored],
            context=[each for each in utterances if each.id in unscored],
            clean={each.id: self.clean[each.id] for each in utterances if each.id in self.clean},
        )


def plan_grid(config: Config, corpus: Corpus) -> tuple[list[MixedSet], list[Noise]]:
    """Every test set in each of its conditions, and the noises that are mixed into them."""
    grid: list[MixedSet] = []
    noises: dict[str, Noise] = {}
    if not config.sets and config.noise is None and any(each.ready_mixes for each in corpus.test_sets):
        grid = _ready_mixed(config, corpus)
    else:
        for test_sets in [[each] for each in corpus.test_sets] if config.sets else [corpus.test_sets]:
            own = vars(config.sets[test_sets[0].name]) if config.sets else {}
            changed = dataclasses.replace(
                config, **{key: value for key, value in own.items() if value is not None}
            )
            mixers, used = _mixers(changed, corpus.rate)
            noises |= {noise.name: noise for noise in used}
            for each in test_sets:
                if not each.utterances:
                    raise EvalkitError(f"Test set {each.name} has no clean speech to add noise to.")
                grid += [MixedSet(each.name, mixer, each.utterances, each.context) for mixer in mixers]
    if not grid:
        raise EvalkitError(
            "The grid is empty: no condition is left. It needs an SNR, a channel and a room, and a noise "
            "unless snrs=[clean]."
        )
    return grid, list(noises.values())


def _mixers(config: Config, rate: int) -> tuple[list[Mixer], list[Noise]]:
    for channel in config.channels:
        check_channel(channel, rate)
    snrs = list(dict.fromkeys(_USUAL_SNRS if config.snrs is None else config.snrs))
    noisy = [snr for snr in snrs if isinstance(snr, float)]
    # Named noises are checked even if only clean speech is asked for.
    noises = open_noises(config, config.noises, rate) if noisy or config.noises else []
    if noisy and not noises:
        raise EvalkitError("The grid is empty at the SNRs given: noises=[] names no noise.")
    if any(noise.name == CLEAN for noise in noises):
        raise EvalkitError(f"A noise cannot be called '{CLEAN}': tables use that name for no noise.")
    rooms = open_rooms(config, rate)
    axes: dict[str, Any] = {axis: dict.fromkeys(getattr(config, key)) for axis, key in AXES.items()} | {
        "room": rooms
    }
    if len(noises) * len(noisy) * config.draws * math.prod(map(len, axes.values())) > _MOST_CONDITIONS:
        raise EvalkitError(f"The grid has more than {_MOST_CONDITIONS} conditions. Split it into runs.")
    # Development keeps to the training stretch, so that nothing is tuned on the noise that tests hear.
    stretches = {noise.name: stretch_of(noise, for_training=config.split == "dev") for noise in noises}
    levels = [
        *([(CLEAN, None, 0)] if CLEAN in snrs else []),
        *itertools.product(stretches, noisy, range(config.draws)),
    ]
    mixers = []
    for values, (noise, snr, draw) in itertools.product(itertools.product(*axes.values()), levels):
        condition = Condition(noise, snr, draw=draw, **dict(zip(axes, values, strict=True)))
        mixers.append(
            Mixer(condition, rate, config.seed, config.level, stretches.get(noise), rooms[condition.room])
        )
    return mixers, noises if noisy else []


def _ready_mixed(config: Config, corpus: Corpus) -> list[MixedSet]:
    if config.draws != 1 or any(
        getattr(config, key) != (getattr(Condition, axis),) for axis, key in AXES.items()
    ):
        raise EvalkitError(
            f"{corpus.title} comes ready mixed, so {', '.join(AXES.values())} and draws do not apply. "
            "Add noise=... to mix its clean speech yourself."
        )
    grid = [each for test_set in corpus.test_sets for each in _all_ready(test_set, corpus, config.seed)]
    noises, snrs = {each.condition.noise.lower() for each in grid}, set(map(_snr_of, grid))
    for name in config.noises or ():
        if name.lower() not in noises:
            error = unknown_name(f"noise of {corpus.title}", name, noises - {CLEAN})
            raise EvalkitError(f"{error}\nAdd noise=... to mix its clean speech with other noises.")
    for snr in config.snrs or ():
        if snr not in snrs:
            raise unknown_name(f"SNR of {corpus.title}", _text(snr), map(_text, snrs - {None}))
    noises = noises if config.noises is None else {CLEAN, *map(str.lower, config.noises)}
    if config.snrs is not None:
        snrs = set(config.snrs)
    elif corpus.as_shipped:
        snrs.discard(CLEAN)
    return [each for each in grid if each.condition.noise.lower() in noises and _snr_of(each) in snrs]


def _all_ready(test_set: TestSet, corpus: Corpus, seed: int) -> list[MixedSet]:
    mixes = [each for each in test_set.ready_mixes if each.utterances]
    if test_set.utterances and all(ready.noise != CLEAN for ready in mixes):
        channel = mixes[0].channel if mixes else "none"
        mixes.insert(0, ReadyMix(CLEAN, None, test_set.utterances, channel, test_set.context))
    clean = {utterance.id: utterance for utterance in (*test_set.utterances, *test_set.context)}
    mixers = (
        Mixer(
            Condition(each.noise, each.snr_db, each.channel, premixed=True),
            corpus.rate,
            seed,
            as_shipped=corpus.as_shipped,
        )
        for each in mixes
    )
    return [
        MixedSet(test_set.name, mixer, ready.utterances, ready.context, clean)
        for mixer, ready in zip(mixers, mixes, strict=True)
    ]


def _snr_of(mixed: MixedSet) -> float | str | None:
    return mixed.condition.snr_db if mixed.condition.noisy else CLEAN


def _text(snr: object) -> str:
    return f"{snr:g}" if isinstance(snr, float) else str(snr)


def folder_name(name: str) -> str:
    return quote(name, safe=" +").replace("..", "%2E%2E")
