"""The one definition of an error rate."""

import math


def error_rate(errors: int, words: int) -> float:
    """Total errors over total reference words, in percent. NaN without words."""
    return 100 * errors / words if words else math.nan
