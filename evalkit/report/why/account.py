"""An explanation in words, which go only as far as its tests do."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from evalkit.errors import abridge
from evalkit.measures.significance import FEWEST_SPEAKERS
from evalkit.report.wording import count, listed, number, signed
from evalkit.results.comparisons import BETTER, WORSE
from evalkit.results.pooling import records
from evalkit.results.why.explanation import KINDS, Explanation
from evalkit.results.why.locating import Where
from evalkit.results.why.pockets import Pocket

SYMPTOM_NAMES = {
    "speech_removed": "speech removed",
    "noise_left": "noise left",
    "artifacts_in_speech": "artifacts added to speech",
    "artifacts_in_pauses": "artifacts added in pauses",
}
_LEAST_DB, _LEAST_RATIO_CHANGE = 0.05, 0.02
_FEW_PERCENT = 20
_OFF_CENTRE = 0.15
_MOST_NAMED_COEFFICIENTS = 4


class Account(NamedTuple):
    """Each is a sentence or more, or empty."""

    errors: str
    spread: str
    where: str
    cause: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def account_of(explanation: Explanation, labels: Mapping[str, str]) -> Account:
    return Account(
        _errors(explanation, labels[explanation.system], labels[explanation.against]),
        _spread(explanation),
        " ".join(_where(explanation)),
        " ".join(_cause(explanation)),
    )


def loses_anywhere(explanation: Explanation) -> bool:
    return _has_loss(explanation) or WORSE in set(explanation.errors.finding)


def _has_loss(explanation: Explanation) -> bool:
    """Over the conditions together: overall, or in some part of the speech."""
    return explanation.finding == WORSE or bool(explanation.where or explanation.fifths)


def coverage(explanation: Explanation) -> str:
    """Empty unless conditions are left out."""
    covered = len(explanation.pairing.pairs)
    return f"in only {covered} of {covered + explanation.omitted} conditions" if explanation.omitted else ""


def _errors(explanation: Explanation, label: str, against: str) -> str:
    total = records(explanation.errors)[-1]
    changes = {kind: getattr(total, kind) - getattr(total, f"against_{kind}") for kind in KINDS}
    added = sum(changes.values())
    scope = f"{against} {coverage(explanation)}".strip()
    amount = f"{abs(added):,} {'more' if added > 0 else 'fewer'} error{'s' * (abs(added) != 1)} than"
    kinds = ", ".join(
        f"{kind} {signed(changes[kind], 0)}" for kind in sorted(KINDS, key=lambda kind: -abs(changes[kind]))
    )
    return f"{label} makes {amount if added else 'as many errors as'} {scope} ({kinds})."


def _spread(explanation: Explanation) -> str:
    better, worse, holding = (number(share, 0) for share in explanation.shares.values())
    shares = f"{better}% of the utterances got better and {worse}% worse."
    if explanation.finding not in (BETTER, WORSE):
        return shares
    subject, errors = ("loss", "added") if explanation.finding == WORSE else ("gain", "removed")
    most = f"four fifths of the errors {errors}"
    most += ", summed over the conditions" if len(explanation.pairing.pairs) > 1 else ""
    if explanation.shares["holding_most"] <= _FEW_PERCENT:
        return f"{shares} The {subject} comes from a few: {holding}% of all utterances hold {most}."
    if subject == "loss" and explanation.where:
        return shares
    return f"{shares} The {subject} is spread widely: it takes {holding}% of all to make up {most}."


def _where(explanation: Explanation) -> Iterator[str]:
    if where := explanation.where:
        yield f"The loss lies with {_part(explanation, where)}: {_amounts(where.pocket)}."
    if pocket := explanation.fifths:
        end, edge = ("ends", "last") if min(pocket.groups) else ("starts", "first")
        unit = explanation.scores[0].ours.unit.capitalize()
        size = "two fifths" if len(pocket.groups) > 1 else "fifth"
        yield (
            f"{unit}s are lost at the {end} of {'those ' if where else ''}utterances: "
            f"{signed(pocket.added, 0)} in the {edge} {size}, "
            f"against {signed(pocket.added_elsewhere, 0)} in the rest."
        )
    *levels, _ = records(explanation.errors)
    if (
        explanation.finding != WORSE
        and (losing := [row.snr for row in levels if row.finding == WORSE])
        and len(levels) > 1
    ):
        places = ["on clean speech" if each == "clean" else f"at {each}" for each in losing]
        yield f"It loses {listed(places)}."


def _part(explanation: Explanation, where: Where) -> str:
    groups = where.pocket.groups
    if where.by == "speaker" and (speakers := explanation.pairing.speakers):
        return f"speaker{'s' * (len(groups) > 1)} {abridge([speakers.names[each] for each in groups], 3)}"
    lengths = explanation.locator.length_range(groups)
    return f"the {'longest' if min(groups) else 'shortest'} utterances ({lengths})"


def _amounts(pocket: Pocket) -> str:
    return (
        f"{count(pocket.added, 'more error')} in {number(100 * pocket.word_share, 0)}% of the text, "
        f"against {signed(pocket.added_elsewhere, 0)} in the rest"
    )


def _cause(explanation: Explanation) -> Iterator[str]:
    rows = {(row.part, row.symptom): row for row in records(explanation.causes)}
    overall = [row for (part, _), row in rows.items() if part == "all"]
    rises, falls = _clear(overall, 1), _clear(overall, -1)
    if not rows:
        yield "The cause is not known, since this run did not measure both outputs against clean speech."
    elif explanation.where:
        elsewhere = {name: row.change for (part, name), row in rows.items() if part == "rest"}
        own = _clear([row for (part, _), row in rows.items() if part == "loss"], 1, elsewhere)
        yield from _likely(explanation, own, " there") if own else _likely(explanation, rises)
    elif _has_loss(explanation):
        yield from _likely(explanation, rises)
    elif explanation.finding == BETTER:
        price = f", despite more {listed(list(map(_sized, rises)))}" if rises else ""
        yield (
            f"The gain goes with less {listed(list(map(_sized, falls)))}{price}."
            if falls
            else "No measured change of the audio explains the gain."
        )
    else:
        changes = [
            f"{word} {listed(list(map(_sized, own)))}"
            for word, own in (("less", falls), ("more", rises))
            if own
        ]
        measured = f" The audio has {', and '.join(changes)}." if changes else ""
        subject = "The average difference" if loses_anywhere(explanation) else "The difference"
        yield f"{subject} may be chance, so no cause is named.{measured}"
    if explanation.finding in (BETTER, WORSE):
        yield from _coefficients(explanation, 1 if explanation.finding == WORSE else -1)
    is_claimed = explanation.finding == BETTER or loses_anywhere(explanation)
    if is_claimed and (speakers := explanation.pairing.speaker_count) < FEWEST_SPEAKERS:
        yield f"With {count(speakers, 'speaker')}, this is tested over utterances and says nothing of others."


def _clear(rows: list[Any], sign: int, elsewhere: Mapping[str, float] = {}) -> list[Any]:
    """The significant changes in this direction, largest first, down to half of that."""
    sizes = {
        row.symptom: sign * row.change - max(0, elsewhere.get(row.symptom, 0))
        for row in rows
        if sign * row.change_low > 0 and sign * row.change_high > 0
    }
    least = max(_LEAST_DB, max(sizes.values(), default=0) / 2)
    return sorted(
        (row for row in rows if sizes.get(row.symptom, 0) >= least), key=lambda row: -sizes[row.symptom]
    )


def _sized(row: Any, place: str = "") -> str:
    return f"{SYMPTOM_NAMES[row.symptom]} ({signed(row.change, 2)} dB{place})"


def _likely(explanation: Explanation, rises: list[Any], place: str = "") -> Iterator[str]:
    if not rises:
        yield "No measured change of the audio explains the loss."
        return
    where, middle = explanation.rise_of(rises[0].symptom)
    first, *others = (_sized(row, place) for row in rises)
    parts = [f"at the {'ends' if middle > 0.5 else 'starts'} of utterances"] * (
        abs(middle - 0.5) >= _OFF_CENTRE
    )
    if where and not (
        explanation.where
        and (where.by, where.pocket.groups) == (explanation.where.by, explanation.where.pocket.groups)
    ):
        parts.append(f"{'for' if where.by == 'speaker' else 'in'} {_part(explanation, where)}")
    located = f", mostly {' and '.join(parts)}" if parts else ""
    yield f"Likely cause: {'; then '.join([first + located, *others])}."


def _coefficients(explanation: Explanation, sign: int) -> Iterator[str]:
    changes = {row.coefficient: sign * row.change for row in records(explanation.coefficients)}
    if (largest := max(changes.values(), default=0)) >= _LEAST_RATIO_CHANGE:
        moved = [name for name, change in changes.items() if change >= 0.75 * largest]
        direction = "away from" if sign > 0 else "towards"
        if len(moved) <= _MOST_NAMED_COEFFICIENTS:
            yield f"Of the cepstral coefficients, {listed(moved)} moved most {direction} the clean speech's."
        else:
            yield f"Many cepstral coefficients moved alike, {direction} the clean speech's."
