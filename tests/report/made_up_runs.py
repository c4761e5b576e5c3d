"""Stored runs with simulated errors, written through the real store."""

import dataclasses

import numpy as np

from evalkit.audio.io import write_audio
from evalkit.measures.sums import DistortionSums
from evalkit.measures.word_errors import count_errors
from evalkit.mixing.conditions import Condition
from evalkit.results import records, store
from evalkit.results.records import EnhancerInfo, RecognizerInfo
from evalkit.storage.digests import digest, generator

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
AWKWARD = "=<script>a_b&$x$|5%"
CLEAN = Condition()
GMM = RecognizerInfo("gmm", "GMM-HMM", "fingerprint-of-gmm", "mfcc", "clean")


def enhancer(name, factor=1.0, **fields):
    """An enhancer that multiplies the chance of an error by `factor`."""
    return EnhancerInfo(name, fields.pop("label", name), parameters={"factor": factor}, **fields)


NOISY, GOOD, BAD = enhancer("noisy", kind="identity"), enhancer("good", 0.5), enhancer("bad", 1.6)


def conditions(noises=("white", "f16"), snrs=(10, 0), clean=True, **fields):
    return [CLEAN] * clean + [Condition(noise, float(snr), **fields) for noise in noises for snr in snrs]


def make_cell(info, condition, *, test_set="test", recognizers=(GMM,), speakers=10, each=6, seed=1):
    ids = [(f"s{speaker}", f"s{speaker}-u{index}") for speaker in range(speakers) for index in range(each)]
    said = generator("text", test_set).integers(10, size=(len(ids), 6))
    hardness = np.repeat(np.exp(0.4 * generator("speakers").standard_normal(speakers)), each)
    factor, snr = info.parameters["factor"], 30 if condition.snr_db is None else condition.snr_db
    chance = 0.02 + 0.55 / (1 + np.exp((snr - 5) / 5))
    references = [[DIGITS[digit] for digit in row] for row in said]
    recognitions = {}
    for index, recognizer in enumerate(recognizers):
        random = generator(seed, test_set, condition, factor, recognizer.name)
        wrong = random.random(said.shape) < chance * factor * 0.85**index * hardness[:, None]
        heard = [
            " ".join(
                ["oh", "", f"{word} oh"][kind] if bad else word for word, bad, kind in zip(*row, strict=True)
            )
            for row in zip(references, wrong, random.integers(3, size=said.shape), strict=True)
        ]
        counts = [count_errors(words, text.split()) for words, text in zip(references, heard, strict=True)]
        recognitions[recognizer.name] = records.Recognition(
            heard, *map(list, zip(*(dataclasses.astuple(c) for c in counts), strict=True))
        )
    random = generator(seed, test_set, condition, factor)
    return records.Cell(
        test_set,
        condition,
        info,
        "plain WER, casefold",
        digest(seed, test_set, condition, ids),
        [utterance for _, utterance in ids],
        [speaker for speaker, _ in ids],
        [" ".join(words) for words in references],
        recognitions,
        {
            "si_sdr": (snr + 2 * random.standard_normal() + random.standard_normal(len(ids))).tolist(),
            "stoi": [
                None,
                *[float(np.exp(-chance * factor + 0.02 * random.standard_normal()))] * (len(ids) - 1),
            ],
        },
        {"cdr": DistortionSums([chance * factor * (8 + n) for n in range(12)], [10.0] * 12, 1000).flat()},
        normalization="casefold",
    )


def make_run(
    folder,
    enhancers=(NOISY, GOOD, BAD),
    grid=None,
    *,
    recognizers=(GMM,),
    test_sets=None,
    fails=lambda info, condition: False,
    edit=lambda cell: cell,
    examples=0,
    run=None,
    **cell_options,
):
    """`test_sets` maps names to their conditions. `run` overrides fields of the run's record."""
    test_sets = test_sets or {"test": grid or conditions()}
    cells, failures = [], []
    for test_set, held in test_sets.items():
        for condition in held:
            for info in enhancers:
                if fails(info, condition):
                    failures.append(records.Failure(test_set, condition, info, f"{info.name} returned NaN."))
                    continue
                cell = make_cell(info, condition, test_set=test_set, recognizers=recognizers, **cell_options)
                cells.append(store.write_cell(folder, edit(cell)))
    test_set, held = next(iter(test_sets.items()))
    kept = [_example(folder, test_set, f"s{index}-u0", held[-1], enhancers) for index in range(examples)]
    record = records.Run("digits", "Digits", False, 8000, list(enhancers), list(recognizers))
    fields = {"cells": cells, "failures": failures, "examples": kept} | (run or {})
    store.write_run(folder, dataclasses.replace(record, **fields))
    return folder


def without_references(cell):
    return dataclasses.replace(cell, sums={}, measures={})


def awkward_run(folder):
    """Synthetic speech, with markup wherever a user's text can go."""

    def edit(cell):
        cell.recognitions[AWKWARD].hypotheses[0] = cell.speakers[0] = AWKWARD
        cell.references[1] = AWKWARD
        return cell

    return make_run(
        folder,
        [NOISY, enhancer(AWKWARD, 0.3)],
        recognizers=[RecognizerInfo(AWKWARD, AWKWARD, AWKWARD, parameters={AWKWARD: AWKWARD})],
        test_sets={AWKWARD: conditions([AWKWARD], [10, 5, 0])},
        fails=lambda info, condition: info != NOISY and condition.snr_db == 5,
        edit=edit,
        examples=1,
        run={"corpus": AWKWARD, "title": AWKWARD, "synthetic": True, "notes": [AWKWARD]},
    )


def _example(folder, test_set, utterance, condition, enhancers):
    time = np.arange(12000) / 8000
    speech = (
        0.05
        * np.sin(5 * time) ** 2
        * sum(np.sin(2 * np.pi * k * (120 + 15 * time) * time) / k for k in range(1, 20))
    )
    noise = 0.02 * generator(utterance).standard_normal(len(time))
    versions = [(CLEAN, None, 0), (condition, None, 1)]
    versions += [(condition, info, info.parameters["factor"]) for info in enhancers if info.name != "noisy"]
    clips = []
    for index, (where, info, level) in enumerate(versions):
        clips.append(records.Clip(where, info, f"examples/{utterance}-{index}.flac"))
        write_audio(folder / clips[-1].audio, speech + level * noise, 8000, bits=16)
    return records.Example(test_set, utterance, clips)
