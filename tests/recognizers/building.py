from evalkit.config.compose import compose
from evalkit.config.inputs import open_corpus
from evalkit.recognizers.resolve import resolve_recognizer
from evalkit.training.store import ModelStore
from tests.kaldi_bridge.experiment.toy_recipe import RATE, sing

SAMPLES, TEXTS, STARTS = sing("new singer", 6, 100)


def recognizer_of(spec, **settings):
    """One that needs no training, as a run on the demo with these settings would have it."""
    config = compose(settings)
    store = ModelStore(config, open_corpus(config), None)
    recognizer = resolve_recognizer(spec, store)
    if recognizer.info.decoder == "fast":
        recognizer.prepare(store)
    return recognizer


def opened(directory, rate=RATE, cache=None, **settings):
    """A Kaldi model of the user's."""
    return recognizer_of({"name": "kaldi", "directory": str(directory), **settings}, rate=rate, cache=cache)
