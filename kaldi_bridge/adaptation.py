"""Fit each speaker's features to a speaker-adaptive GMM, as far as the amount of speech allows."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kaldi_bridge.decoder import Prepared
from kaldi_bridge.fmllr import FmllrStatistics, accumulate, average_speaker
from kaldi_bridge.folders import cached_by_file
from kaldi_bridge.lang import silence_phones
from kaldi_bridge.mixtures import Mixtures, read_mixtures
from kaldi_bridge.models import DnnModel, GmmModel
from kaldi_bridge.runner import Runner
from kaldi_bridge.searching import Scorer
from kaldi_bridge.settings import AdaptSettings
from kaldi_bridge.tables import Matrix, Posteriors, by_speaker, checked_features, with_frames
from kaldi_bridge.transforms import transform
from kaldi_bridge.transitions import read_transitions

_FRAMES_AT_ONCE = 20_000

Aligner = Callable[[Runner, Scorer, Mapping[str, Matrix]], Mapping[str, Posteriors]]


def for_decoding(
    model: GmmModel | DnnModel, adapted: Prepared, names: Sequence[str]
) -> tuple[Scorer, dict[str, Matrix]]:
    """How to score one speaker's utterances. A GMM's unadapted twin is the better model of brief speech."""
    score: Scorer = model.log_likelihoods
    features: Mapping[str, Matrix] = adapted
    if isinstance(model, GmmModel) and adapted.unadapted.keys() >= {*names}:
        score, features = read_mixtures(model.folder / "final.alimdl").log_likelihoods, adapted.unadapted
    return score, {name: checked_features(name, features[name], model.dimension) for name in names}


def adapt_speakers(
    runner: Runner,
    gmm: GmmModel,
    features: Mapping[str, Matrix],
    speakers: Mapping[str, str],
    settings: AdaptSettings,
    aligner: Aligner,
) -> Prepared:
    """Fit each speaker's features to the paths that `aligner` finds."""
    result = Prepared(dict.fromkeys(features, np.empty((0, gmm.dimension), np.float32)))

    def projected(names: list[str]) -> dict[str, Matrix]:
        return dict(zip(names, gmm.project({name: features[name] for name in names}), strict=True))

    for names in by_speaker(with_frames(features), speakers).values():
        frames = _adapt_speaker(runner, gmm, own := projected(names), settings, aligner)
        result.update(own)
        if not frames or frames < settings.least_frames:
            result.unadapted |= projected(names)
    return result


def _adapt_speaker(
    runner: Runner, gmm: GmmModel, features: dict[str, Matrix], settings: AdaptSettings, aligner: Aligner
) -> float:
    """Transform `features` in place, to spare memory. Returns the frames of speech that this rests on."""
    model, scoring = (read_mixtures(gmm.folder / name) for name in ("final.mdl", "final.alimdl"))
    prior, frames = _average_speaker(gmm.folder / "final.alimdl"), 0.0
    for _ in range(settings.passes):
        if not (paths := aligner(runner, scoring.log_likelihoods, features)):
            break
        heard = _statistics(gmm, scoring, features, paths, settings.silence_weight)
        # The prior fades, so that a speaker with ample speech gets Kaldi's own estimate.
        borrowed = settings.prior_frames * max(0.0, 1 - heard.count / settings.ample_frames)
        if (matrix := heard.smoothed(prior, borrowed).best_transform()) is None:
            break
        for name in features:
            features[name] = transform(features[name], matrix)
        scoring, prior, frames = model, prior.after(matrix), heard.count
    return frames


def _statistics(
    gmm: GmmModel,
    scoring: Mixtures,
    features: Mapping[str, Matrix],
    paths: Mapping[str, Posteriors],
    silence_weight: float,
) -> FmllrStatistics:
    model, pdfs = read_mixtures(gmm.folder / "final.mdl"), read_transitions(gmm.folder / "final.mdl").pdfs
    weights, sums = np.where(_silent(gmm), silence_weight, 1.0), []
    places = itertools.accumulate(len(features[name]) for name in paths)
    for _, batch in itertools.groupby(
        zip(places, paths, strict=True), lambda each: each[0] // _FRAMES_AT_ONCE
    ):
        names = [name for _, name in batch]
        starts = np.cumsum([0, *(len(features[name]) for name in names)])
        frames, ids, shares = map(np.concatenate, zip(*(paths[name] for name in names), strict=True))
        frames += np.repeat(starts[:-1], [len(paths[name].frames) for name in names])
        spoken = np.concatenate([features[name] for name in names])
        sums.append(accumulate(model, scoring, spoken, Posteriors(frames, pdfs[ids], weights[ids] * shares)))
    return functools.reduce(FmllrStatistics.plus, sums)


def _silent(gmm: GmmModel) -> NDArray[np.bool]:
    """By transition id: whether it belongs to a silence or noise phone."""
    phones = [int(phone) for phone in silence_phones(gmm.lang).split(":")]
    return np.isin(read_transitions(gmm.folder / "final.mdl").phones, phones)


@cached_by_file
def _average_speaker(twin: Path) -> FmllrStatistics:
    gmm = GmmModel(twin.parent)
    model = gmm.folder / "final.mdl"
    pdfs = read_transitions(model).pdfs[1:][~_silent(gmm)[1:]]  # Transition ids start at 1.
    return average_speaker(read_mixtures(model), read_mixtures(twin), np.unique(pdfs))
