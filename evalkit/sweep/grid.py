"""The test sets and conditions of a run."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote

from evalkit.config.inputs import open_noises, open_rooms, stretch_of
from evalkit.config.settings import Config, MixedSet
from evalkit.corpora.records import Corpus, ReadyMix, TestSet, Utterance
from evalkit.errors import EvalkitError, unknown_name
from evalkit.mixing.channels import check_channel
from evalkit.mixing.mixer import Mixer
from evalkit.mixing.noises import Noise
from evalkit.results.records import CLEAN, Condition

_USUAL_SNRS = (CLEAN, 20.0, 10.0, 0.0)
_MOST_CONDITIONS = 100_000


@dataclass(frozen=True)
class Scene:
    """One test set in one condition: what every enhancer of a column hears."""

    test_set: TestSet
    mixer: Mixer
    utterances: Sequence[Utterance]
    context: Sequence[Utterance]
    """More speech of a sample's speakers, for recognisers to adapt to."""
    clean: Mapping[str, Utterance] = field(default_factory=dict)
    """The clean versions of ready-mixed utterances."""

    @property
    def condition(self) -> Condition:
        return self.mixer.condition

    @property
    def knows_noise(self) -> bool:
        mixed_here = not self.condition.premixed or self.condition.noise == CLEAN
        return mixed_here or all(utterance.id in self.clean for utterance in self.utterances)

    @property
    def name(self) -> str:
        """Also its folder in the output of `evalkit mix`, such as an4/white_10dB."""
        condition = self.condition
        parts = [condition.noise]
        if condition.snr_db is not None:
            parts.append(f"{condition.snr_db:g}dB")
        parts += [part for part in (condition.channel, condition.room) if part != "none"]
        if condition.draw:
            parts.append(f"draw{condition.draw}")
        return str(PurePosixPath(folder_name(self.test_set.name), folder_name("_".join(parts))))


@dataclass(frozen=True)
class Grid:
    scenes: list[Scene]
    noises: list[Noise]


def plan_grid(config: Config, corpus: Corpus) -> Grid:
    if config.sets:
        grid = _grid_of_sets(config, config.sets, corpus)
    elif config.noise is None and any(test_set.ready_mixes for test_set in corpus.test_sets):
        grid = Grid(_ready_scenes(config, corpus), [])
    else:
        grid = _mixed_grid(config, corpus)
    if not grid.scenes:
        raise EvalkitError(
            "The grid is empty: no condition is left. It needs an SNR, a channel and a room, and a noise "
            "unless snrs=[clean]."
        )
    return grid


def _grid_of_sets(config: Config, sets: Mapping[str, MixedSet], corpus: Corpus) -> Grid:
    grids = []
    for test_set in corpus.test_sets:
        own = {key: value for key, value in vars(sets[test_set.name]).items() if value is not None}
        grids.append(
            _mixed_grid(dataclasses.replace(config, **own), dataclasses.replace(corpus, test_sets=[test_set]))
        )
    noises = {noise.name: noise for grid in grids for noise in grid.noises}
    return Grid([scene for grid in grids for scene in grid.scenes], list(noises.values()))


def _mixed_grid(config: Config, corpus: Corpus) -> Grid:
    for test_set in corpus.test_sets:
        if not test_set.utterances:
            raise EvalkitError(f"Test set {test_set.name} has no clean speech to add noise to.")
    for channel in config.channels:
        check_channel(channel, corpus.rate)
    snrs = list(dict.fromkeys(_USUAL_SNRS if config.snrs is None else config.snrs))
    noisy = [snr for snr in snrs if isinstance(snr, float)]
    # Named noises are checked even if only clean speech is asked for.
    noises = open_noises(config, config.noises, corpus.rate) if noisy or config.noises else []
    if noisy and not noises:
        raise EvalkitError("The grid is empty at the SNRs given: noises=[] names no noise.")
    if any(noise.name == CLEAN for noise in noises):
        raise EvalkitError(f"A noise cannot be called '{CLEAN}': tables use that name for no noise.")
    rooms = open_rooms(config, corpus.rate)
    if len(noises) * len(noisy) * config.draws * len(rooms) * len(config.channels) > _MOST_CONDITIONS:
        raise EvalkitError(f"The grid has more than {_MOST_CONDITIONS} conditions. Split it into runs.")
    # Development keeps to the training stretch, so that nothing is tuned on the noise that tests hear.
    stretches = {noise.name: stretch_of(noise, for_training=config.split == "dev") for noise in noises}
    mixers = []
    for channel, room in itertools.product(dict.fromkeys(config.channels), rooms):
        conditions = [Condition(CLEAN, None, channel, room)] if CLEAN in snrs else []
        for noise, snr, draw in itertools.product(stretches, noisy, range(config.draws)):
            conditions.append(Condition(noise, snr, channel, room, draw))
        mixers += [
            Mixer(each, corpus.rate, config.seed, config.level, stretches.get(each.noise), rooms[room])
            for each in conditions
        ]
    scenes = [
        Scene(each, mixer, each.utterances, each.context) for each in corpus.test_sets for mixer in mixers
    ]
    return Grid(scenes, noises if noisy else [])


def _ready_scenes(config: Config, corpus: Corpus) -> list[Scene]:
    if config.channels != ("none",) or config.rooms != ("none",) or config.draws != 1:
        raise EvalkitError(
            f"{corpus.title} comes ready mixed, so channels, rooms and draws do not apply. "
            "Add noise=... to mix its clean speech yourself."
        )
    scenes = [
        scene for test_set in corpus.test_sets for scene in _all_ready(test_set, corpus.rate, config.seed)
    ]
    noises = {scene.condition.noise.lower() for scene in scenes}
    snrs = {_snr_of(scene) for scene in scenes}
    for name in config.noises or ():
        if name.lower() not in noises:
            error = unknown_name(f"noise of {corpus.title}", name, noises - {CLEAN})
            raise EvalkitError(f"{error}\nAdd noise=... to mix its clean speech with other noises.")
    for snr in config.snrs or ():
        if snr not in snrs:
            raise unknown_name(f"SNR of {corpus.title}", _text(snr), map(_text, snrs - {None}))
    wanted = noises if config.noises is None else {CLEAN, *map(str.lower, config.noises)}
    return [
        scene
        for scene in scenes
        if scene.condition.noise.lower() in wanted and (config.snrs is None or _snr_of(scene) in config.snrs)
    ]


def _all_ready(test_set: TestSet, rate: int, seed: int) -> list[Scene]:
    mixes = list(test_set.ready_mixes)
    if test_set.utterances and all(ready.noise != CLEAN for ready in mixes):
        channel = mixes[0].channel if mixes else "none"
        mixes.insert(0, ReadyMix(CLEAN, None, test_set.utterances, channel, test_set.context))
    clean = {utterance.id: utterance for utterance in (*test_set.utterances, *test_set.context)}
    conditions = [Condition(ready.noise, ready.snr_db, ready.channel, premixed=True) for ready in mixes]
    return [
        Scene(test_set, Mixer(condition, rate, seed), ready.utterances, ready.context, clean)
        for condition, ready in zip(conditions, mixes, strict=True)
    ]


def _snr_of(scene: Scene) -> float | str | None:
    return CLEAN if scene.condition.noise == CLEAN else scene.condition.snr_db


def _text(snr: object) -> str:
    return f"{snr:g}" if isinstance(snr, float) else str(snr)


def folder_name(name: str) -> str:
    return quote(name, safe=" +").replace("..", "%2E%2E")
