import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.measures.protocol import Signals
from evalkit.measures.symptoms import STORED, symptoms


def speech_and_noise(rate):
    """Three seconds, with pauses in the first and the last half second."""
    random, time = np.random.default_rng(1), np.arange(3 * rate) / rate
    return 0.1 * random.standard_normal(len(time)) * (abs(time - 1.5) < 1), 0.01 * random.standard_normal(
        len(time)
    )


def found(process, rate=8000):
    speech, noise = speech_and_noise(rate)
    output = process(speech, noise, np.arange(len(speech)) / rate)
    return dict(zip(STORED, symptoms(Signals(output, speech, noise, rate, "", speech + noise)), strict=True))


@given(st.floats(1e-3, 10), st.sampled_from([8000, 16000, 44100]))
def test_the_mixture_at_any_level_has_only_noise_left(gain, rate):
    parts = found(lambda speech, noise, time: gain * (speech + noise), rate)
    assert parts.pop("noise_left") > 1
    assert set(parts.values()) == {0}


def test_noise_left_is_the_level_of_the_pauses_above_the_floor():
    # The floor is 25 dB below the speech's mean, and pauses are a third of the time.
    floor = 0.1**2 * 2 / 3 * 10**-2.5
    for gain in (1, 0.3):
        parts = found(lambda speech, noise, time, gain=gain: speech + gain * noise)
        assert parts["noise_left"] == pytest.approx(
            10 * np.log10(1 + (0.01 * gain) ** 2 / floor) / 3, abs=0.3
        )
        assert parts["speech_removed"] + parts["artifacts_in_pauses"] < 0.15


@pytest.mark.parametrize("rate", [8000, 16000])
def test_each_fault_is_told_from_the_others(rate):
    def tones(time):
        return 0.1 * np.sin(2 * np.pi * (500 + 600 * (time // 0.064 % 5)) * time)

    cut = found(lambda speech, noise, time: (speech + noise) * (time < 2), rate)
    assert cut["removed_late"] / cut["speech_removed"] == pytest.approx(7 / 8, abs=0.03)
    paused = found(lambda speech, noise, time: speech + noise + tones(time) * (speech == 0), rate)
    spoken = found(lambda speech, noise, time: speech + noise + tones(time) * (speech != 0), rate)
    for name, parts in {
        "speech_removed": cut,
        "artifacts_in_pauses": paused,
        "artifacts_in_speech": spoken,
    }.items():
        others = [
            parts[each]
            for each in ("speech_removed", "artifacts_in_pauses", "artifacts_in_speech")
            if each != name
        ]
        assert parts[name] > 4 * max(others)


def test_a_delay_a_gate_and_another_phase_add_no_artifacts():
    delayed = found(lambda speech, noise, time: np.roll(speech + 0.5 * noise, 8))
    gated = found(lambda speech, noise, time: (speech + noise) * (time < 2.6))
    vocoded = found(lambda speech, noise, time: speech + 0.5 * noise[::-1])
    assert max(each["artifacts_in_pauses"] for each in (delayed, gated, vocoded)) < 0.15


def test_silence_and_brief_audio():
    assert found(lambda speech, noise, time: 0 * speech)["speech_removed"] > 10
    brief = np.ones(100)
    assert symptoms(Signals(brief, brief, None, 8000, "", brief)) is None
