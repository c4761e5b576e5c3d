import pickle
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from evalkit.audio.headers import probe
from evalkit.audio.io import read_audio, write_audio
from evalkit.audio.resample import resample
from evalkit.audio.source import AudioSource
from evalkit.errors import EvalkitError
from evalkit.storage.digests import digest
from tests.corpora.samples import recording, refusal, shorten_sphere

TONE = 0.5 * np.sin(2 * np.pi * 440 * np.arange(8000) / 8000)
WAV_SUBTYPES = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
WAV_SUBTYPES += ["IMA_ADPCM", "MS_ADPCM", "GSM610", "G721_32"]
ENCODINGS = [
    *(("WAV", subtype, "FILE") for subtype in WAV_SUBTYPES),
    *((container, "PCM_24", "FILE") for container in ("WAVEX", "RF64", "FLAC")),
    ("WAV", "PCM_16", "BIG"),
    ("NIST", "PCM_16", "BIG"),
    ("NIST", "PCM_16", "LITTLE"),
    ("NIST", "ULAW", "FILE"),
    ("AIFF", "PCM_16", "FILE"),
]


@pytest.mark.parametrize(("container", "subtype", "endian"), ENCODINGS)
def test_every_encoding_is_read_whole_and_in_part_and_refused_if_cut(tmp_path, container, subtype, endian):
    path = tmp_path / "tone.wav"
    soundfile.write(path, TONE, 8000, subtype, endian, container)
    samples, rate = read_audio(path)
    assert (samples.dtype, rate) == (np.float32, 8000)
    assert np.std(samples[:8000] - TONE) < 0.1 * np.std(TONE)
    np.testing.assert_array_equal(AudioSource(path, start=0.25, end=0.5).load(8000), samples[2000:4000])
    path.write_bytes(path.read_bytes()[:-200])
    assert "truncated" in refusal(probe, path)


@pytest.mark.parametrize("declared", [0xFFFFFFFF, 0x7FFFF000, 0])
def test_wav_written_to_a_pipe_is_whole(tmp_path, declared):
    expected = recording(tmp_path / "a.wav")[:, 0]
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", declared)
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav")[0], expected)


def test_a_channel_must_be_chosen(tmp_path):
    frames = recording(tmp_path / "call.sph", channels=2)
    np.testing.assert_array_equal(read_audio(tmp_path / "call.sph", 1)[0], frames[:, 1])
    assert "has 2 channels" in refusal(read_audio, tmp_path / "call.sph")
    assert "no channel 2" in refusal(read_audio, tmp_path / "call.sph", 2)


def test_shorten(tmp_path):
    values = np.random.default_rng(0).integers(-128, 128, (400, 2))
    shorten_sphere(tmp_path / "pcm.sph", values * 50)
    np.testing.assert_array_equal(read_audio(tmp_path / "pcm.sph", 1)[0] * 32768, values[:, 1] * 50)
    shorten_sphere(tmp_path / "ulaw.sph", values, mu_law=True)
    code = np.where(values[:, 0] < 0, -values[:, 0] - 1, values[:, 0])
    g711 = np.sign(values[:, 0]) * (((code % 16 * 8 + 132) << (code // 16)) - 132)
    np.testing.assert_array_equal(read_audio(tmp_path / "ulaw.sph", 0)[0] * 32768, g711)
    (tmp_path / "cut.sph").write_bytes((tmp_path / "pcm.sph").read_bytes()[:-100])
    assert "truncated" in refusal(read_audio, tmp_path / "cut.sph", 0)


@pytest.mark.parametrize("name", ["a.wav", "a.sph", "a.flac"])
@given(
    changes=st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=4), size=st.integers(0, 1400)
)
def test_a_damaged_file_is_read_or_named_in_an_error(tmp_path_factory, name, changes, size):
    path = tmp_path_factory.getbasetemp() / name
    recording(path, 0.02)
    content = bytearray(path.read_bytes())
    for position, value in changes.items():
        content[position] = value
    path.write_bytes(content[: size + 200] if changes else content[:size])
    try:
        assert np.isfinite(read_audio(path)[0]).all()
    except EvalkitError as error:
        assert name in str(error)


def test_writing_never_clips_or_stores_nan(tmp_path):
    write_audio(tmp_path / "loud.wav", 4 * TONE, 8000)
    np.testing.assert_allclose(soundfile.read(tmp_path / "loud.wav")[0], 4 * TONE, atol=1e-6)
    assert "would clip" in refusal(write_audio, tmp_path / "b.wav", 4 * TONE, 8000, bits=16)
    assert "would clip" in refusal(write_audio, tmp_path / "b.flac", 4 * TONE, 8000)
    assert "finite" in refusal(write_audio, tmp_path / "b.wav", np.array([np.nan]), 8000)
    assert "'.wav'" in refusal(write_audio, tmp_path / "b.wave", TONE, 8000)
    assert [path.name for path in tmp_path.iterdir()] == ["loud.wav"]


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.sph"])
def test_16_bit_samples_survive_exactly(tmp_path, name):
    integers = np.arange(-32768, 32768, 3, dtype=np.int16)
    write_audio(tmp_path / name, integers / 32768, 16000, bits=16)
    np.testing.assert_array_equal(soundfile.read(tmp_path / name, dtype="int16")[0], integers)


def test_resampling_keeps_phase_and_removes_aliases():
    time = np.arange(19980) / 19980
    mixed = 0.5 * np.sin(2 * np.pi * 440 * time) + 0.4 * np.sin(2 * np.pi * 4300 * time)
    resampled = resample(mixed, 19980, 8000)
    assert len(resampled) == 8000
    np.testing.assert_allclose(resampled[400:-400], TONE[400:-400], atol=1e-4)


def test_a_source_travels_and_its_fingerprint_follows_the_file(tmp_path):
    recording(tmp_path / "a.wav")
    source = AudioSource(tmp_path / "a.wav", 0, 0.5)
    assert {pickle.loads(pickle.dumps(source))} == {source}
    before = digest(source.fingerprint())
    recording(tmp_path / "a.wav", 2)
    assert digest(source.fingerprint()) != before
    assert source.seconds() == 1.5
