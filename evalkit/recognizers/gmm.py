"""The speaker-adaptive GMM, on whose fMLLR features and graph the networks build."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evalkit.config.models import Decoding
from evalkit.features.front_ends import FrontEnd
from evalkit.recognizers.decoders import name_decoder, wants_fast
from evalkit.recognizers.kaldi import FMLLR, KaldiRecognizer, aligned_of
from evalkit.recognizers.protocol import Aligned, Speech
from evalkit.results.records import RecognizerInfo
from evalkit.samples import Features
from evalkit.schema import parse
from evalkit.storage.digests import digest
from evalkit.training.estimates import Needed, gmm_estimate
from evalkit.training.graphs import check_language_models, graph, needed_for_decoding, rescorer
from evalkit.training.store import ModelStore, fingerprint
from kaldi_bridge.alignment import align
from kaldi_bridge.decoder import Prepared
from kaldi_bridge.decoding import TrainedDecoder
from kaldi_bridge.gmm_training import train_gmm
from kaldi_bridge.models import DnnModel, GmmModel

_FRONT_END = FrontEnd("kaldi")


class GmmRecognizer(KaldiRecognizer):
    """A subclass decodes with another model by overriding `acoustic_model`."""

    features = FMLLR
    aligns = True
    preset = "gmm"
    """The entry of `models.decode` with its usual settings."""
    decoder: TrainedDecoder

    def __init__(self, info: RecognizerInfo, settings: dict[str, Any], store: ModelStore) -> None:
        self.training = store.training(settings.pop("training", {}))
        self.fast = wants_fast(settings, store)
        self.search = parse(Decoding, vars(getattr(store.models.decode, self.preset)) | settings)
        self.info, self.rate, self.kaldi = store.describe(info, self.training), store.rate, store.kaldi
        oov = store.oov_percent(store.language.vocabulary)
        parameters = vars(self.search) | {"language_model": check_language_models(store)}
        self.update_info(front_end="Kaldi MFCC, LDA+MLLT, fMLLR", parameters=parameters, oov_percent=oov)
        if store.language_data.usual_lm:
            self.update_info(label=f"{self.info.label} (language model from the transcripts)")
        name_decoder(self, self.fast)

    def needs(self, store: ModelStore) -> Iterator[Needed]:
        gmm = functools.partial(self._gmm, store)
        yield from store.speech(self.training).needs(store)
        yield Needed(self.training, gmm, gmm_estimate(store.models.gmm, store.workload))
        penalties = (each.insertion_penalty for each in (store.models.decode.gmm, self.search))
        yield from needed_for_decoding(store, self.training, gmm, penalties, self.fast)

    def prepare(self, store: ModelStore) -> None:
        gmm, adaptation = self._gmm(store), store.models.adapt
        first, last = (
            graph(store, gmm, each.insertion_penalty, self.fast)
            for each in (store.models.decode.gmm, self.search)
        )
        model, larger = self.acoustic_model(gmm, store), rescorer(store, gmm)
        self.decoder = TrainedDecoder(self.kaldi, gmm, first, adaptation, model, last, self.search, larger)
        models = fingerprint(gmm.folder), fingerprint(first.folder)
        self.features_key = digest(self.kaldi.identity, _FRONT_END, models, adaptation, *["fast"] * self.fast)
        own = fingerprint(model.folder), fingerprint(last.folder), self.search
        self.update_info(fingerprint=digest(self.features_key, *own, larger and fingerprint(larger.folder)))

    def acoustic_model(self, gmm: GmmModel, store: ModelStore) -> GmmModel | DnnModel:
        return gmm

    def inputs(self, speech: Speech) -> dict[str, Features]:
        return {name: _FRONT_END(samples, self.rate, name) for name, samples in speech.at(self.rate)}

    def prepared(self, speech: Speech) -> Prepared:
        return super().prepared(speech).only(speech.samples)

    def align(self, speech: Speech, texts: Mapping[str, str], store: ModelStore) -> dict[str, Aligned]:
        words = {name: store.language.spell(text) for name, text in texts.items()}
        found = align(
            self.kaldi,
            self.decoder.gmm,
            self.inputs(speech),
            speech.speakers,
            words,
            speech.scratch,
            map_unknown_words=store.language.maps_unknown_words,
        )
        return {name: aligned_of(each) for name, each in found.items()}

    def _gmm(self, store: ModelStore) -> GmmModel:
        speech, language = store.prepared_speech(self.training), store.language
        lang = dataclasses.replace(store.models.gmm.lang, map_unknown_words=language.maps_unknown_words)
        settings = dataclasses.replace(store.models.gmm, lang=lang)

        def train(folder: Path) -> None:
            features = store.features(speech, _FRONT_END, language.spell)
            train_gmm(
                self.kaldi, folder, features, language.lexicon, settings, jobs=store.jobs, mapper=store.mapper
            )

        inputs = self.kaldi.identity, speech.key, self.rate, _FRONT_END, language.lexicon, settings
        # Recognisers share it, and the digest of a large lexicon is slow.
        return store.once(("gmm", repr(self.training)), lambda: GmmModel(store.built("gmm", inputs, train)))


KIND = GmmRecognizer
