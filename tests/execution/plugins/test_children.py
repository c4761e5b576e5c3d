import importlib.util
import os
import pickle
import py_compile
import select
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from evalkit.enhancers.external.adapter import ExternalEnhancer
from evalkit.errors import EvalkitError
from evalkit.execution.plugins.plugin import close_all
from tests.sweep.disturbances import until

pytestmark = pytest.mark.slow

SAMPLES = np.random.default_rng(0).uniform(-0.1, 0.1, 4000).astype(np.float32)

UNRULY = """
import ctypes, os, sys
import numpy as np

def denoise(samples, rate):
    print("chatter" * 20_000)
    os.write(1, b"\\xff raw chatter\\n")
    np.seterr(all="raise")
    os.chdir("/")
    if len(samples) == 1:
        raise ValueError("too short")
    if len(samples) == 2:
        sys.exit(3)
    if len(samples) == 3:
        if not os.fork():
            ctypes.PyDLL(None).sleep(60)
        os._exit(0)
    if len(samples) == 4:
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)
    if len(samples) == 5:
        ctypes.PyDLL(None).sleep(60)
    return samples / 2
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    close_all()


def run(enhancer, samples=SAMPLES, utterance="u1"):
    return enhancer.process(samples, 8000, None, utterance=utterance, condition="test/clean").samples


def test_each_failure_is_named_and_the_next_utterance_goes_on(capfd):
    Path("mine.py").write_text(UNRULY)
    enhancer = ExternalEnhancer("mine.py:denoise", timeout=2)
    state = np.geterr(), Path.cwd()
    messages = [
        r"raised ValueError: too short \(.*mine.py, line 11\)",
        r"called sys.exit\(3\)",
        "exited with status 0",
        "crashed with signal 11",
        "timed out after 2 s",
    ]
    for length, message in enumerate(messages, 1):
        with pytest.raises(EvalkitError, match=message):
            run(enhancer, SAMPLES[:length])
    assert np.array_equal(run(enhancer), SAMPLES / 2)
    assert (np.geterr(), Path.cwd()) == state
    assert capfd.readouterr().out == ""


def test_pickled_copies_share_a_loaded_model():
    Path("mine.py").write_text(
        textwrap.dedent("""
        class Net:
            def __init__(self, gain):
                self.gain = gain
                with open("loads", "a") as log:
                    log.write("x")
            def __call__(self, samples, rate):
                return self.gain * samples
        """)
    )
    enhancer = ExternalEnhancer("mine:Net", parameters={"gain": 0.25})
    for _ in range(3):
        assert np.array_equal(run(pickle.loads(pickle.dumps(enhancer))), SAMPLES / 4)
    # Once for each order of the trial clips.
    assert Path("loads").read_text() == "xx"


def test_an_edit_that_a_pyc_would_miss_is_seen():
    Path("mine.py").write_text("from gains import GAIN\ndenoise = lambda samples, rate: GAIN * samples\n")
    gains = Path("gains.py")
    gains.write_text("GAIN = 0.50\n")
    py_compile.compile(gains)
    before, status = ExternalEnhancer("mine.py:denoise"), gains.stat()
    assert np.array_equal(run(before), SAMPLES / 2)
    gains.write_text("GAIN = 0.25\n")
    os.utime(gains, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.array_equal(run(ExternalEnhancer("mine.py:denoise")), SAMPLES / 4)
    close_all()
    assert np.array_equal(run(before), SAMPLES / 4)


def test_a_stochastic_lambda_repeats_by_utterance():
    enhancer = ExternalEnhancer(function=lambda samples, rate: samples * np.random.rand())  # noqa: NPY002
    enhancer = pickle.loads(pickle.dumps(enhancer))
    first, other, again = (run(enhancer, utterance=id) for id in ("u1", "u2", "u1"))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_function_from_a_module_that_cannot_be_imported(monkeypatch):
    Path("odd.py").write_text("GAIN = 0.5\ndef denoise(samples, rate):\n    return GAIN * samples\n")
    spec = importlib.util.spec_from_file_location("loaded_by_path", "odd.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, spec.name, module)
    spec.loader.exec_module(module)
    assert np.array_equal(run(ExternalEnhancer(function=module.denoise)), SAMPLES / 2)


def test_a_hung_child_dies_with_its_parent():
    Path("mine.py").write_text(
        "import ctypes\npipe = open('alive', 'wb', buffering=0)\npipe.write(b'x')\n"
        "ctypes.PyDLL(None).sleep(60)\n"
    )
    os.mkfifo("alive")
    script = "from evalkit.enhancers.external.adapter import *; ExternalEnhancer('mine.py:f').check()"
    environment = os.environ | {"TMPDIR": str(Path.cwd())}
    with (
        subprocess.Popen([sys.executable, "-c", script], env=environment) as parent,
        Path("alive").open("rb", buffering=0) as pipe,
    ):
        assert pipe.read(1) == b"x"
        parent.kill()
        assert select.select([pipe], [], [], 20)[0]
        assert pipe.read(1) == b""
    until(lambda: not list(Path().glob("evalkit-*")))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "absent.py:denoise"}, "there is no Python file"),
        ({"target": "mine.py:denoize"}, "Did you mean 'denoise'"),
        ({"target": "mine.py:denoise", "parameters": {"strenth": 1}}, "Did you mean 'strength'"),
        ({"target": "mine.py:unary"}, r"cannot be called with \(samples, rate\)"),
        ({"target": "broken.py:denoise"}, "SyntaxError"),
        ({"command": "cp {input}"}, "must have {output}"),
        ({"command": "no-such-program {input} {output}"}, "not on the PATH"),
        ({"command": "cat {input} > {output}"}, "no shell"),
        ({"command": "cp {input} {output}", "parameters": {"timout": 1}}, "timout"),
        ({"command": "cp {input} {output}", "target": "mine.py:denoise"}, "exactly one"),
    ],
)
def test_mistakes_are_refused_before_any_audio(settings, message):
    Path("mine.py").write_text("def denoise(samples, rate, strength=1): ...\ndef unary(samples): ...\n")
    Path("broken.py").write_text("def denoise(:\n")
    with pytest.raises(EvalkitError, match=message):
        ExternalEnhancer(**settings).check()
