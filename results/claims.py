"""Test the papers' claims on the committed counts, and print the table of README.md.

python results/claims.py
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from evalkit.measures.significance import ALPHA, Tally, compare, holm, pool
from evalkit.report.results import load_results
from evalkit.report.wording import number, span
from evalkit.results.prediction import spearman
from evalkit.results.records import Cell
from evalkit.results.results import Results
from evalkit.results.store import read_cells, read_run

HERE = Path(__file__).parent
RIVAL_MARGIN = 10
"""A system rivals another if it makes at most this percentage more errors."""
RESAMPLES = 1000
IT3 = "{name:lsa_pro,iterations:3}"
LEVEL_KEPT = "{name:lsa_gmm,prior:gmm_level}"


class Finding(NamedTuple):
    figure: str
    verdict: str


@functools.cache
def load(run: str) -> Results:
    return load_results([HERE / run])


def decide(low: float, high: float, bar: float = 0) -> str:
    return "holds" if low > bar else "**fails**" if high < bar else "undecided"


def counts(run: str, enhancer: str, by: str = "", where: str = "noisy") -> Tally:
    """Pooled over the noisy conditions that meet `where`, and over the recognisers unless `by` is one."""
    scores = load(run).scores.query(f"noisy and ({where})")
    scores = scores[scores.recognizer == by] if by else scores
    own = scores[scores.enhancer == enhancer]
    if len(own) < scores.place.nunique() * scores.recognizer.nunique():
        raise ValueError(f"{run} lacks cells of {enhancer}.")
    return pool(own.tally.tolist())


def fewer(ours: Tally, theirs: Tally, bar: float = 0) -> Finding:
    found = compare(ours, theirs)
    rates = f"{number(ours.rate)} against {number(theirs.rate)}"
    figure = f"{rates}: {number(found.reduction)}% {span(found.low, found.high)}"
    return Finding(figure, decide(found.low, found.high, bar))


def beats(run: str, winner: str, loser: str, noises: Sequence[str] = ()) -> Finding:
    where = f"noise in {list(noises)}" if noises else "noisy"
    return fewer(counts(run, winner, where=where), counts(run, loser, where=where))


def rivals_etsi(run: str) -> Finding:
    """With sMBR at 0 and 10 dB, which the blind run and the other both have."""
    both = (counts(run, name, "smbr", "snr_db in [0, 10]") for name in ("mbeta_pro", "etsi"))
    return fewer(next(both), next(both), -RIVAL_MARGIN)


def denied(finding: Finding) -> Finding:
    return finding._replace(
        verdict={"holds": "**fails**", "**fails**": "holds"}.get(finding.verdict, "undecided")
    )


def resampled_rates(tallies: Sequence[Tally]) -> np.ndarray:
    """Error rates × (the real speakers, then bootstrap samples of them)."""
    speakers = len(tallies[0].speakers)
    draws = np.random.default_rng(0).multinomial(speakers, [1 / speakers] * speakers, RESAMPLES)
    weights = np.vstack([np.ones(speakers), draws])
    return np.array([(weights @ each.errors) / (weights @ each.words) for each in tallies])


def with_interval(values: Sequence[float]) -> tuple[str, float, float]:
    low, high = np.nanquantile(values[1:], [ALPHA / 2, 1 - ALPHA / 2])
    return f"{number(values[0], 2)} {span(low, high, 2)}", low, high


def ranking_changes(run: str) -> Finding:
    """It holds if some pair of systems is in significantly opposite order for two decoders."""
    names = [info.name for info in load(run).systems.values()]
    gmm, smbr = ([counts(run, name, by) for name in names] for by in ("gmm", "smbr"))
    p_values = []
    for first, second in itertools.combinations(range(len(names)), 2):
        one, other = (compare(each[first], each[second]) for each in (gmm, smbr))
        p_values.append(max(one.p, other.p) if one.reduction * other.reduction < 0 else 1.0)
    reversals, sure = sum(p < 1 for p in p_values), int((holm(p_values) < ALPHA).sum())
    agreement = with_interval(spearman(resampled_rates(gmm).T, resampled_rates(smbr).T).tolist())[0]
    figure = f"GMM and sMBR: ρ = {agreement}; {reversals} of {len(p_values)} pairs swap, {sure} significantly"
    return Finding(figure, "holds" if sure else "undecided")


def distortion_predicts(run: str) -> Finding:
    results, within = load(run), []
    for place, cells in results.means.query("measure == 'cdr'").groupby("place"):
        scores = results.scores[results.scores.place == place]
        rates = resampled_rates([pool(scores.tally[scores.system == each].tolist()) for each in cells.system])
        within.append(spearman(np.broadcast_to(cells["mean"], rates.T.shape), rates.T))
    figure, low, high = with_interval(np.nanmean(within, axis=0).tolist())
    return Finding(f"ρ among the systems of a condition = {figure}", decide(low, high))


def cells_of(run: str, enhancer: str) -> list[Cell]:
    return [cell for cell in read_cells(HERE / run, read_run(HERE / run)) if cell.enhancer.name == enhancer]


def over_speakers(values: pd.Series, shown: Callable[[float], float], unit: str) -> Finding:
    """Whether the mean of one value a speaker is above zero, by Student's t."""
    low, high = stats.ttest_1samp(values, 0).confidence_interval(1 - ALPHA)
    figure = f"{number(shown(values.mean()), 2)} {span(shown(low), shown(high), 2)}{unit}"
    return Finding(figure, decide(low, high))


