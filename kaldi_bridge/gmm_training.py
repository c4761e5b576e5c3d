"""Monophones, delta triphones, LDA+MLLT and speaker-adaptive training."""

import functools
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from kaldi_bridge.data import Index, Utterance, shards_of, write_data
from kaldi_bridge.errors import KaldiError
from kaldi_bridge.folders import Stages, build_folder, copy_files, remove, write_json
from kaldi_bridge.install import SUMMARY
from kaldi_bridge.lang import Lexicon, silence_phones, write_lang
from kaldi_bridge.learned_lexicon import learn_lexicon
from kaldi_bridge.locate import Kaldi
from kaldi_bridge.models import GmmModel
from kaldi_bridge.parallel import Mapper, choose_mapper
from kaldi_bridge.runner import Runner
from kaldi_bridge.settings import GmmSettings, StageSettings
from kaldi_bridge.tables import write_lines
from kaldi_bridge.viterbi_training import Trainer, sample

_DELTAS = "add-deltas ark:- ark:-"
_PROJECT = "transform-feats final.mat ark:- ark:-"


def train_gmm(
    kaldi: Kaldi,
    folder: Path,
    utterances: Iterable[Utterance],
    lexicon: Lexicon,
    settings: GmmSettings,
    *,
    jobs: int = 1,
    mapper: Mapper | None = None,
) -> GmmModel:
    """Train a SAT model in `folder`, or finish or load the one that is there.

    `utterances` is read once, and not at all if an earlier run stored it, so a generator suits.
    """
    mapper = choose_mapper(jobs, mapper)

    def build(stages: Stages) -> Path:
        lang = stages.run("lang", lambda runner: write_lang(runner, lexicon, settings.lang))
        data = stages.run(
            "data",
            lambda runner: write_data(
                runner.folder,
                lang,
                utterances,
                normalize_variance=settings.normalize_variance,
                map_unknown_words=settings.lang.map_unknown_words,
                max_repeats=settings.max_repeats,
            ),
        )
        recipe = _Recipe(settings, Index.read(data), mapper)
        run = functools.partial(stages.run, lang=lang, data=data)
        last = run("mono", recipe.mono)
        for number in range(len(settings.deltas)):
            last = run(f"deltas{number + 1}", functools.partial(recipe.deltas, number), previous=last)
        return run("sat", recipe.sat, previous=run("lda", recipe.lda, previous=last))

    return GmmModel(build_folder(kaldi, folder, "Training the GMM", settings, build))


