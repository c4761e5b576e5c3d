"""Compressed audio, and files whose headers do not tell how much they hold."""

import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit.audio.folders import audio_files, by_stem, walk_files
from evalkit.audio.headers import probe
from evalkit.audio.io import read_audio
from evalkit.audio.pipes import PipedSource
from evalkit.audio.source import AudioSource
from evalkit.errors import EvalkitError
from tests.corpora.samples import encode, recording, refusal

RATE = 48000
TIMES = np.arange(3 * RATE) / RATE
# Its pitch never repeats, so any delay shows. The burst makes the first frames the largest.
SWEEP = 0.3 * np.sin(2 * np.pi * (200 * TIMES + 300 * TIMES**2))
SWEEP[: RATE // 4] += np.random.default_rng(0).normal(0, 0.02, RATE // 4)
STREAMS = {
    "a.mp3": ("mp3", "mp3", {}),
    "piped.mp3": ("mp3", "mp3", {"piped": True}),
    "a.mp2": ("mp2", "mp2", {}),
    "a.m4a": ("ipod", "aac", {}),
    "piped.m4a": ("ipod", "aac", {"piped": True, "movflags": "empty_moov", "frag_duration": "500000"}),
    "alac.m4a": ("ipod", "alac", {}),
    "a.aac": ("adts", "aac", {}),
    "a.opus": ("ogg", "libopus", {}),
    "a.oga": ("ogg", "flac", {}),
    "a.webm": ("webm", "libopus", {}),
    "piped.webm": ("webm", "libopus", {"piped": True}),
    "piped.flac": ("flac", "flac", {"piped": True}),
}


def write(folder, name):
    container, codec, options = STREAMS[name]
    return encode(folder / name, SWEEP, RATE, container, codec, **options)


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_is_read_whole_and_aligned_and_refused_if_cut(tmp_path, name):
    path = write(tmp_path, name)
    samples, rate = read_audio(path)
    assert rate == RATE
    assert abs(len(samples) - len(SWEEP)) < 0.03 * RATE
    assert probe(path).frames == len(samples)
    assert np.std(samples[: 2 * RATE] - SWEEP[: 2 * RATE]) < 0.1 * np.std(SWEEP)
    np.testing.assert_array_equal(read_audio(path, start=1, end=2)[0], samples[RATE : 2 * RATE])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10 + 1])
    assert "truncated" in (message := refusal(probe, path)) and name in message


@pytest.mark.parametrize("name", ["a.mp3", "piped.mp3"])
def test_a_tag_after_an_mp3_changes_nothing(tmp_path, name):
    path = write(tmp_path, name)
    expected = read_audio(path)[0]
    path.write_bytes(path.read_bytes() + b"TAGTitle".ljust(128, b"\0"))
    np.testing.assert_array_equal(read_audio(path)[0], expected)


@pytest.mark.parametrize("name", ["a.oga", "a.opus", "piped.flac", "piped.webm"])
def test_a_stream_that_lost_its_middle_is_refused(tmp_path, name):
    path = write(tmp_path, name)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 4 // 10] + content[len(content) * 6 // 10 :])
    assert name in refusal(read_audio, path)


def test_ogg_streams_in_a_row_are_all_read(tmp_path):
    path = tmp_path / "both.opus"
    path.write_bytes(write(tmp_path, "a.opus").read_bytes() + write(tmp_path, "a.opus").read_bytes())
    assert probe(path).seconds == pytest.approx(6, abs=0.03)


@pytest.mark.parametrize("name", ["a.mp3", "piped.mp3", "a.m4a", "a.opus", "piped.webm"])
@settings(max_examples=15)
@given(changes=st.dictionaries(st.integers(0, 1500), st.integers(0, 255), max_size=4))
def test_a_damaged_stream_is_read_or_named_in_an_error(tmp_path_factory, name, changes):
    container, codec, options = STREAMS[name]
    path = encode(tmp_path_factory.getbasetemp() / name, SWEEP[:9600], RATE, container, codec, **options)
    content = bytearray(path.read_bytes())
    for position, value in changes.items():
        content[position % len(content)] = value
    path.write_bytes(content)
    try:
        assert np.isfinite(read_audio(path)[0]).all()
    except EvalkitError as error:
        assert name in str(error)


def test_a_wav_may_end_in_a_chunk_but_not_in_more_audio(tmp_path):
    path = tmp_path / "a.wav"
    expected = recording(path)[:, 0]
    content = path.read_bytes()
    path.write_bytes(content + b"LIST" + struct.pack("<I", 9000) + b"x" * 9000)
    np.testing.assert_array_equal(read_audio(path)[0], expected)
    path.write_bytes(content[:40] + struct.pack("<I", 2000) + content[44:])
    assert "goes on for 14,000 bytes" in refusal(probe, path)


def test_a_pipe_may_give_a_stream_but_not_hide_a_truncated_file(tmp_path):
    path = write(tmp_path, "piped.mp3")
    piped = PipedSource(tmp_path, commands=(("cat", str(path)),), inputs=(path,))
    np.testing.assert_array_equal(piped.read()[0], AudioSource(path).read()[0])
    recording(path, format="WAV")
    path.write_bytes(path.read_bytes()[:9000])
    assert "truncated" in refusal(piped.read)


def test_no_file_in_a_folder_is_passed_over_without_a_word(tmp_path, caplog):
    for name in ("a.wav", "no_suffix", ".hidden.wav"):
        recording(tmp_path / name, format="WAV")
    for name in ("a.mp4", "a.raw", "b.raw", "c.wma", "dictation.dss"):
        (tmp_path / name).write_bytes(bytes(100))
    (tmp_path / "notes").write_text("Recorded on Monday")
    found = audio_files(walk_files(tmp_path))
    assert [file.name for file in found] == ["a.wav", "b.raw", "c.wma", "no_suffix"]
    assert all(name in caplog.text for name in (".hidden.wav", "a.mp4", "a.raw", "dictation.dss"))
    assert "notes" not in caplog.text
    assert "no header" in refusal(probe, found[1]) and "c.wma" in refusal(probe, found[2])


def test_files_of_one_name_must_not_differ(tmp_path):
    for name in ("x/a.wav", "x/a.flac", "x/b.wav", "y/b.wav"):
        recording(tmp_path / name)
    for name in ("x/c.wav", "y/c.wav"):
        soundfile.write(tmp_path / name, SWEEP, RATE)
    problems = []
    chosen = by_stem(walk_files(tmp_path), [".wav"], problems)
    assert (chosen["a"], chosen["c"]) == (tmp_path / "x/a.wav", tmp_path / "x/c.wav")
    assert len(problems) == 1 and "'b' could be any of" in problems[0]
