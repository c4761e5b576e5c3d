"""Time the report, and check its statistics in simulation beside a bootstrap over speakers.

Run from the repository's root: python -m benchmarks.report [statistics | default | wide | large]
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from scipy import stats

from evalkit.measures.significance import Tally, interval
from evalkit.measures.symptoms import STORED
from evalkit.measures.word_errors import count_errors
from evalkit.report.results import load_results
from evalkit.report.write import write_report
from evalkit.results import store
from evalkit.results.packing import pack_times
from evalkit.results.records import EnhancerInfo, Recognition, RecognizerInfo, Run
from tests.measures.simulated_speakers import POPULATIONS, coverage, false_positives, power
from tests.report.made_up_runs import CLEAN, GMM, NOISY, conditions, enhancer, make_cell, make_run

RECOGNIZERS = [RecognizerInfo(name, name, name) for name in ("gmm", "dnn", "smbr")]
CHROMIUM = shutil.which("chromium")


def statistics() -> None:
    print("population: WER covered, reduction covered; false: one test, Holm, FDR; power at 40%")
    for name, population in POPULATIONS.items():
        figures = [
            *coverage(population, 3000),
            *false_positives(population, 800),
            power(population, 300, 0.4),
        ]
        print(f"{name:32}", *(f"{100 * figure:5.1f}" for figure in figures))

    population, random = POPULATIONS["12 conditions pooled"], np.random.default_rng(1)
    samples = [population.sample(random, [1.0])[0] for _ in range(1000)]

    def bootstrap(counts: Tally) -> tuple[float, float]:
        return stats.bootstrap(
            (counts.errors, counts.words),
            lambda errors, words, axis: 100 * errors.sum(axis) / words.sum(axis),
            paired=True,
            n_resamples=1000,
            method="percentile",
            random_state=random,
        ).confidence_interval

    for name, method in [("evalkit", interval), ("scipy.stats.bootstrap", bootstrap)]:
        start = time.process_time()
        covered = np.mean([low <= 100 * population.rate <= high for low, high in map(method, samples)])
        print(f"{name}: covers {covered:.1%}, {time.process_time() - start:.2f} ms an interval")


def default(folder: Path) -> None:
    """`evalkit run` with no key but the folder."""
    subprocess.run(["evalkit", "run", f"out={folder / 'run'}"], check=True, stdout=subprocess.DEVNULL)
    _time_report("With no figure drawn yet", folder, "first")
    _time_report("Again", folder, "second")
    start = time.perf_counter()
    write_report(load_results([folder / "run"]), folder / "third", folder / "empty cache")
    print(f"As at the end of a run, with the libraries loaded: {time.perf_counter() - start:.1f} s")


def wide(folder: Path) -> None:
    """20 systems, 3 recognisers and 60 conditions."""
    grid = conditions([f"noise {index}" for index in range(10)], (20, 15, 10, 5, 0, -5), clean=False)
    make_run(folder / "run", _systems(20), grid, recognizers=RECOGNIZERS, examples=10)
    _time_report("Wide", folder, "out")


def large(folder: Path) -> None:
    """100 cells of 10,000 utterances of 15 words, from a vocabulary of 20,000, with the default measures."""
    random, cells, shape = np.random.default_rng(1), [], (10_000, 15)
    vocabulary = np.array([f"w{number}x" for number in range(20_000)] + [""], object)
    said = random.zipf(1.2, shape) % 20_000
    template = make_cell(NOISY, CLEAN, speakers=100, each=100)
    references, times = (
        [" ".join(row) for row in vocabulary[said]],
        [pack_times([(1.23, 0.34)] * 15)] * 10_000,
    )
    for condition, system in itertools.product(
        conditions(snrs=(20, 15, 10, 5, 0), clean=False), _systems(10)
    ):
        wrong = random.random(shape) < 0.35 * system.parameters["factor"]
        guesses = np.where(random.random(shape) < 0.2, 20_000, random.zipf(1.2, shape) % 20_000)
        heard = [" ".join(filter(None, row)) for row in vocabulary[np.where(wrong, guesses, said)]]
        counts = [astuple(count_errors(a.split(), b.split())) for a, b in zip(references, heard, strict=True)]
        cell = replace(
            template,
            condition=condition,
            enhancer=system,
            references=references,
            recognitions={"gmm": Recognition(heard, *map(list, zip(*counts, strict=True)), times=times)},
            measures={
                name: random.random(10_000).tolist()
                for name in ("segsnr", "si_sdr", "snr_out", "sar", "stoi")
            },
            symptoms={name: random.random(10_000).round(2).tolist() for name in STORED},
            seconds=np.linspace(2, 9, 10_000).round(2).tolist(),
        )
        cells.append(store.write_cell(folder / "run", cell))
    store.write_run(folder / "run", Run("words", "Words", False, 8000, _systems(10), [GMM], cells=cells))
    _time_report("Large", folder, "out")


def _systems(count: int) -> list[EnhancerInfo]:
    return [NOISY, *(enhancer(f"system {index}", 0.5 + index / count) for index in range(1, count))]


def _time_report(label: str, folder: Path, out: str) -> None:
    """The whole command, from a cache of its own."""
    start, page = time.perf_counter(), folder / out / "report.html"
    command = ["evalkit", "report", folder / "run", "--out", page.parent]
    child = subprocess.Popen(
        command, env=os.environ | {"EVALKIT_CACHE": str(folder / "cache")}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("The report failed.")
    print(
        f"{label}: {time.perf_counter() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} of CPU), "
        f"{usage.ru_maxrss / 1024:.0f} MB of memory; a page of {page.stat().st_size / 1e6:.1f} MB"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        browser.new_page().wait_for_timeout(2000)  # A reader's browser has finished starting.
        for _ in range(3):
            (tab := browser.new_page()).goto(page.as_uri())
            opened = tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
            print(f"  It opens in {opened:.0f} ms.")
            tab.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["statistics", "default", "wide", "large"])
    parser.add_argument("folder", nargs="?", type=Path, help="a new one, to keep the run and its report in")
    arguments = parser.parse_args()
    if arguments.part == "statistics":
        statistics()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            {"default": default, "wide": wide, "large": large}[arguments.part](
                arguments.folder or Path(scratch)
            )
