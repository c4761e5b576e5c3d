"""The language model of a corpus for which nobody has chosen one."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from evalkit.corpora.language import read_lexicon
from evalkit.corpora.librispeech import own_language_model
from evalkit.corpora.records import Lexicon, TrainingSet
from evalkit.downloads.open_sets import fetch_librispeech_language
from evalkit.locations import child

log = logging.getLogger(__name__)

_FEWEST_WORDS = 200
"""Digits, letters and commands have fewer different words."""
_MOST_UNSEEN_SHARE = 0.02


def is_open_speech(data: TrainingSet) -> bool:
    """Whether new speech would often have words that the transcripts lack, by Good and Turing's estimate."""
    counts = Counter(word for each in data.utterances for word in each.text.lower().split())
    once = sum(count == 1 for count in counts.values())
    return len(counts) > _FEWEST_WORDS and once > _MOST_UNSEEN_SHARE * counts.total()


def with_usual_language(data: TrainingSet, data_folder: Path | None, cache: Path) -> TrainingSet:
    """Open speech gets LibriSpeech's trigram, unless a lexicon of the user's own sets its vocabulary.

    `usual_lm` is left set only where open speech has to do with its transcripts.
    """
    if data.usual_lm != "librispeech":
        if not (data.usual_lm and is_open_speech(data)):
            return replace(data, usual_lm=None)
        if data.lexicon:
            log.warning(
                "The language model is of the training transcripts alone. Give a better as corpus.lm."
            )
            return data
        log.info("The transcripts are too few for a language model, so a general one is used.")
        folder = data_folder and child(data_folder, "librispeech")
        if own := folder and own_language_model(folder):
            return replace(data, arpa=own, lm_text=None, usual_lm=None)
    data = replace(data, arpa=fetch_librispeech_language("lm", cache), lm_text=None, usual_lm=None)
    if data.lexicon:
        return data
    lexicon = _without_stress(read_lexicon(fetch_librispeech_language("lexicon", cache)))
    return replace(data, lexicon=lexicon, maps_unknown_words=True)


def _without_stress(lexicon: Lexicon) -> Lexicon:
    """Three phones for each vowel would split a few hours of speech too finely."""
    return {
        word: list(dict.fromkeys(tuple(phone.rstrip("012") for phone in way) for way in ways))
        for word, ways in lexicon.items()
    }
