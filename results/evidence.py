"""The tests behind claims.py, on the committed counts."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from evalkit.config.recipes import RECIPES
from evalkit.measures.significance import ALPHA, Tally, compare, holm, pool
from evalkit.report.results import load_results
from evalkit.report.wording import number, span
from evalkit.results.prediction import spearman
from evalkit.results.records import Cell
from evalkit.results.results import Results
from evalkit.results.store import read_cells, read_run

HERE = Path(__file__).parent
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Finding:
    figure: str
    effect: float
    """Above zero if it is in the claim's direction."""
    p: float
    """Two-sided and uncorrected."""
    paper: str = ""
    by_noise: Mapping[str, Finding] = field(default_factory=dict)

    def denied(self) -> Finding:
        by_noise = {name: each.denied() for name, each in self.by_noise.items()}
        return replace(self, effect=-self.effect, by_noise=by_noise)


@functools.cache
def load(run: str) -> Results:
    return load_results([HERE / run])


def published(table: str) -> pd.DataFrame:
    return pd.read_csv(RECIPES / f"{table}.csv", index_col=0)


def tallies(run: str, enhancer: str, recognizer: str = "", where: str = "noisy") -> dict[str, Tally]:
    """By noise, over its conditions that meet `where`, and over all recognisers unless one is named."""
    scores = load(run).scores.query(f"noisy and ({where})")
    scores = scores[scores.recognizer == recognizer] if recognizer else scores
    own = scores[scores.enhancer == enhancer]
    if len(own) < scores.place.nunique() * scores.recognizer.nunique():
        raise ValueError(f"{run} lacks cells of {enhancer}.")
    return {str(noise): pool(rows.tally.tolist()) for noise, rows in own.groupby("noise", sort=False)}


def fewer(ours: Mapping[str, Tally], theirs: Mapping[str, Tally], paper: Sequence[float] = ()) -> Finding:
    """`paper` has the two error rates that it published."""
    one, other = pool([*ours.values()]), pool([*theirs.values()])
    found, theirs_too = compare(one, other), ""
    if paper:
        reduction = 100 * (1 - paper[0] / paper[1])
        theirs_too = (
            f"{number(reduction)}%, {'within' if found.low <= reduction <= found.high else 'outside'}"
        )
    rates = f"{number(one.rate)} against {number(other.rate)}"
    by_noise = {name: fewer({name: ours[name]}, {name: theirs[name]}) for name in ours if len(ours) > 1}
    figure = f"{rates}: {number(found.reduction)}% {span(found.low, found.high)}"
    return Finding(figure, found.reduction, found.p, theirs_too, by_noise)


def ranking_changes(run: str) -> Finding:
    """Its p is that of the surest pair of systems in opposite order, corrected for the number of pairs."""
    names = [info.name for info in load(run).systems.values()]
    gmm, smbr = ([pool([*tallies(run, name, by).values()]) for name in names] for by in ("gmm", "smbr"))
    p_values = []
    for first, second in itertools.combinations(range(len(names)), 2):
        one, other = (compare(each[first], each[second]) for each in (gmm, smbr))
        p_values.append(max(one.p, other.p) if one.reduction * other.reduction < 0 else 1.0)
    agreement = _with_interval(spearman(_resampled_rates(gmm).T, _resampled_rates(smbr).T))
    figure = f"GMM and sMBR: ρ = {agreement}; {sum(p < 1 for p in p_values)} of {len(p_values)} pairs swap"
    return Finding(figure, 1, float(holm(p_values).min()))


def distortion_predicts(run: str) -> Finding:
    results, within = load(run), []
    for place, cells in results.means.query("measure == 'cdr'").groupby("place"):
        scores = results.scores[results.scores.place == place]
        rates = _resampled_rates(
            [pool(scores.tally[scores.system == each].tolist()) for each in cells.system]
        )
        within.append(spearman(np.broadcast_to(cells["mean"], rates.T.shape), rates.T))
    values = np.nanmean(within, axis=0)
    opposite = np.count_nonzero(values[1:] * values[0] <= 0)
    figure = f"ρ among the systems of a condition = {_with_interval(values)}"
    return Finding(figure, values[0], min(1.0, 2 * (opposite + 1) / len(values)))


def less_distortion(run: str, enhancer: str, other: str, measure: str) -> Finding:
    found = _over_speakers(_by_speaker(run, other, measure) - _by_speaker(run, enhancer, measure), "", 3)
    return replace(found, figure=f"the ratio falls by {found.figure}")


def segmental_snr_above(run: str, enhancer: str, other: str, paper: float) -> Finding:
    gains = _by_speaker(run, enhancer, "segsnr_gain") - _by_speaker(run, other, "segsnr_gain")
    low, high = stats.ttest_1samp(gains, 0).confidence_interval(1 - ALPHA)
    theirs = f"{number(paper, 2)} dB, {'within' if low <= paper <= high else 'outside'}"
    return replace(_over_speakers(gains, " dB"), paper=theirs)


def variance_above(run: str, enhancer: str, other: str | None = None) -> Finding:
    """Above that of clean speech, unless another is named."""

    def logs(name: str) -> pd.Series:
        states = _cells_of(run, name)[0].states
        assert states
        return np.log(pd.Series(states.variance_ratios))

    return _over_speakers(logs(enhancer) - (logs(other) if other else 0), " times", shown=np.exp)


def _resampled_rates(counts: Sequence[Tally]) -> np.ndarray:
    """Error rates × (the real speakers, then bootstrap samples of them)."""
    speakers = len(counts[0].speakers)
    draws = np.random.default_rng(0).multinomial(speakers, [1 / speakers] * speakers, _RESAMPLES)
    weights = np.vstack([np.ones(speakers), draws])
    return np.array([(weights @ each.errors) / (weights @ each.words) for each in counts])


def _with_interval(values: np.ndarray) -> str:
    low, high = np.nanquantile(values[1:], [ALPHA / 2, 1 - ALPHA / 2])
    return f"{number(values[0], 2)} {span(low, high, 2)}"


def _cells_of(run: str, enhancer: str) -> list[Cell]:
    return [cell for cell in read_cells(HERE / run, read_run(HERE / run)) if cell.enhancer.name == enhancer]


def _by_speaker(run: str, enhancer: str, measure: str) -> pd.Series:
    cells = [each for each in _cells_of(run, enhancer) if each.condition.noisy]
    values = [pd.Series(cell.measures[measure], cell.speakers, dtype=float) for cell in cells]
    return pd.concat(values).groupby(level=0).mean().dropna()


def _over_speakers(
    values: pd.Series, unit: str, decimals: int = 2, shown: Callable[[float], float] = float
) -> Finding:
    """Whether the mean of one value a speaker is above zero, by Student's t."""
    test = stats.ttest_1samp(values, 0)
    low, high = map(shown, test.confidence_interval(1 - ALPHA))
    figure = f"{number(shown(values.mean()), decimals)} {span(low, high, decimals)}{unit}"
    return Finding(figure, values.mean(), float(test.pvalue))
