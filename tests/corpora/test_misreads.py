"""Inputs that could pass for others: a field that goes unused, a row that ends early, a file left out."""

import shutil

import numpy as np
import pytest
import soundfile

from tests.corpora.miniatures import write
from tests.corpora.samples import encode, load, recording, refusal, rows
from tests.corpora.test_layouts import kaldi_dir, lhotse_file, only_audio
from tests.corpora.test_manifest import manifest

ROW = '{"id": "u", "audio": "a.wav", %s}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROW % '"text": null', "Line 1 needs a string or a number as 'text'"),
        (ROW % '"text": NaN', "as 'text'"),
        (ROW % '"text": "a", "Text": "b"', "more than one 'text'"),
        (ROW % '"text": "a", "end": 0.5, "end": 1', "more than one 'end'"),
        ("id,audio,text\nu,a.wav", "Line 2 ends before its 'text'"),
        ("id\taudio\ttext\nu\ta.wav\n", "Line 2 ends before its 'text'"),
        ("id,audio,text,start,end\nu,a.wav,a,0.2", "ends before its 'end'"),
        ("id,audio,text,onset,offset\nu,a.wav,a,0.2,0.6", "start 0.2 and offset 0.6 differ"),
        ("id,audio,text,start,end,duration\nu,a.wav,a,0.2,1,0.4", "duration 0.4 is not the time"),
        ("id,audio,text,duration\nu,a.wav,a,2.7", "past the end"),
        ("id,audio,text,duration\nu,a.wav,a,1", "rounded"),
        ("id,audio,text,start,duration_ms\nu,a.wav,a,0.2,400", "to 'duration'"),
        ("id,audio,text,snr,noise_type\nu,a.wav,a,5,car", "to 'noise'"),
        ("id,audio,text,clean_path\nu,a.wav,a,b.wav", "to 'clean'"),
        ("id,audio,text,noise,snr_db\nu,a.wav,a,none,5", "snr_db is 5"),
        ("id,audio,text,noise,clean\nu,a.wav,a,none,b.wav", "names other audio"),
    ],
)
def test_a_manifest_that_could_be_misread_is_refused(tmp_path, text, cause):
    recording(tmp_path / "a.wav", 1.4)
    recording(tmp_path / "b.wav", 1.4)
    assert cause in refusal(manifest, tmp_path, text)


@pytest.mark.parametrize(
    ("columns", "cells", "span"),
    [
        ("duration", "0.5", slice(4000)),
        ("duration", "1.45", slice(None)),
        ("dur", "1.38", slice(None)),
        ("start,offset,duration", ",0.25,0.5", slice(2000, 6000)),
        ("startTime,endTime,duration_s", "0.25,0.75,0.5", slice(2000, 6000)),
        ("duration_ms,remark", "1400", slice(None)),
    ],
)
def test_every_time_in_a_row_counts(tmp_path, columns, cells, span):
    samples = recording(tmp_path / "a.wav", 1.4)[:, 0]
    corpus = manifest(tmp_path, f"id,audio,text,{columns}\nu,a.wav,a,{cells}\n")
    np.testing.assert_array_equal(only_audio(corpus)[0], samples[span])


def test_empty_transcripts_are_named_in_the_results(tmp_path):
    recording(tmp_path / "a.wav")
    corpus = manifest(tmp_path, "id,audio,text,speaker\nu,a.wav,a,s\nv,a.wav,,s\n")
    assert corpus.notes == ["These transcripts are empty, so any word heard there is an insertion: v."]


def test_a_folder_of_two_manifests_is_refused(tmp_path):
    write(tmp_path / "manifest.csv", "id,audio,text\n")
    write(tmp_path / "manifest.tsv", "id\taudio\ttext\n")
    assert "Name the manifest" in refusal(load, "manifest", tmp_path, root=tmp_path)


def call(folder, channel, spoken, held=(0, 1), **fields):
    """A Lhotse cut of call.wav, with a half-second supervision on each of the channels `spoken`."""
    source = {"type": "file", "channels": list(held), "source": "call.wav"}
    said = [
        {"id": f"s{n}", "start": n / 2, "duration": 0.5, "channel": each, "text": "a"}
        for n, each in enumerate(spoken)
    ]
    cut = {"id": "c", "start": 0, "duration": 1, "channel": channel, "supervisions": said}
    return lhotse_file(
        folder / "cuts.jsonl.gz", cut | {"recording": {"id": "r", "sources": [source]} | fields}
    )


@pytest.mark.parametrize("channel", [None, 0])
def test_each_supervision_is_read_from_its_own_channel(tmp_path, channel):
    frames = recording(tmp_path / "call.wav", channels=2)
    corpus = load("lhotse", tmp_path, root=call(tmp_path, [0, 1], [0, [1]]), channel=channel)
    left, right = (each.audio.load(8000) for each in corpus.test_sets[0].utterances)
    np.testing.assert_array_equal([left, right], [frames[:4000, 0], frames[4000:, 1]])


def test_a_cut_must_hold_the_channel_of_its_supervision(tmp_path):
    frames = recording(tmp_path / "call.wav", channels=2)
    array = call(tmp_path, [0, 1], [[0, 1]])
    assert "corpus.channel" in refusal(load, "lhotse", tmp_path, root=array)
    np.testing.assert_array_equal(
        only_audio(load("lhotse", tmp_path, root=array, channel=1))[0], frames[:, 1]
    )
    assert "lacks the channel" in refusal(load, "lhotse", tmp_path, root=call(tmp_path, 0, [1]))
    saved = recording(tmp_path / "call.wav")[:, 0]
    np.testing.assert_array_equal(
        only_audio(load("lhotse", tmp_path, root=call(tmp_path, 0, [1], [0])))[0], saved
    )


