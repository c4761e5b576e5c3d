import gzip
import json
import shutil
import sys

import numpy as np
import pytest

from evalkit.corpora.usual_decoders import recognise
from tests.corpora.miniatures import GLM, write
from tests.corpora.samples import load, recording, refusal, rows


def kaldi_dir(tmp_path, wav_scp, text="u a\n", settings=None, **tables):
    for name, content in {"wav.scp": wav_scp, "text": text, **tables}.items():
        write(tmp_path / "data/test" / name, content)
    return load("kaldi", tmp_path, root=tmp_path / "data/test", **settings or {})


def only_audio(corpus):
    (utterance,) = corpus.test_sets[0].utterances
    return utterance.audio.read()


def test_unsorted_kaldi_directory_with_segments_and_sph2pipe(tmp_path):
    frames = recording(tmp_path / "my audio/call.sph", channels=2)
    corpus = kaldi_dir(
        tmp_path,
        "B /x/sph2pipe -f wav -p -c 2 'my audio/call.sph' |\r\nA sph2pipe -c 1 -t 0.5: my\\ audio/call.sph|",
        "\ufeffz\tone  two\r\n\r\na\r\nm nan\n",
        segments="z B 0.25 0.5\na A 0.25 -1\nm B 0.5 1.3\n",
        spk2utt="2 a\n1 z m\n",
    )
    a, m, z = corpus.test_sets[0].utterances
    assert rows([a, m, z]) == [("a", "2", ""), ("m", "1", "nan"), ("z", "1", "one two")]
    for utterance, expected in ((a, frames[6000:, 0]), (m, frames[4000:, 1]), (z, frames[2000:4000, 1])):
        np.testing.assert_array_equal(utterance.audio.load(8000), expected)


def test_kaldi_problems_come_together(tmp_path):
    recording(tmp_path / "a.wav")
    message = refusal(
        kaldi_dir,
        tmp_path,
        "r a.wav\n",
        "late a\nlate b\nlost a\nunheard a\nalone a\n",
        segments="late r 0 1.6\nlost q 0 1\nmute r 0 1\nalone r 0 1\n",
        utt2spk="late s\nlost s\n",
    )
    assert "6 problems" in message
    for cause in ("Duplicate id 'late'", "past the end", "'q' is not in wav.scp", "no speaker"):
        assert cause in message
    assert "'unheard' has a transcript but no audio" in message
    assert "'mute' has audio but no transcript" in message


def test_kaldis_eval2000_keeps_its_nist_references(tmp_path):
    recording(tmp_path / "a.wav")
    corpus = kaldi_dir(
        tmp_path,
        "sw_1-A a.wav\nen_1-B a.wav\n",
        "s a\ne b\n",
        segments="s sw_1-A 0.1 0.5\ne en_1-B 0.4 1\n",
        reco2file_and_channel="sw_1-A sw_1 A\nen_1-B en_1 B\n",
        stm="sw_1 A x 0.2 0.4 A\nen_1 B y 0.5 0.9 B\n",
        glm=GLM,
    )
    places = {test_set.name: test_set.hub5.places for test_set in corpus.test_sets}
    assert places == {"SWBD": {"s": ("sw_1", "A", 0.1)}, "CALLHM": {"e": ("en_1", "B", 0.4)}}


@pytest.mark.parametrize("entry", ["flac -c -d -s a.flac |", "cat a.flac | cat |", "sox a.flac -t wav - |"])
def test_usual_pipes_need_no_consent(tmp_path, entry):
    expected = recording(tmp_path / "a.flac")[:, 0]
    np.testing.assert_array_equal(only_audio(kaldi_dir(tmp_path, f"u {entry}"))[0], expected)


@pytest.mark.parametrize(
    "entry",
    [
        "sph2pipe -f wav -c 2 a.sph | sox -t wav - -r 16000 -t wav - 2>/dev/null |",
        "sox a.sph -b 16 -t wav - remix 2 rate 16k |",
        "ffmpeg -v quiet -i a.sph -ac 1 -ar 16000 -f wav pipe:1 |",
    ],
)
def test_a_converting_pipe_runs_the_real_program(tmp_path, entry):
    if not shutil.which(program := "sox" if "sox" in entry else "ffmpeg"):
        pytest.skip(f"needs {program}")
    recording(tmp_path / "a.sph", channels=2)
    samples, rate = only_audio(kaldi_dir(tmp_path, f"u {entry}"))
    assert (len(samples), rate) == (16000, 16000)
    shutil.rmtree(tmp_path / "cache")
    np.testing.assert_array_equal(only_audio(kaldi_dir(tmp_path, f"u {entry}"))[0], samples)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav out.wav",
        "sox a.wav -t wav - noiseprof out.txt",
        "sox a.wav -t wav - spectrogram",
        "sox --effects-file list a.wav -t wav -",
        "sox list.m3u -t wav -",
        "sox -t m3u - -t wav -",
        "flac -d a.flac",
        "flac -d -c --delete-input-file a.flac",
        "ffmpeg -i a.wav out.wav -f wav -",
        "ffmpeg -report -i a.wav -f wav -",
        "ffmpeg -i list.m3u8 -f wav -",
        "ffmpeg -i scheme://a.wav -f wav -",
        "sph2pipe -f wav a.sph out.wav",
    ],
)
def test_decoders_that_could_do_more_are_not_usual(tmp_path, command):
    assert recognise(tuple(command.split()), tmp_path.joinpath) is None


