"""Whatever a user's code remembers, each utterance gets what newly loaded code would give it."""

import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from evalkit.enhancers.external.adapter import ExternalEnhancer
from evalkit.errors import EvalkitError
from evalkit.execution.plugins.plugin import close_all
from evalkit.recognizers.protocol import Speech
from tests.recognizers.building import recognizer_of

pytestmark = pytest.mark.slow

RATE = 8000
CLIPS = {
    f"u{index}": np.random.default_rng(index).uniform(-level, level, 2000 + index).astype(np.float32)
    for index, level in enumerate([0.1, 0.4, 0.02])
}
PRELUDE = """
import ctypes, functools, os, random, subprocess, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np

def note(event):
    with open("events", "a") as file:
        file.write(event + " ")

class Stream:
    heard = 0
    def __call__(self, samples, rate):
        self.heard += 1
        return samples / (1 + self.heard)
"""

# Each halves its first utterance, and would treat the next differently.
STATEFUL = {
    "object": "denoise = Stream",
    "module's object": "denoise = Stream()",
    "closure": """
        def make(heard=0):
            def call(samples, rate):
                nonlocal heard
                heard += 1
                return samples / (1 + heard)
            return call
        denoise = make()
    """,
    "global": """
        heard = []
        def denoise(samples, rate):
            heard.append(rate)
            return samples / (1 + len(heard))
    """,
    "installed library": """
        def denoise(samples, rate):
            np.heard = getattr(np, "heard", 0) + 1
            return samples / (1 + np.heard)
    """,
    "compiled code": """
        libc = ctypes.CDLL(None)
        first = libc.srand(1) * 0 + libc.rand()
        libc.srand(1)
        denoise = lambda samples, rate: samples / (2 if libc.rand() == first else 3)
    """,
    "calibrated once": """
        profile = {}
        denoise = lambda samples, rate: samples / 2 * samples.std() / profile.setdefault(0, samples.std())
    """,
    "builds up late": """
        heard = []
        denoise = lambda samples, rate: samples / (2 if len(heard.append(0) or heard) < 5 else 3)
    """,
    "object with threads": """
        class denoise(Stream):
            def __init__(self):
                self.pool = ThreadPoolExecutor(1)
                self.pool.submit(int).result()
            def __call__(self, samples, rate):
                return self.pool.submit(super().__call__, samples, rate).result()
    """,
    "module with threads": """
        pool, stream = ThreadPoolExecutor(1), Stream()
        pool.submit(int).result()
        denoise = lambda samples, rate: pool.submit(stream, samples, rate).result()
    """,
    "helper process": """
        count = 'n=1; while read line; do n=$((n+1)); echo $n; done'
        helper = subprocess.Popen(["sh", "-c", count], stdin=-1, stdout=-1, bufsize=0)
        def denoise(samples, rate):
            helper.stdin.write(b"\\n")
            return samples / int(helper.stdout.readline())
    """,
    "refuses the trial clips": """
        stream = Stream()
        def denoise(samples, rate):
            assert len(samples) < 3000
            return stream(samples, rate)
    """,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    close_all()


def write(source):
    Path("mine.py").write_text(PRELUDE + textwrap.dedent(source))


def enhanced(names, **settings):
    enhancer = ExternalEnhancer(**settings or {"target": "mine.py:denoise"})
    return {
        name: enhancer.process(CLIPS[name], RATE, None, utterance=name, condition="").samples
        for name in names
    }


def assert_halved(outputs):
    for name, samples in outputs.items():
        np.testing.assert_allclose(samples, CLIPS[name] / 2, rtol=1e-6)


def events():
    return Path("events").read_text().split()


@pytest.mark.parametrize("kind", STATEFUL)
def test_state_is_forgotten(kind):
    write(STATEFUL[kind])
    assert_halved(enhanced([*CLIPS] * 2))


def test_a_closure_passed_as_an_object_forgets():
    heard = []
    assert_halved(enhanced(CLIPS, function=lambda x, rate: x / (1 + len(heard.append(0) or heard))))


@pytest.mark.parametrize(
    "source",
    [
        "generator = np.random.default_rng(0); draw = generator.random",
        "draw = np.random.default_rng().random",
        "draw = lambda: np.random.default_rng().random()",
        "draw = np.random.rand",
        "draw = random.random",
    ],
)
def test_random_numbers_do_not_depend_on_the_order(source):
    write(f"{source}\ndenoise = lambda samples, rate: samples * (0.5 + draw())")
    np.testing.assert_equal(enhanced(CLIPS), enhanced(reversed(CLIPS)))


def test_a_model_that_loads_on_first_use_is_not_loaded_for_each_utterance():
    write("""
        @functools.cache
        def model():
            note("load")
            until = time.process_time() + 0.3
            while time.process_time() < until:
                pass
            return 0.5
        denoise = lambda samples, rate: samples * model()
    """)
    assert_halved(enhanced([*CLIPS] * 3))
    assert events() == ["load"] * 2


THREADED = """
    pool = ThreadPoolExecutor(1)
    pool.submit(note, "load").result()
    heard = []
    def denoise(samples, rate):
        heard.append(0)
        return pool.submit(np.divide, samples, 2 if len(heard) < {patience} else 3).result()
"""


def test_threads_without_state_need_no_loading_for_each_utterance():
    write(THREADED.format(patience=1000))
    assert_halved(enhanced([*CLIPS] * 6))
    assert events() == ["load"] * 2


def test_state_that_the_trial_misses_and_no_fork_undoes_is_refused():
    write(THREADED.format(patience=5))
    with pytest.raises(EvalkitError, match=r"keeps state.*keeps_state: true"):
        enhanced([*CLIPS] * 2)
    assert_halved(enhanced([*CLIPS] * 2, target="mine.py:denoise", keeps_state=True))


def test_state_in_a_file_is_refused_in_every_run():
    write("""
        def denoise(samples, rate):
            last = float(open("last").read()) if os.path.exists("last") else 0
            open("last", "w").write(str(samples.std()))
            return samples / (1 + 10 * last)
    """)
    for _ in range(2):
        with pytest.raises(EvalkitError, match="keeps state outside itself"):
            enhanced(["u0"])


def test_a_random_command_needs_a_seed():
    Path("random_gain.py").write_text(
        "import random, sys, soundfile\n"
        "samples, rate = soundfile.read(sys.argv[1])\n"
        "soundfile.write(sys.argv[2], samples * random.Random(*sys.argv[3:]).uniform(0.1, 1), rate)\n"
    )
    command = (sys.executable, "random_gain.py", "{input}", "{output}")
    with pytest.raises(EvalkitError, match="without a seed"):
        enhanced(["u0"], command=command)
    assert enhanced(["u0"], command=command, keeps_state=False)["u0"].any()
    seeded = (*command, "{seed}")
    np.testing.assert_equal(enhanced(["u0", "u1"], command=seeded), enhanced(["u1", "u0"], command=seeded))


def test_dither_is_no_state():
    write("""
        def denoise(samples, rate):
            return samples + (np.frombuffer(os.urandom(len(samples)), np.int8) / 128 / 32768)
    """)
    np.testing.assert_allclose(enhanced(["u0"])["u0"], CLIPS["u0"], atol=1e-4)


@pytest.mark.parametrize("mute_on_trial", [False, True])
def test_a_recogniser_forgets_even_what_the_trial_clips_do_not_show(mute_on_trial):
    write(f"""
        heard = []
        def transcribe(samples, rate):
            heard.append(rate)
            return "" if {mute_on_trial} and len(samples) > 3000 else "one " * len(heard)
    """)
    speech = Speech(RATE, CLIPS, dict.fromkeys(CLIPS, "s"), Path())
    transcripts = recognizer_of("mine.py:transcribe").recognize(speech)
    assert [each.text for each in transcripts.values()] == ["one"] * 3


def test_a_streaming_denoiser_scores_as_its_stateless_twin_in_any_grid(run):
    class Streaming:
        def __init__(self):
            self.level = np.zeros(1)

        def __call__(self, samples, rate):
            power, self.level = lfilter([1e-4], [1, -0.9999], samples**2, zi=self.level)
            return samples * samples**2 / (samples**2 + power + 1e-12)

    def scores(enhancer, **settings):
        named = {"name": enhancer, "label": "Mine"}
        return dict(run(enhancers=[named], limit=4, **settings).distortion[["snr_db", "cdr"]].to_numpy())

    expected = scores(lambda samples, rate: Streaming()(samples, rate), snrs=[0, 20])
    assert scores(Streaming(), snrs=[0, 20]) == expected
    assert scores(Streaming, snrs=[20, 0], jobs=2) == expected
