from pathlib import Path

import numpy as np
import pytest

import evalkit
from evalkit.audio.source import AudioSource
from evalkit.extras import missing_modules
from evalkit.testing import check_enhancer

pytestmark = pytest.mark.skipif(bool(missing_modules("rivals")), reason="needs the rivals extra")


@pytest.fixture
def enhance(real_data):
    weights = {"gtcrn": {"model": str(real_data / "gtcrn/gtcrn_simple.onnx")}}
    return lambda samples, rate, name: evalkit.enhance(samples, rate, name, **weights.get(name, {}))


def speech_and_mixture(real_data, rate):
    speech = AudioSource(min((real_data / "an4").rglob("cen6-msct-b.*"))).load(rate)
    mixture = evalkit.mix(speech, AudioSource(real_data / "noisex92/f16.wav").load(rate), 0, rate)
    return mixture.speech, mixture.samples


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("name", ["rnnoise", "gtcrn"])
def test_a_rival_helps_at_any_rate_without_delay_or_memory(real_data, enhance, name, rate):
    speech, noisy = speech_and_mixture(real_data, rate)
    first = enhance(noisy, rate, name)
    assert np.corrcoef(first, speech)[0, 1] > np.corrcoef(noisy, speech)[0, 1] + 0.1
    np.testing.assert_array_equal(enhance(noisy, rate, name), first)


@pytest.mark.parametrize("name", ["rnnoise", "gtcrn"])
def test_a_rival_conforms(enhance, name):
    check_enhancer(lambda samples, rate: enhance(samples, rate, name), rates=[16000])


def test_rnnoise_agrees_with_its_own_wrapper(real_data, enhance):
    noisy = np.rint(speech_and_mixture(real_data, 48000)[1] * 32768) / 32768
    theirs = evalkit.enhance(
        noisy * 32768 / 32767, 48000, f"{Path(__file__).parents[2]}/examples/with_rnnoise.py:denoise"
    )
    np.testing.assert_allclose(enhance(noisy, 48000, "rnnoise"), theirs * 32767 / 32768, atol=1.5 / 32768)


def test_gtcrn_agrees_with_pytorchs_transform_as_its_authors_use_it(real_data, enhance):
    onnxruntime, torch = map(pytest.importorskip, ("onnxruntime", "torch"))
    noisy, framing = speech_and_mixture(real_data, 16000)[1], (512, 256, 512, torch.hann_window(512) ** 0.5)
    session = onnxruntime.InferenceSession(real_data / "gtcrn/gtcrn_simple.onnx")
    inputs, frames = {each.name: np.zeros(each.shape, np.float32) for each in session.get_inputs()}, []
    for frame in torch.view_as_real(
        torch.stft(torch.from_numpy(noisy), *framing, return_complex=True)
    ).unbind(1):
        outputs = session.run(None, inputs | {"mix": frame[None, :, None].numpy()})
        inputs = dict(zip(inputs, outputs, strict=True))
        frames.append(outputs[0][0])
    theirs = torch.istft(torch.view_as_complex(torch.from_numpy(np.hstack(frames))), *framing).numpy()
    np.testing.assert_allclose(enhance(noisy, 16000, "gtcrn")[: len(theirs)], theirs, atol=1e-5)


def test_other_weights_are_refused(tmp_path):
    (tmp_path / "notes.onnx").write_text("not a model")
    with pytest.raises(evalkit.EvalkitError, match=r"notes\.onnx is not GTCRN's"):
        evalkit.enhance(np.zeros(800), 8000, "gtcrn", model=str(tmp_path / "notes.onnx"))
