"""Refuse, before any work, what a run's enhancers or measures cannot do with its speech."""

import dataclasses
import logging
from collections.abc import Sequence

from evalkit.corpora.export import CONTEXT_SUFFIX
from evalkit.corpora.records import Corpus, Utterance
from evalkit.enhancers.enhancer import Enhancer
from evalkit.enhancers.protocol import Wanted
from evalkit.enhancers.seen_in_training import speaker_name
from evalkit.errors import EvalkitError, abridge
from evalkit.measures.protocol import Measure
from evalkit.sweep.grid import MixedSet

log = logging.getLogger(__name__)


def check_speakers(enhancer: Enhancer, corpus: Corpus, refuse: bool) -> None:
    """Note the test speakers that it heard."""
    if not enhancer.heard_speakers:
        return
    tested = {each.speaker for test_set in corpus.test_sets for each in test_set.all_utterances()}
    both = sorted(each for each in tested if speaker_name(corpus.name, each) in enhancer.heard_speakers)
    enhancer.info = dataclasses.replace(enhancer.info, heard_speakers=tuple(both))
    if both and refuse:
        raise EvalkitError(
            f"enhancer {enhancer.info.name} was trained or tuned on speakers that this run tests: "
            f"{abridge(both)}. If these are other people of the same names, give it heard_speakers:[]."
        )


def check_oracle(enhancer: Enhancer, grid: Sequence[MixedSet]) -> None:
    for mixed in grid if enhancer.info.noise_estimate == "oracle" else ():
        if not mixed.knows_noise:
            raise EvalkitError(
                f"{mixed.name} comes mixed and without its clean speech, so {enhancer.info.name} cannot be "
                "given the true noise. Use noise_estimate=blind."
            )


def check_folders(
    enhancers: Sequence[Enhancer], corpus: Corpus, grid: Sequence[MixedSet], adapts: bool
) -> None:
    """What all the systems lack is told together."""
    scored = [Wanted(each.name, each.utterances, each.is_unmixed) for each in grid]
    context = [Wanted(each.name, each.context, each.is_unmixed) for each in grid if adapts and each.context]
    # Clean versions often have the names of the noisy ones, and are nobody's input.
    noisy = [each for part in corpus.test_sets for mix in part.ready_mixes for each in mix.utterances]
    others = (
        [*noisy, *corpus.left_out]
        if noisy
        else [*corpus.left_out, *(u for each in grid for u in each.utterances)]
    )
    if problems := lacking_files(enhancers, scored, others):
        raise EvalkitError("\n".join(problems))
    if context and (problems := lacking_files(enhancers, context, others)):
        raise EvalkitError(
            "\n".join(problems)
            + "\nRecognisers adapt to more of a speaker than the sample of `limit`. `evalkit mix` "
            f"writes that speech in folders that end in {CONTEXT_SUFFIX}: enhance those too."
        )


def lacking_files(
    enhancers: Sequence[Enhancer], wanted: Sequence[Wanted], others: Sequence[Utterance]
) -> list[str]:
    problems = []
    for stage in {id(each.waveform): each.waveform for each in enhancers}.values():
        try:
            stage.check_files(wanted, others)
        except EvalkitError as error:
            problems.append(str(error))
    return problems


def check_measures(
    measures: Sequence[Measure], grid: Sequence[MixedSet], rate: int, recognizes: bool
) -> None:
    if rate == 8000 and (wide := next((each for each in measures if each.in_narrowband), None)):
        raise EvalkitError(
            f"{wide.name} needs wideband audio, and this run is at 8000 Hz. Take {wide.in_narrowband}."
        )
    if any(each.clean or each.knows_noise for each in grid):
        return
    if not recognizes and all(each.needs_reference for each in measures):
        raise EvalkitError(
            "There is nothing to compute without clean speech or a recogniser. Add corpus.clean=DIR, "
            "corpus.text=DIR and a recogniser, or measures=[dnsmos]."
        )
    if unused := [each.name for each in measures[1:] if each.needs_reference]:
        log.warning("There is no clean speech, so these are not measured: %s.", ", ".join(unused))
