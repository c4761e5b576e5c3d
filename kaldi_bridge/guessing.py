"""Pronunciations of English words that a lexicon lacks, from eSpeak NG's letter-to-sound rules."""

import re
from collections.abc import Iterable, Mapping, Sequence

_ARPABET = {
    "ɑ": "AA", "æ": "AE", "ʌ": "AH", "ə": "AH", "ɐ": "AH", "ɔ": "AO", "o": "AO", "aʊ": "AW", "aɪ": "AY",
    "ɛ": "EH", "ɚ": "ER", "ɜ": "ER", "eɪ": "EY", "ɪ": "IH", "ᵻ": "IH", "i": "IY", "oʊ": "OW", "ɔɪ": "OY",
    "ʊ": "UH", "u": "UW", "b": "B", "tʃ": "CH", "d": "D", "ð": "DH", "f": "F", "ɡ": "G", "h": "HH",
    "dʒ": "JH", "k": "K", "x": "K", "l": "L", "ɬ": "L", "m": "M", "n": "N", "n̩": "AH N", "ŋ": "NG",
    "p": "P", "ɹ": "R", "r": "R", "s": "S", "ʃ": "SH", "t": "T", "ɾ": "T", "ʔ": "T", "θ": "TH", "v": "V",
    "w": "W", "j": "Y", "z": "Z", "ʒ": "ZH",
}  # fmt: skip
_SOUND = re.compile(f"([ˈˌ]?)({'|'.join(sorted(_ARPABET, key=len, reverse=True))})")
_STRESS = {"ˈ": "1", "ˌ": "2", "": "0"}
_SPELLED = re.compile(r"[a-z]+(['’-][a-z]+)*['’]?", re.IGNORECASE)
"""eSpeak would read digits and signs aloud, and a fragment as a whole word."""
_SAMPLE = 300
_LEAST_AGREEMENT = 0.2
"""With CMUdict, three fifths of the guesses are right in every phone."""


def guess_pronunciations(
    words: Iterable[str], lexicon: Mapping[str, Sequence[Sequence[str]]] | None = None
) -> dict[str, list[tuple[str, ...]]]:
    """For those of `words` that can be said in the lexicon's phones, or without one in stressless ARPAbet.

    The lexicon must be English, in ARPAbet of either letter case, with or without stress digits. That is
    found by guessing some of its own words. For any other, the result is empty.
    """
    if not (wanted := sorted(filter(_SPELLED.fullmatch, set(words)))):
        return {}
    if lexicon is None:
        every = {phone: phone for sound in _ARPABET.values() for phone in sound.split()}
        ways = (_in_phones(ipa, every) for ipa in _in_ipa(wanted))
        return {word: [way] for word, way in zip(wanted, ways, strict=True) if way}
    known = sorted(filter(_SPELLED.fullmatch, lexicon))
    phones = {phone.upper(): phone for ways in lexicon.values() for way in ways for phone in way}
    sample = known[:: 1 + len(known) // _SAMPLE]
    said = dict(zip([*sample, *wanted], _in_ipa([*sample, *wanted]), strict=True))
    guesses = {word: way for word, ipa in said.items() if (way := _in_phones(ipa, phones))}
    right = sum(_unstressed(guesses.get(word, ())) in map(_unstressed, lexicon[word]) for word in sample)
    if not sample or right < _LEAST_AGREEMENT * len(sample):
        return {}
    return {word: [guesses[word]] for word in wanted if word in guesses}


def _in_ipa(words: Sequence[str]) -> list[str]:
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper
    from phonemizer.separator import Separator

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    try:
        backend = EspeakBackend("en-us", with_stress=True, language_switch="remove-flags")
        # It would spell out a word in capitals.
        return backend.phonemize([word.lower() for word in words], Separator(phone=" ", word="  "))
    finally:
        EspeakWrapper.set_library(None)
        EspeakWrapper.set_data_path(None)


def _in_phones(ipa: str, phones: Mapping[str, str]) -> tuple[str, ...] | None:
    """`phones` has the lexicon's spelling of each. None if it lacks one that is needed."""
    way = []
    for stress, sound in _SOUND.findall(ipa):
        for bare in _ARPABET[sound].split():
            choices = [bare + digit for digit in (_STRESS[stress], "", "1", "0") if bare + digit in phones]
            if not choices:
                return None
            way.append(phones[choices[0]])
    # eSpeak ends a vowel in r and starts the next syllable with another.
    doubled = {n for n in range(1, len(way)) if _unstressed(way[n - 1 : n + 1]) in (("ER", "R"), ("R", "R"))}
    return tuple(phone for n, phone in enumerate(way) if n not in doubled)


def _unstressed(way: Sequence[str]) -> tuple[str, ...]:
    return tuple(phone.upper().rstrip("012") for phone in way)
