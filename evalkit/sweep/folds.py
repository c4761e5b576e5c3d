"""Cross-validation: every speaker is heard by the systems of the fold that left that speaker out."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.config.settings import Config
from evalkit.corpora.records import Corpus
from evalkit.results.records import RecognizerInfo
from evalkit.storage.digests import digest
from evalkit.sweep.rows import Row
from evalkit.sweep.systems import PlannedSystems, Systems, plan_systems
from kaldi_bridge.parallel import Mapper


@dataclass(frozen=True)
class FoldedSystems(PlannedSystems):
    """Its other fields are the first fold's."""

    folds: Sequence[PlannedSystems]

    def are_trained(self) -> bool:
        return all(fold.are_trained() for fold in self.folds)

    def build(self, mapper: Mapper | None = None) -> Systems:
        built = [fold.build(mapper) for fold in self.folds]
        corpora = [fold.workshop.corpus for fold in self.folds]
        speakers = [{u.speaker for each in corpus.test_sets for u in each.utterances} for corpus in corpora]
        contenders = [
            dataclasses.replace(row[0], folds=list(zip(speakers, row, strict=True)))
            for row in zip(*(each.contenders for each in built), strict=True)
        ]
        return Systems(
            contenders,
            [_joined(infos, corpora) for infos in zip(*(each.recognizers for each in built), strict=True)],
            built[0].versions,
            {folder: kind for each in built for folder, kind in each.models.items()},
            {key: states for each in built for key, states in each.states.items()},
        )


def plan_folds(config: Config, corpus: Corpus, rows: Sequence[Row]) -> PlannedSystems:
    """The run's systems: one set, or one for each fold that has test speech."""
    if not corpus.folds:
        return plan_systems(config, corpus, rows)
    folds = []
    for speakers, load_training in corpus.folds:
        test_sets = [
            dataclasses.replace(each, utterances=[u for u in each.utterances if u.speaker in speakers])
            for each in corpus.test_sets
        ]
        if any(each.utterances for each in test_sets):
            own = dataclasses.replace(corpus, test_sets=test_sets, load_training=load_training, folds=())
            folds.append(plan_systems(config, own, rows))
    return FoldedSystems(**vars(folds[0]), folds=folds)


def _joined(infos: Sequence[RecognizerInfo], corpora: Sequence[Corpus]) -> RecognizerInfo:
    words = [
        {each.name: sum(len(u.text.split()) for u in each.utterances) for each in corpus.test_sets}
        for corpus in corpora
    ]
    oov = {
        name: sum(info.oov_percent[name] * counts[name] for info, counts in zip(infos, words, strict=True))
        / max(1, sum(counts[name] for counts in words))
        for name in infos[0].oov_percent
    }
    return dataclasses.replace(
        infos[0], fingerprint=digest([info.fingerprint for info in infos]), oov_percent=oov
    )
