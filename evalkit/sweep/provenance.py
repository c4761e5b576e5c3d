"""What a run was made from."""

import platform
from importlib.metadata import version

from evalkit import __version__
from evalkit.results.records import Run
from evalkit.storage.digests import digest
from evalkit.sweep.plan import Plan
from evalkit.sweep.systems import Systems

_LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "soxr", "kaldialign", "pystoi")


def describe_run(plan: Plan, systems: Systems) -> Run:
    """The run's record, without its cells. Each cell holds the digest of the audio that it heard."""
    config, corpus = plan.config, plan.corpus
    notes = [*corpus.notes, *(noise.note for noise in plan.grid.noises if noise.note)]
    if plan.grid.noises:
        level = "mean power" if config.level == "rms" else "P.56 active level"
        notes.append(
            f"SNRs are set from each utterance's {level}, at {corpus.rate} Hz, with seed {config.seed}."
        )
    if config.speakers is not None:
        notes.append(f"Only the test speakers that match {', '.join(config.speakers)} were used.")
    if config.limit:
        notes.append(f"Only a sample of at most {config.limit} utterances of each test set was used.")
    inputs = {f"noise {noise.name}": digest(noise.samples) for noise in plan.grid.noises}
    for test_set in corpus.test_sets:
        spoken = test_set.all_utterances()
        inputs[f"transcripts {test_set.name}"] = digest(
            [(each.id, each.speaker, each.text) for each in spoken]
        )
    return Run(
        corpus=corpus.name,
        title=corpus.title + (f", at most {config.limit} utterances" if config.limit else ""),
        synthetic=corpus.synthetic,
        rate=corpus.rate,
        enhancers=[contender.row.info for contender in systems.contenders],
        recognizers=systems.recognizers,
        baseline=plan.baseline,
        word_accuracy=corpus.name == "aurora2",
        layout=config.layout or "",
        states=list(config.states or ()),
        notes=notes,
        noise_bands={noise.name: noise.band_hz for noise in plan.grid.noises if noise.band_hz},
        versions={
            "evalkit": __version__,
            "python": platform.python_version(),
            **systems.versions,
            **{name: version(name) for name in _LIBRARIES},
        },
        inputs=inputs,
    )
