import dataclasses
import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.enhancers.spectral.stft import make_framing
from evalkit.enhancers.spectral.trackers.pauses import Pauses
from evalkit.errors import EvalkitError
from tests.enhancers.spectral import equations

# A preset that uses each group of constants.
GROUPS = {
    **{tracker: {"name": "lsa", "tracker": tracker} for tracker in equations.TRACKERS},
    "p1": {"name": "lsa_pro"},
    "p2": {"name": "lsa_pro"},
    "gmem": {"name": "lsa_gmem"},
    "cep": {"name": "lsa_cep"},
    "mbeta": {"name": "mbeta"},
}
OTHER_CHOICES = {"fixed": "adaptive", "power": "db", "upward": "symmetric", (70, 300): (150, 300), 3: 9}


def changed(value):
    if value in OTHER_CHOICES:
        return OTHER_CHOICES[value]
    return tuple(map(changed, value)) if isinstance(value, tuple) else type(value)(value * 0.6)


@pytest.mark.parametrize("group", GROUPS)
def test_every_constant_can_be_set_and_has_an_effect(noisy, group):
    samples, system = noisy(8000)[0], GROUPS[group]
    usual = evalkit.enhance(samples, 8000, system)
    defaults = getattr(resolve_enhancer({**system, group: {}}).waveform, group)
    np.testing.assert_array_equal(evalkit.enhance(samples, 8000, {**system, group: {}}), usual)
    for name, value in dataclasses.asdict(defaults).items():
        output = evalkit.enhance(samples, 8000, {**system, group: {name: changed(value)}})
        assert np.isfinite(output).all() and not np.array_equal(output, usual), name


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("lsa_cep", {"alpha": 0.9}, "'alpha' has no effect with rule=cep"),
        ("lsa_pro", {"xi_floor_db": -20}, "'xi_floor_db' has no effect with rule=p1"),
        ("lsa_p1", {"p2": {"w1": 0}}, "It needs oversuppress=true"),
        ("lsa", {"minstat": {"subwindows": 4}}, "It needs tracker=minstat"),
        ("lsa", {"mbeta": {}}, "It needs gain=mbeta"),
        ("lsa", {"model": "prior"}, "It needs prior=gmm or gmm_level"),
        ("lsa_gmm", {"model": "prior", "training": {}}, "already trained"),
        ("lsa", {"tracker": "minstats"}, "Did you mean 'minstat'"),
        ("lsa", {"alhpa": 0.9}, "Did you mean 'alpha'"),
        ("lsa_pro", {"p1": {"kapa": 0.1}}, "Did you mean 'p1.kappa'"),
        ("lsa", {"alpha": 1.5}, "alpha=1.5"),
        ("lsa", {"alpha": float("nan")}, "alpha=nan"),
        ("lsa_pro", {"iterations": -1}, "iterations=-1"),
        ("lsa", {"frame_ms": 0.032}, "frame_ms=0.032"),
        ("lsa_gmem", {"gmem": {"rho_breaks_db": [20, 0]}}, "must rise"),
        ("mbeta", {"mbeta": {"beta_range": [4, 1]}}, "least and the greatest"),
        ("lsa_cep", {"cep": {"pitch_hz": [300, 70]}}, "lowest and the highest"),
        ("lsa_cep", {"cep": {"pitch_hz": [50, 60]}}, "too short to show a pitch"),
    ],
)
def test_bad_parameters_are_refused(name, parameters, message):
    with pytest.raises(EvalkitError, match=message):
        evalkit.enhance(np.zeros(100), 8000, name, **parameters)


@pytest.mark.parametrize(
    ("name", "rate", "message"),
    [
        *(("lsa", rate, "whole number of Hz") for rate in (8, 0, 8000.5, 96000, "8000", None)),
        ("mbeta", 44100, "Resample"),
    ],
)
def test_unsupported_rates_are_refused(name, rate, message):
    with pytest.raises(EvalkitError, match=message):
        evalkit.enhance(np.zeros(100), rate, name)


def test_samples_far_beyond_full_scale_are_refused():
    with pytest.raises(EvalkitError, match="full scale is ±1"):
        evalkit.enhance(np.r_[np.zeros(30000), 2e9], 8000, "lsa")


@pytest.mark.parametrize("name", ["lsa", "lsa_pro", "lsa_cep", "lg_no_gmm"])
@pytest.mark.parametrize("scale", [2.0**-13, 2.0**15])
def test_level_does_not_matter(noisy, name, scale):
    samples = noisy(8000)[0]
    output = evalkit.enhance(samples * scale, 8000, name) / scale
    np.testing.assert_allclose(output, evalkit.enhance(samples, 8000, name), atol=1e-5)


stretches = st.tuples(st.sampled_from([0, 1e-30, 1e-9, 1e-3, 30000]), st.booleans(), st.integers(1, 9000))


