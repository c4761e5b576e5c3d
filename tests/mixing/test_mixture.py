import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from evalkit import EvalkitError, mix
from evalkit.mixing.channels import CHANNELS
from evalkit.mixing.generated import generate_room
from evalkit.mixing.levels import active_power
from evalkit.mixing.mixture import SilentSpeechError, transmit

SPEECH = 0.1 * np.sin(np.arange(4000) / 2) * np.hanning(4000)
NOISE = np.random.default_rng(0).normal(0, 0.1, 40000)


def snr_db(speech, noise):
    return 20 * np.log10(np.linalg.norm(speech.astype(float)) / np.linalg.norm(noise.astype(float)))


@given(
    snr=st.floats(-30, 60),
    gain=st.sampled_from([1e-4, 1, 20]),
    noise_length=st.integers(50, len(NOISE)),
    dtype=st.sampled_from([np.float32, np.float64]),
    channel=st.sampled_from(CHANNELS),
    rate=st.sampled_from([8000, 16000]),
    reverberant=st.booleans(),
)
def test_the_parts_add_up_to_the_named_snr_without_clipping(
    snr, gain, noise_length, dtype, channel, rate, reverberant
):
    assume(channel != "telephone" or snr <= 35)
    speech, room = (gain * SPEECH).astype(dtype), generate_room(0.3, rate) if reverberant else None
    mixture = mix(speech, NOISE[:noise_length], snr, rate, channel=channel, room=room)
    np.testing.assert_array_equal(mixture.samples, mixture.speech + mixture.noise)
    for part in (mixture.samples, mixture.speech, mixture.noise, mixture.reference):
        assert (part.dtype, part.shape) == (dtype, speech.shape)
        assert np.abs(part).max() <= 1
    tolerance = 0.05 if channel == "telephone" else 1e-4
    assert snr_db(mixture.speech, mixture.noise) == pytest.approx(snr, abs=tolerance)
    dry = transmit(speech, rate, channel=channel)
    np.testing.assert_allclose(mixture.reference / mixture.scale, dry.speech / dry.scale, atol=1e-6)


@pytest.mark.parametrize(("channel", "snr"), [("g712", 10), ("mirs", 5)])
def test_matches_fant(vectors, channel, snr):
    fant = np.load(vectors / "fant.npz")
    speech, noise, start = fant["speech"] / 32768, fant["noise"] / 32768, int(fant["noise_start"])
    mixture = mix(speech, noise, snr, 8000, level="p56", channel=channel, noise_start=start)
    np.testing.assert_allclose(32768 * mixture.samples, fant[f"mix_{channel}"], atol=0.55, rtol=0)


def test_p56_without_a_channel_measures_what_is_mixed():
    mixture = mix(np.pad(SPEECH, 8000), NOISE, 10, 8000, level="p56")
    ratio = active_power(mixture.speech, 8000) / np.mean(mixture.noise**2)
    assert 10 * np.log10(ratio) == pytest.approx(10, abs=1e-6)
    assert snr_db(mixture.speech, mixture.noise) < 6


@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_telephone_adds_only_its_codec_error(rate):
    assert (
        33
        < snr_db(*(getattr(transmit(SPEECH, rate, channel="telephone"), p) for p in ("speech", "noise")))
        < 40
    )
    for gain in (1, 0.01):
        mixture = mix(gain * SPEECH, NOISE, 30, rate, channel="telephone")
        assert snr_db(mixture.speech, mixture.noise) == pytest.approx(30, abs=0.02)
    with pytest.raises(EvalkitError, match="codec alone"):
        mix(SPEECH, NOISE, 45, rate, channel="telephone")


@given(speech_offset=st.floats(-0.5, 0.5), noise_offset=st.floats(-0.5, 0.5), p56=st.booleans())
def test_an_offset_counts_as_neither_speech_nor_noise(speech_offset, noise_offset, p56):
    mixture = mix(SPEECH + speech_offset, NOISE + noise_offset, 10, 8000, level="p56" if p56 else "rms")
    speech, noise = (part - part.mean() for part in (mixture.speech, mixture.noise))
    audible = (active_power(speech, 8000) if p56 else speech.var()) / noise.var()
    assert 10 * np.log10(audible) == pytest.approx(10, abs=0.3 if p56 else 0.05)
    assert abs(mixture.reference.mean()) < 0.11 * mixture.reference.std()


