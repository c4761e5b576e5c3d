"""Test the papers' claims on the committed counts, and print the table of README.md.

python -m results.claims
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalkit.measures.significance import ALPHA, holm
from evalkit.report.wording import p_value
from results import evidence
from results.evidence import Finding, fewer, published, tallies

IT3 = "{name:lsa_pro,iterations:3}"
LEVEL_KEPT = "{name:lsa_gmm,prior:gmm_level}"
GAINS = {"wiener": "Wiener", "lsa": "LSA", "mbeta": "mβ"}


class Claim(NamedTuple):
    text: str
    run: str
    found: Finding
    is_directed: bool = True
    """False if it says that two systems are close, which no test can show without a margin."""


def beats(text: str, run: str, winner: str, loser: str, where: str = "noisy") -> Claim:
    return Claim(text, run, fewer(tallies(run, winner, where=where), tallies(run, loser, where=where)))


def table2_claims(run: str) -> Iterator[Claim]:
    paper = published("you_ma/table2").mean(axis=1)
    for text, *pair in (
        ("P1 beats GMEM≈", "lsa_p1", "lsa_gmem"),
        ("P2 helps P1", "lsa_p1_p2", "lsa_p1"),
        ("P2 helps GMEM≈", "lsa_gmem_p2", "lsa_gmem"),
        ("P3 helps P1+P2", "lsa_pro", "lsa_p1_p2"),
        ("P3 helps GMEM+P2≈", "lsa_gmem_p2_p3", "lsa_gmem_p2"),
        ("IT = 1 beats IT = 3", "lsa_pro", IT3),
    ):
        yield Claim(text, run, fewer(tallies(run, pair[0]), tallies(run, pair[1]), paper[pair].tolist()))


def distortion_claims(run: str) -> Iterator[Claim]:
    for text, winner, loser in (
        ("Figure 3: P1 distorts less than plain LSA", "lsa_p1", "lsa"),
        ("Figure 5: P2 lowers P1's distortion", "lsa_p1_p2", "lsa_p1"),
        ("Figure 7: P3 lowers it further", "lsa_pro", "lsa_p1_p2"),
    ):
        for each, measure in ((text, "cdr"), ("… with the variance left as it is", "cdr_cmn")):
            yield Claim(each, run, evidence.less_distortion(run, winner, loser, measure))


def figure_claims(run: str) -> Iterator[Claim]:
    for name, label in GAINS.items():
        yield beats(f"PRO beats plain {label}{'≈' * (name == 'mbeta')}", run, f"{name}_pro", name)
    for suffix, label in (("", ""), ("_pro", ":PRO")):
        yield beats(f"mβ{label}≈ beats LSA{label}", run, f"mbeta{suffix}", f"lsa{suffix}")
        yield beats(f"LSA{label} beats Wiener{label}", run, f"lsa{suffix}", f"wiener{suffix}")
    for name in ("lsa", "wiener"):
        yield beats(f"{GAINS[name]}:PRO beats {GAINS[name]}:CEP", run, f"{name}_pro", f"{name}_cep")
    yield beats("The autoencoder helps in heard noise", run, "autoencoder", "noisy", "noise == 'factory1'")
    unheard = beats("… and not in unheard noise", run, "autoencoder", "noisy", "noise != 'factory1'")
    yield unheard._replace(found=unheard.found.denied())
    yield Claim("The decoder changes the ranking", run, evidence.ranking_changes(run))
    yield Claim("Distortion predicts WER", run, evidence.distortion_predicts(run))


def rivals_etsi(text: str, run: str) -> Claim:
    ours, etsi = (tallies(run, name, "smbr", "snr_db in [0, 10]") for name in ("mbeta_pro", "etsi"))
    return Claim(text, run, fewer(ours, etsi), is_directed=False)


def digit_claims() -> Iterator[Claim]:
    run = "breithaupt_martin/statistics"
    for text, *pair in (
        ("LSA raises feature variance above clean speech's", "lsa_no_gmm"),
        ("So does LG", "lg_no_gmm"),
        ("LSA's variance is above the AFE's", "lsa_no_gmm", "etsi"),
        ("… also with the GMM prior", "lsa_gmm", "etsi"),
        ("LSA's variance is higher without the GMM prior", "lsa_no_gmm", "lsa_gmm"),
        ("… also with the prior's level kept", "lsa_no_gmm", LEVEL_KEPT),
    ):
        yield Claim(text, run, evidence.variance_above(run, *pair))
    run, gains = "breithaupt_martin/table1", published("breithaupt_martin/table1").filter(like="gain")
    more = float(gains.loc["LSA (GMM)"].mean() - gains.loc["AFE"].mean())
    found = evidence.segmental_snr_above(run, "lsa_gmm", "etsi", more)
    yield Claim("LSA (GMM) has a higher segmental SNR than the AFE", run, found)
    run, errors = "breithaupt_martin/table2", 100 - published("breithaupt_martin/table2").mean(axis=1)
    afe = tallies(run, "noisy", "whole_word_afe")
    lsa, level, plain = (
        tallies(run, each, "whole_word_mva") for each in ("lsa_gmm", LEVEL_KEPT, "lsa_no_gmm")
    )
    yield Claim(
        "Yet the AFE beats it in accuracy", run, fewer(afe, lsa, errors[["AFE", "LSA (GMM)"]].tolist())
    )
    prior = errors[["LSA (GMM)", "LSA (no GMM)"]].tolist()
    yield Claim("The GMM prior helps LSA's accuracy", run, fewer(lsa, plain, prior))
    yield Claim("… also with the prior's level kept", run, fewer(level, plain, prior))


def claims() -> Iterator[Claim]:
    yield from table2_claims("you_ma/table2_cv")
    for other in (0.98, 0.5):
        winner, loser = (f"{{name:lsa,alpha:{alpha}}}" for alpha in (0.8, other))
        yield beats(f"The best α is in 0.7–0.9: 0.8 beats {other}", "you_ma/alpha", winner, loser)
    yield from distortion_claims("you_ma/distortion")
    yield from figure_claims("you_ma/wer")
    yield rivals_etsi("mβ:PRO≈ rivals ETSI, given the true noise", "you_ma/wer")
    yield rivals_etsi("… and blind, as ETSI is", "blind/an4")
    yield from digit_claims()


def noises_disagree(found: Finding) -> bool:
    """Whether one noise shows an effect, before correction, and another points the other way."""
    each = found.by_noise.values()
    return any(one.p < ALPHA and one.effect * other.effect < 0 for one in each for other in each)


def verdict(claim: Claim, found: Finding, p: float) -> str:
    if not claim.is_directed:
        return (
            "no difference shown" if not p < ALPHA else "fewer errors" if found.effect > 0 else "more errors"
        )
    word = "undecided" if not p < ALPHA else "holds" if found.effect > 0 else "**fails**"
    return f"{word} on average" if p < ALPHA and noises_disagree(found) else word


def rows(listed: Sequence[Claim]) -> Iterator[list[str]]:
    """The claims are one family for Holm's correction. All their noises, shown or not, are another."""
    overall = holm([each.found.p for each in listed])
    by_noise = iter(holm([part.p for each in listed for part in each.found.by_noise.values()]))
    for claim, p in zip(listed, overall, strict=True):
        found, link = claim.found, f"[{claim.run.split('/')[1]}]({claim.run})"
        yield [claim.text, found.figure, found.paper, p_value(p), verdict(claim, found, p), link]
        for (noise, part), own in zip(found.by_noise.items(), by_noise, strict=False):
            if noises_disagree(found):
                yield [f"&emsp;in {noise}", part.figure, "", p_value(own), verdict(claim, part, own), ""]


def claims_table() -> str:
    header = ["Claim", "Our figure", "The paper's, and our interval", "p", "Verdict", "Run"]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows([*claims()])))


if __name__ == "__main__":
    print(claims_table())