def test_lhotses_resampling_narrows_the_band(tmp_path):
    low, high = (0.3 * np.sin(2 * np.pi * hertz * np.arange(16000) / 16000) for hertz in (500, 6000))
    soundfile.write(tmp_path / "call.wav", low + high, 16000)
    steps = [{"name": "Resample", "kwargs": {"target_sampling_rate": rate}} for rate in (8000, 16000)]
    samples, rate = only_audio(load("lhotse", tmp_path, root=call(tmp_path, 0, [0], [0], transforms=steps)))
    assert rate == 16000
    np.testing.assert_allclose(samples[500:-500], low[500:-500], atol=1e-3)


def test_kaldi_sides_of_a_call_are_its_channels(tmp_path, caplog):
    frames = recording(tmp_path / "call.wav", channels=2)
    corpus = kaldi_dir(
        tmp_path,
        "x call.wav\ny call.wav\nspare call.wav\n",
        "a one\nb two\n",
        {"channel": 0},
        segments="a x 0 1\nb y 0 1\n",
        reco2file_and_channel="x call A\ny call B\n",
        stm="",
    )
    np.testing.assert_array_equal([u.audio.load(8000) for u in corpus.test_sets[0].utterances], frames.T)
    assert "are not used: spare" in caplog.text and "no glm" in caplog.text


@pytest.mark.parametrize(
    ("entry", "tables", "cause"),
    [
        ("u wav.ark:12", {}, "within an archive"),
        ("u a.wav", {"spk2utt": "s u\nt u\n"}, "two speakers"),
        ("r a.wav", {"segments": "u r 0 1 0.5"}, "no channel 0.5"),
        ("r sph2pipe -c 1 a.wav |", {"segments": "u r 0 1 1"}, "no channel 1"),
    ],
)
def test_a_kaldi_directory_that_could_be_misread_is_refused(tmp_path, entry, tables, cause):
    recording(tmp_path / "a.wav")
    assert cause in refusal(kaldi_dir, tmp_path, entry, **tables)


def folder(tmp_path, *texts, rate=16000):
    for number, text in enumerate(texts):
        recording(tmp_path / f"speech/SX{number}.WAV", 2, rate=rate, format="NIST")
        write(tmp_path / f"speech/SX{number}.TXT", text)
    return [each.text for each in load("folder", tmp_path, root=tmp_path / "speech").test_sets[0].utterances]


@pytest.mark.parametrize("rate", [16000, 8000])
def test_timits_sample_numbers_are_not_words(tmp_path, rate):
    texts = folder(tmp_path, "0 32000 She had.\r\n", "0 31847 20 4000 boats", "no numbers", rate=rate)
    assert texts == ["She had.", "20 4000 boats", "no numbers"]


@pytest.mark.parametrize(
    "texts", [["0 7 4", "1 2\n3 4"], ["1990 5000 people", "came"], ["SX0 is a name", "so is this"]]
)
def test_spoken_numbers_and_names_stay(tmp_path, texts):
    assert folder(tmp_path, *texts) == [text.replace("\n", " ") for text in texts]


def test_ids_before_all_transcripts_are_not_words(tmp_path):
    assert folder(tmp_path, "SX0 one", "SX1\ttwo") == ["one", "two"]


@pytest.mark.parametrize(
    "texts", [["0 9000 one\n9000 32000 two", "a"], ["0.0\t0.4\tone\n0.4\t2.0\ttwo", "a"], ["8000 16000 one"]]
)
def test_transcripts_of_parts_are_refused(tmp_path, texts):
    assert "SX0.TXT seems to give the times" in refusal(folder, tmp_path, *texts)


def test_a_folder_has_all_its_audio_read_and_no_column_taken_for_words(tmp_path):
    root = tmp_path / "memos"
    encode(root / "a.m4a", recording(root / "b.wav")[:, 0], 8000, "ipod", "aac")
    write(root / "transcripts.tsv", "a.m4a\tone\nb\ttwo\n")
    utterances = load("folder", tmp_path, root=root).test_sets[0].utterances
    assert [(each.text, each.audio.seconds()) for each in utterances] == [("one", 1), ("two", 1)]
    write(root / "transcripts.tsv", "a\tann\tone\nb\tbob\ttwo\n")
    assert "more columns" in refusal(load, "folder", tmp_path, root=root)


def test_a_conversion_beside_the_original_is_not_a_second_recording(tmp_path):
    root = tmp_path / "fsdd"
    for name in ("1_ann_0.wav", "1_ann_0.flac", "2_bob_0.wav"):
        recording(root / name)
    corpus = load("fsdd", tmp_path, root=root, test_speakers=["ann"])
    assert rows(corpus.test_sets[0].utterances) == [("ann-0000", "ann", "one")]
    shutil.copy(root / "2_bob_0.wav", root / "2_bob_0 (1).wav")
    assert "(1).wav is not named" in refusal(load, "fsdd", tmp_path, root=root, test_speakers=["ann"])


def test_librispeech_refuses_two_recordings_of_one_name(tmp_path):
    for chapter in ("7", "7 copy"):
        recording(tmp_path / "test/84" / chapter / "84-7-0000.flac")
    write(tmp_path / "test/84/7/84-7.trans.txt", "84-7-0000 A\n")
    assert "could be any of" in refusal(load, "librispeech", tmp_path, root=tmp_path)