@dataclass(frozen=True)
class _Recipe:
    """Each stage ends by aligning the utterances that the next will train on."""

    settings: GmmSettings
    index: Index
    mapper: Mapper

    def __post_init__(self) -> None:
        spliced = self.index.dimension * (2 * self.settings.splice + 1)
        if self.settings.dimension > spliced:
            raise KaldiError(f"LDA cannot make {self.settings.dimension} dimensions out of {spliced}.")

    @property
    def _splice_options(self) -> str:
        return f"--left-context={self.settings.splice} --right-context={self.settings.splice}"

    @property
    def _splice(self) -> str:
        return f"splice-feats {self._splice_options} ark:- ark:-"

    def mono(self, runner: Runner) -> None:
        stage = self.settings.mono
        trainer = self._trainer(runner, stage, _DELTAS, short=True)
        if trainer.resumed:
            trainer.compile_graphs()
        else:
            trainer.flat_start(3 * self.index.dimension)
        early = stage.iterations // 4 + 1
        realign = [*range(1, early), *range(early, stage.iterations + 1, 2)]
        trainer.iterate(stage.iterations, stage.gaussians, realign)
        self._hand_over(trainer, (*self.settings.deltas, self.settings.lda)[0], _DELTAS)

    def deltas(self, number: int, runner: Runner) -> None:
        stage = self.settings.deltas[number]
        trainer = self._trainer(runner, stage, _DELTAS)
        _train_triphones(trainer, stage)
        self._hand_over(trainer, (*self.settings.deltas, self.settings.lda)[number + 1], _DELTAS)

    def lda(self, runner: Runner) -> None:
        stage = self.settings.lda
        trainer = self._trainer(runner, stage)
        if not trainer.resumed:
            trainer.each("posteriors", *_speech_posteriors(runner, "previous/"))
            trainer.each(
                "lda.acc",
                f"splice-feats {self._splice_options} ark:JOB.feats ark:-",
                "acc-lda previous/final.mdl ark:- ark,s,cs:JOB.post JOB.acc",
            )
            runner.run("lda", f"est-lda --dim={self.settings.dimension} final.mat {trainer.files('acc')}")
        trainer.select(trainer.entries, self._splice, _PROJECT)

        def fit_mllt(iteration: int) -> None:
            trainer.each("posteriors", *_speech_posteriors(runner))
            trainer.each(
                f"mllt.{iteration}.acc",
                "gmm-acc-mllt --rand-prune=4.0 final.mdl ark:JOB.feats ark,s,cs:JOB.post JOB.acc",
            )
            runner.run(f"mllt.{iteration}", f"est-mllt step.mat {trainer.files('acc')}")
            runner.run("means", "gmm-transform-means step.mat final.mdl final.mdl")
            runner.run("compose", "compose-transforms step.mat final.mat composed.mat")
            (runner.folder / "composed.mat").replace(runner.folder / "final.mat")
            trainer.select(trainer.entries, self._splice, _PROJECT)

        _train_triphones(trainer, stage, fit_mllt)
        self._hand_over(trainer, self.settings.sat, self._splice, _PROJECT)

    def sat(self, runner: Runner) -> None:
        folder, stage = runner.folder, self.settings.sat
        copy_files(folder / "previous", folder, "final.mat")
        trainer = self._trainer(runner, stage, self._splice, _PROJECT)
        trainer.each("unadapted", "copy-feats ark:JOB.feats ark:JOB.unadapted")

        def adapt(iteration: int) -> None:
            trainer.each(
                "adapt",
                f"transform-feats --utt2spk=ark:data/JOB.utt2spk ark:JOB.{iteration}.trans "
                "ark:JOB.feats ark:JOB.next",
            )
            for path in folder.glob("*.next"):
                path.replace(path.with_suffix(".feats"))

        def fit_fmllr(iteration: int, source: str = "") -> None:
            trainer.each("posteriors", *_speech_posteriors(runner, source))
            trainer.each(
                f"fmllr.{iteration}",
                f"gmm-est-fmllr --spk2utt=ark:data/JOB.spk2utt {source}final.mdl "
                f"ark,s,cs:JOB.feats ark,s,cs:JOB.post ark:JOB.{iteration}.trans",
            )
            adapt(iteration)

        for fitted in sorted({int(path.suffixes[0][1:]) for path in folder.glob("*.trans")}):
            adapt(fitted)
        if not trainer.resumed:
            fit_fmllr(0, "previous/")
        _train_triphones(trainer, stage, fit_fmllr, power=0.2)
        trainer.align("align.final")
        trainer.each(
            "alimdl.acc",
            "ali-to-post ark:JOB.ali ark:-",
            "gmm-acc-stats-twofeats final.mdl ark:JOB.feats ark,s,cs:JOB.unadapted ark,s,cs:- JOB.acc",
        )
        trainer.update("alimdl", "--remove-low-count-gaussians=false", "final.alimdl")
        if prior := self.settings.variance_prior:
            from kaldi_bridge.smoothing import smooth_variances  # Numba is slow to import.

            for name in ("final.mdl", "final.alimdl"):
                smooth_variances(folder / name, folder.glob("*.ali"), prior)
        self._keep_for_networks(trainer)

    def _keep_for_networks(self, trainer: Trainer) -> None:
        folder, settings = trainer.runner.folder, self.settings
        skipped = trainer.skipped(settings.max_skipped, self.index.empty)
        copy_files(folder / "data", folder / "adapted", "index.json")
        trainer.each("keep", "copy-feats ark:JOB.feats ark,scp:adapted/JOB.ark,adapted/JOB.scp")
        for shard in shards_of(trainer.entries):
            for name in (f"{shard}.ali", f"{shard}.text"):
                (folder / name).rename(folder / "adapted" / name)
        shutil.copytree(folder / "lang", folder / "language", ignore=shutil.ignore_patterns("log"))
        if settings.learn_lexicon:
            learn_lexicon(trainer.runner, shards_of(trainer.entries))
        write_lines(folder / "splice_opts", [self._splice_options])
        write_lines(folder / "cmvn_opts", [f"--norm-vars={str(settings.normalize_variance).lower()}"])
        sizes = trainer.sizes()
        summary = {
            "kaldi": trainer.runner.kaldi.identity,
            "utterances": len(trainer.entries) + len(self.index.empty) - len(skipped),
            "skipped": skipped,
            "states": sizes["pdfs"],
            "gaussians": sizes["gaussians"],
        }
        write_json(folder / SUMMARY, summary)
        trainer.tidy()
        remove(folder, "*.unadapted", "*.trans")

    def _trainer(
        self, runner: Runner, stage: StageSettings, *transforms: str, short: bool = False
    ) -> Trainer:
        trainer = Trainer(runner, self.mapper, self.settings.boost_silence)
        trainer.select(sample(self.index, stage.utterances, short), *transforms)
        return trainer

    def _hand_over(self, trainer: Trainer, following: StageSettings, *transforms: str) -> None:
        entries = sample(self.index, following.utterances)
        if entries != trainer.entries:
            trainer.select(entries, *transforms)
            trainer.compile_graphs()
        trainer.align("align.final")
        trainer.skipped(self.settings.max_skipped, warn=False)
        trainer.tidy()


