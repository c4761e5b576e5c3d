import io

import numpy as np
import pytest
import soundfile

from evalkit import EvalkitError
from evalkit.mixing.channels import channel_filter, codec_error, reverberate
from evalkit.samples import mean_square


def gains_db(channel, rate, hertz):
    taps = channel_filter(channel, rate).taps
    return 20 * np.log10(np.abs(np.exp(-2j * np.pi / rate * np.outer(hertz, np.arange(len(taps)))) @ taps))


def test_impulse_responses_match_fant(vectors):
    fant, impulse = np.load(vectors / "fant.npz"), np.eye(513)[256]
    np.testing.assert_allclose(channel_filter("mirs", 8000)(impulse), fant["mirs_impulse"], atol=1e-7)
    causal = np.pad(fant["g712_impulse"], (256, 0))
    np.testing.assert_allclose(channel_filter("g712", 8000)(impulse), causal, atol=1e-6)


@pytest.mark.parametrize("channel", ["g712", "mirs", "telephone"])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_channels_keep_their_response_at_higher_rates(channel, rate):
    band = [300, 1000, 2000, 3000, 3400]
    np.testing.assert_allclose(gains_db(channel, rate, band), gains_db(channel, 8000, band), atol=0.01)
    assert gains_db(channel, rate, [4200, 5000, 7000]).max() < -55


def test_telephone_band():
    np.testing.assert_allclose(gains_db("telephone", 8000, [300, 400, 3300, 3400]), [-6, 0, 0, -6], atol=0.1)
    assert gains_db("telephone", 8000, [50, 200, 3500]).max() < -80


def test_codec_matches_libsndfile():
    integers, file = np.arange(-32000, 32000, 4, dtype=np.int16), io.BytesIO()
    soundfile.write(file, integers, 8000, "ULAW", format="WAV")
    file.seek(0)
    samples = integers / 32768
    np.testing.assert_array_equal(samples + codec_error(samples, 8000), soundfile.read(file)[0])


def test_reverberation_is_aligned_on_the_direct_path_and_keeps_the_power():
    speech = np.random.default_rng(0).normal(size=500)
    room = np.zeros(900)
    room[[40, 100, 800]] = -0.2, 0.3, 0.1
    expected = -np.convolve(speech, room)[40:540]
    expected *= np.sqrt(mean_square(speech) / mean_square(expected))
    np.testing.assert_allclose(reverberate(speech, room), expected, atol=1e-9)


def test_a_silent_room_is_refused():
    with pytest.raises(EvalkitError, match="silent"):
        reverberate(np.ones(10), np.zeros(10))
