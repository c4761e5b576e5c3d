import importlib.util
from pathlib import Path

import numpy as np
import pytest

from evalkit.audio.source import AudioSource
from evalkit.enhancers.external.adapter import ExternalEnhancer

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(
    ("example", "package"),
    [
        ("five_lines", "scipy"),
        ("with_noisereduce", "noisereduce"),
        ("with_logmmse", "logmmse"),
        ("with_rnnoise", "pyrnnoise"),
    ],
)
def test_examples_bring_real_noisy_speech_closer_to_clean(real_data, example, package):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"needs {package}")
    speech = AudioSource(min((real_data / "an4").rglob("cen6-msct-b.*"))).load(8000)
    noise = AudioSource(real_data / "noisex92/f16.wav", end=10).load(8000)[: len(speech)]
    noisy = speech + noise * speech.std() / noise.std()
    enhancer = ExternalEnhancer(f"{EXAMPLES / example}.py:denoise")
    samples, adjusted = enhancer.process(noisy, 8000, None, utterance="u", condition="c")
    assert adjusted == (package == "logmmse")
    assert np.corrcoef(samples, speech)[0, 1] > np.corrcoef(noisy, speech)[0, 1] + 0.05