def test_other_commands_run_only_with_consent_and_afresh(tmp_path):
    recording(tmp_path / "a.wav")
    code = "import sys; open('ran', 'w'); sys.stdout.buffer.write(open('a.wav', 'rb').read()); sys.exit({})"
    script, consent = write(tmp_path / "play.py", code.format(0)), {"allow_commands": True}
    entry = f"u '{sys.executable}' -S play.py |"
    assert "corpus.allow_commands=true" in refusal(kaldi_dir, tmp_path, entry)
    assert not (tmp_path / "ran").exists()
    assert len(only_audio(kaldi_dir(tmp_path, entry, settings=consent))[0]) == 8000
    recording(tmp_path / "a.wav", 2)
    assert len(only_audio(kaldi_dir(tmp_path, entry, settings=consent))[0]) == 16000
    write(script, code.format(3))
    assert "exited with 3" in refusal(kaldi_dir, tmp_path, entry, settings=consent)
    assert "needs a shell" in refusal(kaldi_dir, tmp_path, "u cat a.wav; touch b |", settings=consent)


def lhotse_file(path, *records):
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    return path


def test_lhotse_supervisions_and_cuts(tmp_path):
    frames = recording(tmp_path / "pair.wav", channels=2)
    record = {"id": "r", "sources": [{"type": "file", "channels": [2, 3], "source": "pair.wav"}]}
    said = {"id": "s", "recording_id": "r", "start": 0.25, "duration": 0.25, "channel": 3, "text": "a  b"}
    lhotse_file(tmp_path / "x_recordings_test.jsonl.gz", record)
    lhotse_file(tmp_path / "x_supervisions_test.jsonl.gz", said | {"speaker": "Ann Lee"})
    corpus = load("lhotse", tmp_path, root=tmp_path)
    assert rows(corpus.test_sets[0].utterances) == [("s", "Ann Lee", "a b")]
    np.testing.assert_array_equal(only_audio(corpus)[0], frames[2000:4000, 1])

    cut = {"id": "c", "start": 0.25, "duration": 0.75, "channel": 3, "recording": record}
    path = lhotse_file(tmp_path / "cuts.jsonl.gz", cut | {"supervisions": [said, said | {"id": "t"}]})
    first, _ = load("lhotse", tmp_path, root=path).test_sets[0].utterances
    np.testing.assert_array_equal(first.audio.load(8000), frames[4000:6000, 1])

    faster = cut | {"supervisions": [said], "recording": record | {"transforms": [{"name": "Speed"}]}}
    clipped = cut | {"id": "d", "supervisions": [said | {"duration": 2}]}
    message = refusal(load, "lhotse", tmp_path, root=lhotse_file(path, faster, clipped, cut | {"id": "e"}))
    assert "3 problems" in message and "Speed" in message and "only a part" in message


def test_lhotses_own_names_for_eval2000_are_paired(tmp_path):
    recording(tmp_path / "call.wav")
    record = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "call.wav"}]}
    said = {"id": "s", "recording_id": "r", "start": 0, "duration": 0.5, "channel": 0, "text": "a"}
    recordings = lhotse_file(tmp_path / "eval2000_recordings_all.jsonl.gz", record)
    supervisions = lhotse_file(tmp_path / "eval2000_supervisions_unnorm.jsonl.gz", said)
    for root in (tmp_path, recordings, supervisions):
        assert [each.text for each in load("lhotse", tmp_path, root=root).test_sets[0].utterances] == ["a"]
    recordings.rename(tmp_path / "eval2000_recordings_train.jsonl.gz")
    assert "recordings_unnorm" in refusal(load, "lhotse", tmp_path, root=supervisions)