def _speech_posteriors(runner: Runner, source: str = "") -> tuple[str, str]:
    silence = silence_phones(runner.folder / "lang")
    return (
        f"ali-to-post ark:{source}JOB.ali ark:-",
        f"weight-silence-post 0.0 {silence} {source}final.mdl ark:- ark:JOB.post",
    )


def _grow_tree(trainer: Trainer, leaves: int | None) -> None:
    """From the previous stage's alignments, which it converts."""
    runner = trainer.runner
    trainer.each(
        "tree.acc",
        f"acc-tree-stats --ci-phones={silence_phones(runner.folder / 'lang')} previous/final.mdl "
        "ark:JOB.feats ark,s,cs:previous/JOB.ali JOB.acc",
    )
    runner.run("tree.sum", f"sum-tree-stats tree.acc {trainer.files('acc')}")
    questions = runner.run("cluster", "cluster-phones tree.acc lang/phones/sets.int -")
    questions += (runner.folder / "lang/phones/extra_questions.int").read_bytes()
    runner.run("questions", "compile-questions lang/topo - questions.qst", stdin=questions)
    runner.run(
        "tree",
        f"build-tree --max-leaves={leaves} tree.acc lang/phones/roots.int questions.qst lang/topo tree",
    )
    runner.run("init", "gmm-init-model tree tree.acc lang/topo final.mdl")
    trainer.each(
        "convert", "convert-ali previous/final.mdl final.mdl tree ark:previous/JOB.ali ark,t:JOB.ali"
    )


def _train_triphones(
    trainer: Trainer, stage: StageSettings, fit: Callable[[int], None] | None = None, power: float = 0.25
) -> None:
    """`fit` re-estimates a feature transform."""
    if not trainer.resumed:
        _grow_tree(trainer, stage.leaves)
    trainer.compile_graphs()

    # With 35 iterations, this is the schedule of Kaldi's recipes.
    realign = {round(stage.iterations * step / 35) for step in (10, 20, 30)}
    refits = {step for step in (2, 4, 6, 12) if step <= stage.iterations // 2}

    def refit(iteration: int) -> None:
        if fit and iteration in refits:
            fit(iteration)

    trainer.iterate(stage.iterations, stage.gaussians, realign, refit, power)