@pytest.mark.parametrize("tracker", equations.TRACKERS)
@given(signal=st.lists(stretches, min_size=1, max_size=4), silent_noise=st.booleans())
def test_extreme_steps_in_level_stay_finite(prior, tracker, signal, silent_noise):
    random = np.random.default_rng(0)
    parts = [level * (np.ones(size) if flat else random.uniform(-1, 1, size)) for level, flat, size in signal]
    samples = np.concatenate(parts)
    noise = np.zeros_like(samples) if silent_noise else None
    with_prior = {"name": "lg_gmm", "model": str(prior(8000))}
    for system in ("lsa", "lsa_pro", "mbeta_pro", "lsa_cep", with_prior):
        assert np.isfinite(evalkit.enhance(samples, 8000, system, noise=noise, tracker=tracker)).all()


def test_pause_averaging_recovers_when_the_noise_rises():
    framing = make_framing(8000)
    power = np.random.default_rng(0).exponential(size=(260, framing.width)).astype(np.float32)
    power[20:] *= 100
    (noise,) = Pauses().follow([power], framing, "quietest")
    assert noise[100, : framing.bins].mean() == pytest.approx(1, rel=0.1)
    assert noise[-1, : framing.bins].mean() == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize(
    "system", [{"name": "lsa_pro"}, {"name": "mbeta", "rule": "cep"}, {"name": "lg"}], ids=str
)
def test_output_does_not_depend_on_memory_layout(noisy, system):
    samples = noisy(8000)[0].astype(np.float32)
    expected = evalkit.enhance(samples, 8000, system)
    held = []
    for shift in range(1, 9):
        # Holding odd-sized arrays moves the enhancer's own buffers too.
        held += [np.empty(size + 16 * shift, np.uint8) for size in (500, 2000, 20_000, 70_000)]
        moved = np.concatenate([np.zeros(shift, np.float32), samples])[shift:]
        np.testing.assert_array_equal(evalkit.enhance(moved, 8000, system), expected)
    strided = np.repeat(samples, 2).astype(np.float64)[::2]
    strided.flags.writeable = False
    np.testing.assert_array_equal(evalkit.enhance(strided, 8000, system), expected)


def test_it_survives_pickling_after_use(noisy):
    enhancer, samples = resolve_enhancer("lsa_pro").waveform, noisy(8000)[0]
    expected = enhancer(samples, 8000)
    copy = pickle.loads(pickle.dumps(enhancer))
    assert copy == enhancer
    np.testing.assert_array_equal(copy(samples, 8000), expected)


@pytest.mark.parametrize("name", ["lsa_pro", "mbeta", "lsa_cep"])
def test_a_long_clip_needs_little_more_memory_than_its_output(name):
    samples = np.random.default_rng(0).standard_normal(8000 * 120, np.float32)
    evalkit.enhance(samples[:100], 8000, name)
    tracemalloc.start()
    evalkit.enhance(samples, 8000, name, noise=samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes + 2_000_000


NEW_PROCESS = """
import hashlib, json, numpy, evalkit
from numba.core import event
from evalkit.enhancers.spectral.curves import P2
with event.install_recorder("numba:compile") as compiled:
    output = {}
print(json.dumps([hashlib.sha256(output).hexdigest(), bool(compiled.buffer)]))
"""


@pytest.fixture
def new_process(tmp_path):
    """Evaluates an expression with a copy of the package. Gives its digest, and whether anything compiled."""
    shutil.copytree(Path(evalkit.__file__).parent, tmp_path / "evalkit", ignore=lambda *_: ["__pycache__"])
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(expression):
        command = [sys.executable, "-c", NEW_PROCESS.format(expression)]
        return json.loads(subprocess.check_output(command, env=environment, cwd=tmp_path))

    return run


@pytest.mark.slow
def test_compiled_code_is_reused_and_gives_the_same_bits(noisy, new_process, tmp_path):
    samples = noisy(8000)[0]
    np.save(tmp_path / "samples.npy", samples)
    digest = hashlib.sha256(evalkit.enhance(samples, 8000, "lsa_pro")).hexdigest()
    for compiles in (True, False):
        assert new_process("evalkit.enhance(numpy.load('samples.npy'), 8000, 'lsa_pro')") == [
            digest,
            compiles,
        ]


@pytest.mark.slow
def test_an_edit_to_a_callee_in_another_file_takes_effect(new_process, tmp_path):
    before, _ = new_process("P2().omega([0.0])")
    callee = tmp_path / "evalkit" / "kernels" / "lanes.py"
    callee.write_text(callee.read_text("utf-8").replace("factorial(power)", "factorial(power + 1)"), "utf-8")
    assert new_process("P2().omega([0.0])")[0] != before
