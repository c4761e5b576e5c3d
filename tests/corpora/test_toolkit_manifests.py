"""Other toolkits' manifests, as they write them."""

import json

import numpy as np
import pytest

from tests.corpora.miniatures import write
from tests.corpora.samples import load, recording, refusal, rows


def spoken(folder, name, **settings):
    return load("manifest", folder, root=folder / name, **settings).test_sets[0].utterances


def part(start, stop):
    return {"file": "{data_root}/talk.wav", "start": start, "stop": stop}


SPANS = {
    "nemo.json": '{"audio_filepath": "talk.wav", "offset": 0.0, "duration": 0.25, "text": "one"}\n'
    '{"audio_filepath": "talk.wav", "offset": 0.25, "duration": 0.75, "text": "two", "lang": "en"}\n',
    "brain.csv": "ID,duration,wav,start,stop,spk_id,wrd\n"
    "a,0.25,$data_root/talk.wav,0,4000,s,one\nb,0.75,$data_root/talk.wav,4000,16000,s,two\n",
    "brain.json": json.dumps(
        {"a": {"wav": part(0, 4000), "words": "one"}, "b": {"wav": part(4000, 16000), "words": "two"}},
        indent=2,
    ),
}


@pytest.mark.parametrize("name", SPANS)
def test_spans_in_seconds_and_in_samples(tmp_path, name):
    samples = recording(tmp_path / "audio/talk.wav", rate=16000)[:, 0]
    write(tmp_path / name, SPANS[name])
    first, second = spoken(tmp_path, name, audio_root=tmp_path / "audio")
    assert (first.text, second.text) == ("one", "two")
    np.testing.assert_array_equal(first.audio.load(16000), samples[:4000])
    np.testing.assert_array_equal(second.audio.load(16000), samples[4000:])


def test_times_in_another_unit_are_not_taken_for_samples(tmp_path):
    recording(tmp_path / "talk.wav", rate=16000)
    write(tmp_path / "test.csv", "ID,duration,wav,start,stop,wrd\na,0.25,talk.wav,0,250,one\n")
    assert "duration 0.25 is not the time from 0 to 250" in refusal(spoken, tmp_path, "test.csv")


def test_common_voice(tmp_path):
    for number in range(3):
        recording(tmp_path / f"clips/c{number}.mp3", rate=48000)
    write(
        tmp_path / "test.tsv",
        "client_id\tpath\tsentence_id\tsentence\tgender\tsegment\n"
        'ann\tc0.mp3\t7\t"Open quote.\tfemale\t\nbo\tc1.mp3\t8\tPlain.\t\t\n'
        'ann\tc2.mp3\t9\t"So," I said.\tfemale\t\n',
    )
    found = spoken(tmp_path, "test.tsv")
    assert rows(found) == [
        ("c0", "ann", '"Open quote.'),
        ("c1", "bo", "Plain."),
        ("c2", "ann", '"So," I said.'),
    ]
    assert [dict(each.traits)["gender"] for each in found] == ["female", "", "female"]


@pytest.mark.parametrize("place", ["", "test"])
def test_a_hugging_face_audio_folder(tmp_path, place):
    for folder in "ab":
        recording(tmp_path / "set" / place / folder / "1.wav")
    write(tmp_path / "set" / place / "metadata.csv", "file_name,transcription\na/1.wav,one\nb/1.wav,two\n")
    assert rows(spoken(tmp_path, "set")) == [("a/1", "a/1", "one"), ("b/1", "b/1", "two")]


def test_one_key_maps_other_columns(tmp_path):
    recording(tmp_path / "a.wav")
    write(tmp_path / "test.csv", "Sound File,text,Spoken,Talker\na.wav,1,one,ann\n")
    assert "corpus.columns={audio:NAME}" in refusal(spoken, tmp_path, "test.csv")
    columns = {"audio": "Sound File", "text": "spoken", "speaker": "Talker"}
    assert rows(spoken(tmp_path, "test.csv", columns=columns)) == [("a", "ann", "one")]
    assert "Did you mean 'Talker'" in refusal(
        spoken, tmp_path, "test.csv", columns=columns | {"speaker": "taker"}
    )


def test_a_column_of_its_own_name_wins_and_two_stand_ins_are_refused(tmp_path):
    recording(tmp_path / "a.wav")
    write(tmp_path / "test.csv", "id,path,audio,sentence,text\nu,elsewhere.wav,a.wav,1,one\n")
    assert rows(spoken(tmp_path, "test.csv")) == [("u", "u", "one")]
    write(tmp_path / "test.csv", "path,sentence,transcription\na.wav,1,one\n")
    assert "both 'sentence' and 'transcription' could be the text" in refusal(spoken, tmp_path, "test.csv")
