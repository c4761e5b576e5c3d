"""The names, marks and number formats that every output shares."""

import math
import re

from evalkit.report.outcomes import Place
from evalkit.results.records import CLEAN, Condition

ORACLE = "†"
HEARD = "‡"
BETTER = "↓"
WORSE = "↑"
ABSENT = "–"
FAILED = "*"

MARKS = {
    ORACLE: "Used the true noise, which no real system has.",
    HEARD: "The enhancer or the recogniser heard the test noise in training.",
}


def number(value: float, decimals: int = 1) -> str:
    if math.isnan(value):
        return ABSENT
    return f"{value:z,.{decimals}f}".replace("-", "−").replace("inf", "∞")


def span(low: float, high: float, decimals: int = 1) -> str:
    return ABSENT if math.isnan(low) else f"[{number(low, decimals)}, {number(high, decimals)}]"


def p_value(p: float) -> str:
    # Rounded down, so that a significant value is never shown as 0.050.
    return ABSENT if math.isnan(p) else "<0.001" if p < 0.001 else number(math.floor(p * 1000) / 1000, 3)


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def decibels(snr_db: float) -> str:
    return f"{snr_db:zg} dB".replace("-", "−")


def kilohertz(hertz: float) -> str:
    return f"{round(hertz / 1000, 1):g} kHz"


def level_name(condition: Condition) -> str:
    if condition.snr_db is not None:
        return decibels(condition.snr_db)
    return CLEAN if condition.noise == CLEAN else "no SNR"


def setting_name(condition: Condition) -> str:
    """The noise, with any room and channel."""
    path = [("room", condition.room), ("channel", condition.channel)]
    return ", ".join([condition.noise, *(f"{kind} {name}" for kind, name in path if name != "none")])


def condition_name(condition: Condition, at: str = " at ") -> str:
    level = "" if condition.snr_db is None else at + decibels(condition.snr_db)
    return setting_name(condition) + level + (f", draw {condition.draw}" if condition.draw else "")


def place_name(place: Place) -> str:
    return f"{condition_name(place.condition)} (test set {place.test_set})"


def metric_name(scoring: str) -> str:
    return "CER" if re.search(r"\b(cer|characters?)\b", scoring, re.IGNORECASE) else "WER"


def one_line(text: str) -> str:
    """Without the control characters that would break a table's row or steer a terminal."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def shorten(text: str, most: int) -> str:
    """Cut out the middle, since paths and marks differ at the end."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"
