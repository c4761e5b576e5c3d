"""A small run that can be halted inside a Kaldi program, so that it is disturbed at a known point."""

import contextlib
import functools
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from evalkit.config.compose import compose, config_text
from evalkit.corpora.demo.reader import read_demo
from evalkit.storage.cache import build_once
from evalkit.sweep.run import run_sweep
from tests.sweep_fixtures import write_manifest

TRAINING, DECODING = "acc-lda", "decode-faster-mapped"
EVALKIT = [sys.executable, "-c", "from evalkit.cli.main import main; raise SystemExit(main())"]
_STAGE = {"gaussians": 150, "leaves": 80, "iterations": 2}
_MODELS = {"gmm": {"mono": {"gaussians": 100, "iterations": 4}, "deltas": [], "lda": _STAGE, "sat": _STAGE}}
_PATIENCE_SECONDS = 180
_GATE = """#!/bin/sh
echo $$ >> {gate}.calls
if [ -e {gate} ]; then
    echo $$ >> {gate}.halted
    while [ -e {gate} ]; do sleep 0.1; done
fi
exec {program} "$@"
"""


def until(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def in_session(leader):
    """The live processes that came from one which a test started in a new session, orphans included."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(process.pid) == leader.pid and is_alive(process):
                found.append(process)
    return found


def kill_session(leader):
    while processes := in_session(leader):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    leader.wait()


def numbers_of(run):
    """Cells are named for their content, and a fingerprint stands for a model's files."""
    assert not run.failures
    return run.cells, [recognizer.fingerprint for recognizer in run.recognizers]


def _settings(corpus):
    paths = {"root": "test.csv", "train": "train.csv", "lexicon": "lexicon.txt"}
    return {
        "corpus": {"name": "manifest", **{key: corpus / name for key, name in paths.items()}},
        "models": _MODELS,
        "noises": ["white"],
        "snrs": ["clean", 15],
        "enhancers": ["noisy"],
        "recognizers": ["gmm"],
        "measures": ["segsnr"],
        "examples": 0,
        "report": False,
        "jobs": 1,
    }


def _of_two_speakers(utterances, count):
    speakers = sorted({each.speaker for each in utterances})[:2]
    return [each for who in speakers for each in [u for u in utterances if u.speaker == who][:count]]


def _write_corpus(folder):
    demo = read_demo()
    training = demo.load_training().utterances
    parts = {
        "train": _of_two_speakers(training, 20),
        "test": _of_two_speakers(demo.test_sets[0].utterances, 4),
    }
    for name, part in parts.items():
        write_manifest(folder / f"{name}.csv", part)
    words = sorted({word for each in training for word in each.text.split()})
    (folder / "lexicon.txt").write_text("".join(f"{word} {' '.join(word)}\n" for word in words))


@functools.cache
def _undisturbed(shared):
    """The run's settings, and the cache and numbers that it gives when left in peace."""
    settings, cache = _settings(build_once(shared / "small corpus", _write_corpus)), shared / "undisturbed"
    config = compose(settings | {"cache": cache, "out": shared / f"undisturbed-{os.getpid()}"})
    return settings, cache, numbers_of(run_sweep(config).run)


@dataclass
class Bench:
    """One test's cache, temporary folder and gated Kaldi. The gates only delay the real programs."""

    folder: Path
    settings: dict
    undisturbed_cache: Path
    undisturbed: tuple
    started: list

    @property
    def cache(self):
        return self.folder / "cache"

    @property
    def temporary(self):
        return self.folder / "tmp"

    def copy(self, *parts):
        for part in parts:
            shutil.copytree(self.undisturbed_cache / part, self.cache / part)

    def config(self, **changes):
        own = {"cache": self.cache, "kaldi": self.folder / "kaldi", "out": self.folder / "out"}
        return compose(self.settings | own | changes)

    def run(self, **changes):
        return numbers_of(run_sweep(self.config(**changes)).run)

    def command(self, name="out", **changes):
        recipe = self.folder / f"{name}.yaml"
        recipe.write_text(config_text(self.config(**changes)))
        return [*EVALKIT, "run", f"recipe={recipe}", f"out={self.folder / name}"]

    def start(self, command, name="out", **options):
        with (self.folder / f"{name}.said").open("w") as said:
            environment = os.environ | {"TMPDIR": str(self.temporary)} | options.pop("env", {})
            process = subprocess.Popen(
                command, stdout=said, stderr=said, start_new_session=True, env=environment, **options
            )
        self.started.append(process)
        return process

    def said(self, name="out"):
        return (self.folder / f"{name}.said").read_text()

    def close_gate(self, program):
        (self.folder / program).touch()

    def open_gate(self, program):
        (self.folder / program).unlink()

    def calls(self, program):
        return len(self._pids(f"{program}.calls"))

    def halted(self, program, is_running=lambda: True):
        """Wait until a call of the program stands at the closed gate."""
        until(lambda: self._pids(f"{program}.halted") or not is_running())
        assert is_running(), "The run ended before the gate."
        return psutil.Process(self._pids(f"{program}.halted")[0])

    def halt(self, program, **changes):
        """Start the command. Returns its process, and that of the program once it is halted."""
        self.close_gate(program)
        process = self.start(self.command(**changes))
        return process, self.halted(program, lambda: process.poll() is None)

    def _pids(self, name):
        path = self.folder / name
        return [int(line) for line in path.read_text().split()] if path.exists() else []


@pytest.fixture
def bench(cache, kaldi, tmp_path, monkeypatch):
    folder = tmp_path / "a bench"
    for name in ("kaldi", "tmp"):
        (folder / name).mkdir(parents=True)
    for name, program in {path.name: path for each in kaldi.folders for path in each.iterdir()}.items():
        if name in (TRAINING, DECODING):
            quoted = {"gate": shlex.quote(str(folder / name)), "program": shlex.quote(str(program))}
            (folder / "kaldi" / name).touch(mode=0o755)
            (folder / "kaldi" / name).write_text(_GATE.format(**quoted))
        else:
            (folder / "kaldi" / name).symlink_to(program)
    monkeypatch.chdir(folder)
    monkeypatch.setattr("tempfile.tempdir", str(folder / "tmp"))
    made = Bench(folder, *_undisturbed(cache), [])
    yield made
    for process in made.started:
        kill_session(process)