def variance_above(enhancer: str, other: str | None = None) -> Finding:
    def logs(name: str) -> pd.Series:
        states = cells_of("breithaupt_martin/statistics", name)[0].states
        assert states
        return np.log(pd.Series(states.variance_ratios))

    return over_speakers(logs(enhancer) - (logs(other) if other else 0), np.exp, " times")


def segmental_snr_above(enhancer: str, other: str) -> Finding:
    def gains(name: str) -> pd.Series:
        cells = cells_of("breithaupt_martin/table1", name)
        each = [pd.Series(cell.measures["segsnr_gain"], cell.speakers, dtype=float) for cell in cells]
        return pd.concat(each).groupby(level=0).mean()

    return over_speakers(gains(enhancer) - gains(other), float, " dB")


def claims() -> Iterator[tuple[str, str, Finding]]:
    run = "you_ma/table2_cv"
    yield "P1 beats GMEM", run, beats(run, "lsa_p1", "lsa_gmem")
    yield "P2 helps", run, beats(run, "lsa_p1_p2", "lsa_p1")
    yield "P3 helps", run, beats(run, "lsa_pro", "lsa_p1_p2")
    yield "IT = 1 beats IT = 3", run, beats(run, "lsa_pro", IT3)
    run = "you_ma/alpha"
    for other in (0.98, 0.5):
        pair = (f"{{name:lsa,alpha:{alpha}}}" for alpha in (0.8, other))
        yield f"The best α is in 0.7–0.9: 0.8 beats {other}", run, beats(run, *pair)  # type: ignore[arg-type]
    run = "you_ma/wer"
    for suffix, label in (("", ""), ("_pro", ":PRO")):
        yield f"mβ{label} beats LSA{label}", run, beats(run, f"mbeta{suffix}", f"lsa{suffix}")
        yield f"LSA{label} beats Wiener{label}", run, beats(run, f"lsa{suffix}", f"wiener{suffix}")
    yield "LSA:PRO beats LSA:CEP", run, beats(run, "lsa_pro", "lsa_cep")
    yield "Wiener:PRO beats Wiener:CEP", run, beats(run, "wiener_pro", "wiener_cep")
    yield "mβ:PRO rivals ETSI, given the true noise", run, rivals_etsi(run)
    yield "… and blind, as ETSI is", "blind/an4", rivals_etsi("blind/an4")
    yield "The autoencoder helps in heard noise", run, beats(run, "autoencoder", "noisy", noises=["factory1"])
    yield (
        "… and not in unheard noise",
        run,
        denied(beats(run, "autoencoder", "noisy", noises=["white", "f16"])),
    )
    yield "The decoder changes the ranking", run, ranking_changes(run)
    yield "Distortion predicts WER", run, distortion_predicts(run)
    run = "breithaupt_martin/statistics"
    yield "LSA raises feature variance above clean speech's", run, variance_above("lsa_no_gmm")
    yield "So does LG", run, variance_above("lg_no_gmm")
    yield "LSA's variance is higher without the GMM prior", run, variance_above("lsa_no_gmm", "lsa_gmm")
    yield "… also with the prior's level kept", run, variance_above("lsa_no_gmm", LEVEL_KEPT)
    run = "breithaupt_martin/table1"
    yield "LSA (GMM) has a higher segmental SNR than the AFE", run, segmental_snr_above("lsa_gmm", "etsi")
    run = "breithaupt_martin/table2"
    afe = counts(run, "noisy", "whole_word_afe")
    lsa, plain = (counts(run, name, "whole_word_mva") for name in ("lsa_gmm", "lsa_no_gmm"))
    yield "Yet the AFE beats it in accuracy", run, fewer(afe, lsa)
    yield "The GMM prior helps LSA's accuracy", run, fewer(lsa, plain)


def claims_table() -> str:
    rows = [
        f"| {claim} | {found.figure} | {found.verdict} | [{run.split('/')[1]}]({run}) |"
        for claim, run, found in claims()
    ]
    return "\n".join(["| Claim | Our figure | Verdict | Run |", "|---|---|---|---|", *rows])


if __name__ == "__main__":
    print(claims_table())
