import numpy as np
import pytest
from scipy.stats import zscore

from evalkit import EvalkitError, mfcc, mix
from evalkit.features.kaldi import log_energy
from evalkit.measures.distortion import DistortionSums, cepstral_distortion, clean_cepstra
from evalkit.measures.signal_quality import measure

NOISE = np.random.default_rng(0).normal(0, 0.1, 40000)


@pytest.fixture(scope="module")
def speech(vectors):
    return np.load(vectors / "fant.npz")["speech"] / 32768


@pytest.mark.parametrize("variance", [True, False])
def test_the_ratio_pools_frames_over_utterances(speech, variance):
    pairs = [
        (mix(clean, NOISE, snr, 8000).samples, clean) for clean, snr in ((speech, 0), (speech[:9000], 30))
    ]
    normalized = []
    for pair in pairs:
        noisy, clean = (mfcc(samples, 8000).astype(float) for samples in pair)
        energy = log_energy(pair[1], 8000)
        kept = energy > 5 + energy[energy > 0].mean() / 2
        normalize = zscore if variance else lambda cepstra: cepstra - cepstra.mean(axis=0)
        normalized.append([normalize(noisy[kept, 1:]), normalize(clean[kept, 1:])])
    noisy, clean = np.concatenate(normalized, axis=1)
    sums = sum((cepstral_distortion(*pair, 8000, variance) for pair in pairs), DistortionSums())
    assert sums.frames == len(clean)
    assert sums.ratio == pytest.approx(np.mean(((noisy - clean) ** 2).sum(axis=0) / (clean**2).sum(axis=0)))


@pytest.mark.parametrize("silence", [0, 40000])
def test_pauses_do_not_count(silence):
    clean = np.pad(NOISE[:16000] * np.repeat([0.002, 1], 8000), (silence, 0))
    assert cepstral_distortion(clean, clean, 8000).frames == 100


def test_landmarks_of_the_ratio(speech):
    clean = clean_cepstra(speech, 8000)
    assert clean.compare(speech).ratio == 0
    assert clean.compare(speech / 2).ratio == pytest.approx(0, abs=1e-6)
    muted = clean.compare(np.zeros_like(speech))
    assert (muted.ratio, muted.muted, muted.frames) == (2, 1, clean.compare(speech).frames)
    assert clean.compare(NOISE[: len(speech)]).ratio == pytest.approx(2, abs=0.3)


def test_a_run_takes_both_ratios_as_the_function_does_and_muting_wins_neither(speech):
    noisy = mix(speech, NOISE, 0, 8000)
    found = measure(["cdr", "cdr_cmn"], noisy.samples, noisy.speech, None, 8000)
    alone = [cepstral_distortion(noisy.samples, noisy.speech, 8000, each).ratio for each in (True, False)]
    assert list(found.values()) == pytest.approx(alone)
    assert max(alone) < 2
    assert measure(["cdr", "cdr_cmn"], 0 * speech, speech, None, 8000) == {"cdr": 2, "cdr_cmn": 2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "clean", [np.zeros(4000), NOISE[:0], NOISE[:200], NOISE[:280], np.tile(NOISE[:80], 50)]
)
def test_an_utterance_without_speech_adds_nothing(clean):
    sums = cepstral_distortion(NOISE[: len(clean)], clean, 8000)
    assert sums == DistortionSums()
    assert sums.ratio is None


def test_another_length_is_refused(speech):
    with pytest.raises(EvalkitError, match="frames"):
        cepstral_distortion(speech[:-800], speech, 8000)
