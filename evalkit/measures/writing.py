"""One form for text that differs only in how it was typed, in any script."""

import re
import unicodedata

import regex

# Before joiners are dropped: older fonts and keyboards make these letters of several characters.
_SPELLED_OUT = {
    **{f"{base}\u0d4d\u200d": chillu for base, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},
    "ত\u09cd\u200d": "ৎ",
    "\u0e4d\u0e32": "\u0e33",
    "\u0ecd\u0eb2": "\u0eb3",
    "\u0e40\u0e40": "\u0e41",
}
_SEQUENCE = re.compile("|".join(_SPELLED_OUT))
_TERMINAL_COLOUR = r"\x1b\[[\d;]*m"
_INVISIBLE = regex.compile(
    _TERMINAL_COLOUR + r"|[\p{Default_Ignorable_Code_Point}\N{ARABIC TATWEEL}]|(?!\s)\p{Cc}"
)
# NFKC would make 10² into 102, 1½ into 11⁄2, ´ into a space and a mark, and one Thai or Lao vowel into two.
_COMPATIBLE = regex.compile(r"[^\p{dt=super}\p{dt=sub}\p{dt=fraction}\p{Sk}\u0e33\u0eb3]+")
_DASH = regex.compile(r"[\p{Pd}\N{MINUS SIGN}]")
_DIGIT = re.compile(r"(?![0-9])\d")
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("`´‘’‛′ʹʻʼ׳｀", "'") | dict.fromkeys("“”„‟״", '"') | dict(zip("şŞţŢ", "șȘțȚ", strict=True))
)
# Line_Break=SA is Thai, Lao, Khmer, Myanmar and their kin.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Line_Break=SA}ー〆"
_UNSPACED_LETTER = regex.compile(f"[{_UNSPACED}]")
_WORD = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^\s{_UNSPACED}]+")
_NEEDLESS_SPACE = regex.compile(rf"(?<=[{_UNSPACED}]\p{{M}}*) | (?=[{_UNSPACED}])")


def plain_form(text: str) -> str:
    """Without invisible characters or variant forms. Case stays, and so do accents and vowel signs."""
    if text.isascii() and text.isprintable():
        return text.replace("`", "'")
    text = _INVISIBLE.sub("", _SEQUENCE.sub(lambda match: _SPELLED_OUT[match[0]], text))
    text = _COMPATIBLE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), _composed(text))
    text = _DIGIT.sub(lambda match: str(unicodedata.decimal(match[0])), text)
    return _DASH.sub("-", text).translate(_PLAIN_MARKS)


def caseless_form(text: str) -> str:
    """`plain_form` with Unicode's case folding, by which STRASSE is Straße."""
    text = plain_form(text)
    if text.isascii():
        return text.lower()
    # Folding leaves Turkish İ with a second dot.
    return _composed(unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i"))


def has_unspaced_script(text: str) -> bool:
    """Whether it has letters of a script that is written without spaces, such as Chinese or Thai."""
    return not text.isascii() and _UNSPACED_LETTER.search(text) is not None


def split_words(text: str) -> list[str]:
    """Split at whitespace. In an unspaced script, each letter with its marks stands for a word."""
    return _WORD.findall(text) if has_unspaced_script(text) else text.split()


def split_characters(text: str) -> list[str]:
    """With one space between words, but none beside a letter of an unspaced script."""
    text = " ".join(text.split())
    return list(_NEEDLESS_SPACE.sub("", text) if has_unspaced_script(text) else text)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
