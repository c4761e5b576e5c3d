"""Tell LibriSpeech's training speech by its ids, in whatever layout it comes."""

import re

_ID = re.compile(r"(?<!\d)(\d{2,4})-\d{1,6}-\d{4}(?!\d)")
_HELD_OUT = """
    61 84 116 121 174 237 251 260 367 422 533 652 672 700 777 908 1089 1188 1221 1255 1272 1284 1320 1462
    1580 1585 1630 1650 1651 1673 1686 1688 1701 1919 1988 1993 1995 1998 2033 2035 2078 2086 2094 2277
    2300 2412 2414 2428 2506 2609 2803 2830 2902 2961 3000 3005 3080 3081 3170 3331 3528 3536 3538 3570
    3575 3576 3660 3663 3729 3752 3764 3853 3915 3997 4077 4153 4198 4294 4323 4350 4446 4507 4515 4570
    4572 4831 4852 4970 4992 5105 5142 5338 5442 5484 5536 5543 5639 5683 5694 5764 5849 5895 6070 6123
    6128 6241 6267 6295 6313 6319 6345 6432 6455 6467 6599 6829 6841 6930 6938 7018 7021 7105 7127 7176
    7601 7641 7697 7729 7850 7902 7975 7976 8131 8173 8188 8224 8230 8254 8280 8288 8297 8455 8461 8463
    8555 8842
"""
"""The speakers of dev-clean, dev-other, test-clean and test-other, from the corpus's SPEAKERS.TXT."""
_HELD_OUT_SPEAKERS = frozenset(_HELD_OUT.split())


def is_training_speech(utterance_id: str) -> bool:
    """Whether it has the form SPEAKER-CHAPTER-NUMBER, with a speaker who is in no held-out part."""
    return (match := _ID.search(utterance_id)) is not None and match[1] not in _HELD_OUT_SPEAKERS
