"""Named text normalisations. Each is applied to both sides, and none spells out numbers."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import Literal

import regex

from evalkit.errors import unknown_name
from evalkit.measures.writing import caseless_form, plain_form

Normalization = Literal["no_punctuation", "casefold", "verbatim"]
DEFAULT_NORMALIZATION: Normalization = "no_punctuation"

_EDITION = 2
"""Raise it when a text would be scored otherwise, so that runs scored before and after are not joined."""

TAG = regex.compile(
    r"""
      \[ [^\[\]]+ \]                  # [door slams]
    | < [^\s\d<>] [^<>]* (?<!\s) >    # <unk>, </i>; not "a < b"
    | \{ [^\s{}/]+ \}                 # {breath}; not NIST's { a / b }
    | \+\+ \w+ \+\+                   # Sphinx's ++noise++
    | (?<!\S) !sil \b                 # Kaldi's silence
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_MARK = regex.compile(
    r"""
      (?: (?<=[\p{L}\p{M}\p{N}]) ' (?=\p{L})      # it's
        | (?<=\d) [.,:] (?=\d)                    # 3.5
        | [%‰٪&@\#]                               # these read as words
      ) (*SKIP)(*FAIL)
    | [\p{P}~^|♩-♬\p{Emoji_Presentation}] | >>+
    """,
    regex.VERBOSE,
)
_SPACE_BEFORE_PERCENT = regex.compile(r"(?<=\d)\s+(?=%(?!\w))")
_log = logging.getLogger(__name__)


def normalizer(name: str) -> Callable[[str], str]:
    if name not in _NORMALIZERS:
        raise unknown_name("normalization", name, _NORMALIZERS)
    return _NORMALIZERS[name]


def stated_name(name: Normalization) -> str:
    """What results call a normalisation."""
    return name if name == "verbatim" else f"{name} v{_EDITION}"


def without_tags(words: Sequence[str]) -> list[str]:
    """What is left of each word, which may be nothing. A tag may span several."""
    text = "\n".join(map(plain_form, words))
    return TAG.sub(lambda tag: " " + "\n" * tag[0].count("\n"), text).split("\n") if words else []


def warn_of_punctuation(references: Collection[str], hypotheses: Collection[str], name: str) -> None:
    """Whisper writes "Yes." for "yes": with the marks kept, the error rate is plausible and wrong."""
    if name != "no_punctuation" and _is_punctuated(references) != _is_punctuated(hypotheses):
        _log.warning(
            "Only one of references and hypotheses is punctuated, and every mark counts as an error. "
            "The normalization no_punctuation drops them."
        )


def _is_punctuated(texts: Collection[str]) -> bool:
    return sum(text.rstrip().endswith((".", "?", "!", ",")) for text in texts) > len(texts) / 4


def _casefold(text: str) -> str:
    text = caseless_form(text)
    return text if _is_bare(text) else TAG.sub(" ", text)


def _no_punctuation(text: str) -> str:
    text = _casefold(text)
    return text if _is_bare(text) else _SPACE_BEFORE_PERCENT.sub("", _MARK.sub(" ", text))


def _is_bare(text: str) -> bool:
    """Most transcripts have nothing to drop, and this finds it out much sooner."""
    return text.replace(" ", "").isalnum()


_NORMALIZERS: dict[str, Callable[[str], str]] = {
    "no_punctuation": _no_punctuation,
    "casefold": _casefold,
    "verbatim": str,
}
