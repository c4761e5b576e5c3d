"""The names, marks and number formats that every output shares."""

import math
import re
from collections.abc import Iterable, Sequence

from evalkit.results.records import EnhancerInfo

ORACLE = "†"
HEARD = "‡"
HEARD_SPEAKERS = "§"
APPROXIMATE = "≈"
BETTER = "↓"
WORSE = "↑"
ABSENT = "–"
FAILED = "*"
AHEAD, BEHIND, APART = "△", "▽", "≠"

MARKS = {
    ORACLE: "Used the true noise, which no real system has.",
    HEARD: "The enhancer or the recogniser heard the test noise in training.",
    HEARD_SPEAKERS: "The enhancer was trained or tuned on some of these speakers.",
    APPROXIMATE: "Partly an approximation, since the papers do not print all of it.",
}


def number(value: float, decimals: int = 1) -> str:
    if math.isnan(value):
        return ABSENT
    return f"{value:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def signed(value: float, decimals: int = 1) -> str:
    return ("+" if round(value, decimals) > 0 else "") + number(value, decimals)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def span(low: float, high: float, decimals: int = 1) -> str:
    return ABSENT if math.isnan(low) else f"[{number(low, decimals)}, {number(high, decimals)}]"


def p_value(p: float) -> str:
    # Rounded down, so that a significant value is never shown as 0.050.
    return ABSENT if math.isnan(p) else "<0.001" if p < 0.001 else number(math.floor(p * 1000) / 1000, 3)


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def kilohertz(hertz: float) -> str:
    return f"{round(hertz / 1000, 1):g} kHz"


def marks_of(system: EnhancerInfo | None, heard_noise: bool = False) -> str:
    if system is None:
        return HEARD * heard_noise
    return (
        ORACLE * (system.noise_estimate == "oracle")
        + HEARD * heard_noise
        + HEARD_SPEAKERS * bool(system.heard_speakers)
        + APPROXIMATE * system.is_approximate
    )


def mark_notes(labels: Iterable[str]) -> list[str]:
    """The meaning of each mark that these labels carry."""
    text = "".join(labels)
    return [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in text]


def one_line(text: str) -> str:
    """Without the control characters that would break a table's row or steer a terminal."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def shorten(text: str, most: int) -> str:
    """Cut out the middle, since paths and marks differ at the end."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"