def test_speech_beyond_the_meter_has_an_active_level():
    speech = np.pad(SPEECH, 8000)
    usual, quiet = (mix(gain * speech, NOISE, 10, 8000, level="p56") for gain in (1, 1e-4))
    assert snr_db(quiet.speech, quiet.noise) == pytest.approx(snr_db(usual.speech, usual.noise), abs=0.2)
    brief = mix(SPEECH[2000:2020], NOISE, 10, 8000, level="p56")
    assert snr_db(brief.speech, brief.noise) == pytest.approx(10, abs=1e-6)


def test_each_utterance_gets_its_own_excerpt_without_a_key():
    utterances = np.random.default_rng(1).integers(-3000, 3000, (10, 4000)) / 32768
    starts = [mix(speech, NOISE, 0, 8000).noise_start for speech in utterances]
    assert len(set(starts)) == 10
    assert mix(np.float32(0.3 * utterances[0] + 0.1), NOISE, 5, 8000).noise_start == starts[0]


def test_the_excerpt_depends_on_seed_and_key_alone():
    start = mix(SPEECH, NOISE, 0, 8000, key="u").noise_start
    other = mix(SPEECH[::-1] * 3, NOISE, 20, 8000, key="u", level="p56", channel="mirs")
    assert other.noise_start == start
    assert mix(SPEECH, NOISE, 0, 8000, 2, key="u").noise_start != start
    assert mix(SPEECH, NOISE, 0, 8000, key="v").noise_start != start


@pytest.mark.parametrize("length", [700, 4000, 40000])
def test_the_noise_is_the_excerpt_looped_if_need_be(length):
    mixture = mix(SPEECH, NOISE[:length], 0, 8000)
    excerpt = np.resize(np.roll(NOISE[:length], -mixture.noise_start), len(SPEECH))
    np.testing.assert_allclose(mixture.noise / mixture.noise.std(), excerpt / excerpt.std())
    assert length < len(SPEECH) or mixture.noise_start + len(SPEECH) <= length


@pytest.mark.parametrize("quiet", [0, 1e-4])
@pytest.mark.parametrize("audible", [10, 15000])
def test_silent_stretches_are_passed_over(quiet, audible):
    noise = NOISE * np.where(np.arange(len(NOISE)) < len(NOISE) - audible, quiet, 1)
    for seed in range(20):
        start = mix(SPEECH, noise, 0, 8000, seed).noise_start
        assert start + len(SPEECH) > len(NOISE) - audible


def test_a_long_noise_is_not_copied():
    noise = np.tile(NOISE, 100).astype(np.float32)
    mix(SPEECH, NOISE, 0, 8000, channel="g712")
    tracemalloc.start()
    mix(SPEECH, noise, 0, 8000, channel="g712")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(noise) / 4


@pytest.mark.parametrize("speech", [SPEECH, np.array([-1, 32767 / 32768]), np.zeros(5), np.zeros(0)])
def test_clean_speech_passes_unchanged(speech):
    mixture = transmit(speech, 8000)
    np.testing.assert_array_equal(mixture.samples, speech)
    assert mixture.scale == 1


@pytest.mark.parametrize(
    ("speech", "level"), [(np.zeros(99), "rms"), (np.zeros(0), "rms"), (np.full(99, 0.1), "p56")]
)
def test_silent_speech_has_its_own_error(speech, level):
    with pytest.raises(SilentSpeechError):
        mix(speech, NOISE, 0, 8000, level=level)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": np.zeros(9000)}, "noise is silent"),
        ({"noise": np.full(9000, 0.1)}, "noise is silent"),
        ({"noise": np.zeros(0)}, "noise is empty"),
        ({"noise": np.ones(9000, np.int16)}, "noise must be floats"),
        ({"noise": np.ones((9000, 2))}, "noise must be one-dimensional"),
        ({"noise": np.append(NOISE[:99], np.nan)}, "sample 99 is nan"),
        ({"snr_db": np.nan}, "snr_db"),
        ({"level": "p65"}, "Did you mean 'p56'"),
        ({"channel": "G.712"}, "Did you mean 'g712'"),
        ({"channel": "mirs", "rate": 4000}, "at least 8000"),
        ({"noise_start": -1}, "noise_start"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(EvalkitError, match=message) as caught:
        mix(**{"speech": SPEECH, "noise": NOISE, "snr_db": 0, "rate": 8000} | changes)
    assert not isinstance(caught.value, SilentSpeechError)
