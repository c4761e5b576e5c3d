"""The columns of the tables that users get, as CSV files and as DataFrames."""

import pandas as pd

from evalkit.measures.sums import COEFFICIENTS
from evalkit.mixing.conditions import AXES

RATIOS = [f"cdr_c{index + 1}" for index in range(COEFFICIENTS)]
STATE = ["state", "coefficient", "frames", "clean_mean", "clean_deviation", "mean", "deviation"]
COUNTS = ["words", "substitutions", "deletions", "insertions"]

_FIRST = "corpus noise snr_db enhancer"
_AXES = f"test_set {' '.join(AXES)} draw noise_estimate"
_LAST = "synthetic premixed system utterances rescaled length_adjusted"
_TEST = "ci_low ci_high difference difference_low difference_high p p_adjusted finding tested_over"
_TABLES = {
    "wer": f"""{_FIRST} recognizer {" ".join(COUNTS)} wer ci_low ci_high {_AXES} heard_noise
        missing_hypotheses scoring {_LAST} speakers metric word_accuracy oov_percent decoder""",
    "distortion": f"{_FIRST} cdr {_AXES} heard_noise {_LAST} frames {' '.join(RATIOS)} failed",
    "measures": f"{_FIRST} measure mean undefined {_AXES} heard_noise {_LAST} failed infinite {_TEST}",
    "summary": f"""corpus test_set by group enhancer measure recognizer value {_TEST} speakers utterances
        system noise_estimate scoring synthetic""",
    "comparisons": f"""{_FIRST} recognizer scope baseline wer ci_low ci_high baseline_wer
        reduction reduction_low reduction_high p p_adjusted correction finding test_set {" ".join(AXES)}
        noise_estimate heard_noise scoring synthetic system cells speakers words decoder""",
    "prediction": """corpus recognizer measure spearman_overall spearman_within pairs_agreeing_percent
        cells undefined_cells conditions scoring synthetic decoder""",
    "failures": f"{_FIRST} message {_AXES} synthetic system measure",
    "states": f"{_FIRST} {' '.join(STATE)} {_AXES} synthetic system",
    "utterances": f"""{_FIRST} recognizer utterance speaker {" ".join(COUNTS)} missing reference hypothesis
        {_AXES} heard_noise scoring synthetic system decoder""",
}
_MARKED = ("wer", "distortion", "measures", "summary", "comparisons")
PUBLIC_COLUMNS = {
    name: columns.split() + ["heard_speakers", "approximate"] * (name in _MARKED)
    for name, columns in _TABLES.items()
}
"""By the name of the CSV file."""


def public(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.reindex(columns=PUBLIC_COLUMNS[name]).reset_index(drop=True)