def test_a_few_training_segments_past_the_end_are_left_out_by_name(tmp_path, caplog):
    for name in ("test", "train"):
        recording(tmp_path / f"{name}.wav")

    def manifest(name, *ends):
        lines = (f"{name}{n},{name},{name}.wav,0.1,{end},a\n" for n, end in enumerate(ends))
        return write(tmp_path / f"{name}.csv", "id,speaker,audio,start,end,text\n" + "".join(lines))

    def training(*ends):
        corpus = load("manifest", tmp_path, root=manifest("test", 0.5), train=manifest("train", *ends))
        return [each.id for each in corpus.load_training().utterances]

    assert training(0.5, 9, 0.7) == ["train0", "train2"]
    assert "1 training segments run past the end of their recording, and are left out: train1" in caplog.text
    assert "past the end" in refusal(training, 500, 900, 700)
    assert "past the end" in refusal(load, "manifest", tmp_path, root=manifest("test", 0.5, 9))


def test_folder_with_sidecars_and_tables(tmp_path):
    root = tmp_path / "speech"
    for name in ("ann/1.wav", "bob/1.WAV", "bob/take.2.flac"):
        recording(root / name, **({"format": "WAV"} if "WAV" in name else {}))
    write(root / "ann/1.txt", "\ufeffone\r\ntwo\r\n")
    write(root / "bob/transcripts.txt", "1.WAV\tthree\ntake.2 four\n")
    write(root / "README.txt", "About")
    write(root / "ann/._1.wav", "macOS leaves these")
    assert rows(load("folder", tmp_path, root=root, speakers="folder").test_sets[0].utterances) == [
        ("ann/1", "ann", "one two"),
        ("bob/1", "bob", "three"),
        ("bob/take.2", "bob", "four"),
    ]
    (root / "ann/1.txt").rename(root / "ann/2.txt")
    message = refusal(load, "folder", tmp_path, root=root)
    assert "'2' has a transcript but no audio" in message and "'ann/1' has audio but no" in message


def test_official_librispeech_parts(tmp_path):
    for part, speaker in (("dev-clean-2", "84"), ("test-other", "85"), ("train-clean-5", "19")):
        chapter = tmp_path / "librispeech/LibriSpeech" / part / speaker / "7"
        recording(chapter / f"{speaker}-7-0000.flac")
        write(chapter / f"{speaker}-7.trans.txt", f"{speaker}-7-0000 SAID BY {speaker}\n")
    corpus = load("librispeech", tmp_path, data=tmp_path)
    assert (corpus.title, list(corpus.load_training().lm_text())) == ("Mini LibriSpeech", ["SAID BY 19"])
    assert rows(corpus.test_sets[0].utterances) == [("84-7-0000", "84", "SAID BY 84")]
    assert "Did you mean 'test-other'" in refusal(load, "librispeech", tmp_path, tmp_path, test="test_other")
    assert "also in the training" in refusal(
        load("librispeech", tmp_path, tmp_path, train="dev-clean-2").load_training
    )


def test_fsdd_strings_hold_each_recording_once_over_the_chosen_floor(tmp_path):
    said = {}
    for speaker in ("ann", "bob"):
        for digit in range(10):
            said[speaker, digit] = recording(tmp_path / f"fsdd/recordings/{digit}_{speaker}_0.wav", 0.1)[:, 0]

    def strings(**settings):
        return load("fsdd", tmp_path, tmp_path, test_speakers=["ann"], **settings).test_sets[0].utterances

    words = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    silent, white = strings(floor="silence"), strings(floor="white", floor_db=[-30, -30])
    assert sorted(word for u in silent for word in u.text.split()) == sorted(words)
    assert rows(silent) == rows(white) != rows(strings(seed=2))
    samples = silent[0].audio.load(8000)
    pieces = [said["ann", words.index(word)] for word in silent[0].text.split()]
    np.testing.assert_allclose(
        samples[samples != 0], np.concatenate([p - p.mean() for p in pieces]), atol=1e-6
    )
    floor = white[0].audio.load(8000)[samples == 0]
    assert 10 * np.log10(np.mean(floor**2) / np.mean(samples[samples != 0] ** 2)) == pytest.approx(
        -30, abs=0.01
    )
    assert "Choices: ann, bob" in refusal(load, "fsdd", tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("name", "tested", "words", "trained"),
    [("an4", 130, 773, 74), ("librispeech", 65, 2158, 20), ("fsdd", None, 1000, 4)],
)
def test_real_corpora_have_their_published_sizes(tmp_path, real_data, name, tested, words, trained):
    corpus = load(name, tmp_path, real_data)
    test, training = corpus.test_sets[0].utterances, corpus.load_training().utterances
    assert sum(len(u.text.split()) for u in test) == words
    assert tested in (None, len(test))
    assert len({u.speaker for u in training} - {u.speaker for u in test}) == trained
