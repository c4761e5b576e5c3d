import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpora.miniatures import write
from tests.corpora.samples import load, recording, refusal, rows, shorten_sphere

PLAIN = "id,audio,text,speaker,start,end\n007,wav/a.wav,null NA,1,0.25,0.5\n1e3,wav/a.wav,,13,0.5,1\n"
SAVED_AS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n").replace("/", "\\"),
    "semicolons": "sep=;\n" + PLAIN.replace(",", ";").replace("0.", "0,"),
    "tabs": PLAIN.replace(",", "\t").replace("null NA", '"null\u00a0 NA"'),
    "titled": "My corpus,,,\n\n" + PLAIN.replace("id,audio", "ID, Audio ").replace("\n", ",,\n,,,,\n"),
    "json": '{"id": "007", "audio": "wav/a.wav", "text": "null NA", "speaker": 1, '
    '"start": 0.25, "end": 0.5}\n\n'
    '{"id": 1e3, "audio": "wav/a.wav", "text": "", "speaker": 13, "offset": 0.5, "duration": 0.5}',
}


def manifest(folder, text, **settings):
    return load("manifest", folder, root=write(folder / "test.csv", text), **settings)


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, form):
    samples = recording(tmp_path / "wav/a.wav")[:, 0]
    utterances = manifest(tmp_path, SAVED_AS[form]).test_sets[0].utterances
    assert rows(utterances) == [("007", "1", "null NA"), ("1e3", "13", "")]
    np.testing.assert_array_equal(utterances[0].audio.load(8000), samples[2000:4000])
    np.testing.assert_array_equal(utterances[1].audio.load(8000), samples[4000:])


@given(
    texts=st.lists(st.text("ab \"',;\t\n\u2028é#", max_size=12), min_size=1, max_size=4),
    separator=st.sampled_from([",", ";", None]),
)
def test_any_transcript_survives(tmp_path_factory, texts, separator):
    folder = tmp_path_factory.mktemp("manifest")
    recording(folder / "a.wav", 0.01)
    records = [{"text": text, "id": f"u{n}", "audio": "a.wav"} for n, text in enumerate(texts)]
    with (folder / "m").open("w", encoding="utf-8", newline="") as file:
        if separator:
            csv.writer(file, delimiter=separator).writerows([records[0], *(r.values() for r in records)])
        else:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    utterances = load("manifest", folder, root=folder / "m").test_sets[0].utterances
    assert [u.text.split() for u in utterances] == [text.split() for text in texts]


def test_a_lone_quotation_mark_in_tsv_is_text(tmp_path):
    recording(tmp_path / "a.wav")
    corpus = manifest(tmp_path, 'id\taudio\ttext\nb\ta.wav\t"so\na\ta.wav\tend"\n')
    assert rows(corpus.test_sets[0].utterances) == [("a", "a", 'end"'), ("b", "b", '"so')]
    assert "own speaker" in corpus.notes[0]


def test_all_problems_come_together(tmp_path):
    recording(tmp_path / "a.wav")
    recording(tmp_path / "two.wav", channels=2)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "a.wav").read_bytes()[:999])
    lines = {
        "id,audio,text,end\nu1,a.wav,a,\nu1,a.wav,b,": "Duplicate id 'u1'",
        "u2,cut.wav,a,": "cut.wav is truncated",
        "u3,a.wav,a,1.2": "past the end",
        "u4,gone.wav,a,": "gone.wav: No such file",
        "u5,,a,": "'u5' has a transcript but no audio",
        "u6,two.wav,a,": "has 2 channels",
        "u7,a.wav,yes, no,1": "Line 9 has 5 cells",
        'u8,a.wav,a,"1,250"': "ambiguous",
    }
    message = refusal(manifest, tmp_path, "\n".join(lines))
    assert "8 problems" in message
    assert [expected for expected in lines.values() if expected not in message] == []


def test_mistakes_in_names_get_advice(tmp_path):
    assert "no column 'text'" in refusal(manifest, tmp_path, "id,audio,said\nu,a.wav,a\n")
    assert "no utterances" in refusal(manifest, tmp_path, "id,audio,text\n")
    assert "'speaker'" in refusal(manifest, tmp_path, "id,audio,text,speakr\nu,a.wav,a,s\n")
    assert "corpus.root=PATH" in refusal(load, "manifest", tmp_path)
    assert "corpus=manifest" in refusal(load, "demo", tmp_path, root="test.csv")
    assert "corpus.lexicon" in refusal(manifest, tmp_path, PLAIN, lexicon=tmp_path / "gone")


def test_premixed_rows_share_one_clean_version(tmp_path):
    for name in ("clean", "car10", "car0", "bus"):
        recording(tmp_path / f"{name}.wav")
    header = "id,audio,text,noise,snr_db,clean\n"
    lines = "u_0,car0.wav,a,car,0,clean.wav\nu_10,car10.wav,a,car,10 dB,clean.wav\nv,bus.wav,b,bus,,\n"
    test_set = manifest(tmp_path, header + lines).test_sets[0]
    assert [(u.id, u.audio.path.stem) for u in test_set.utterances] == [("u_10", "clean")]
    assert [
        (m.noise, m.snr_db, u.id, u.audio.path.stem) for m in test_set.ready_mixes for u in m.utterances
    ] == [
        ("bus", None, "v", "bus"),
        ("car", 10, "u_10", "car10"),
        ("car", 0, "u_10", "car0"),
    ]


def test_training_with_the_users_language_files(tmp_path):
    recording(tmp_path / "a.wav")
    recording(tmp_path / "b.wav")
    test, train = (
        "id,audio,text\n1,a.wav,yes\n",
        write(tmp_path / "train.csv", "id,audio,text\n1,b.wav,yes\n"),
    )
    training = manifest(tmp_path, test, train=train).load_training()
    assert (list(training.lm_text()), training.lexicon, training.arpa) == (["yes"], None, None)
    lexicon = write(
        tmp_path / "lexiconp.txt", "!SIL 1.0 SIL\n[noise] 1.0 NSN\nyes 1.0 Y EH S\nyes(2) 0.5 Y AH\n"
    )
    text = write(tmp_path / "text.txt", "yes  no\n\nno\n")
    training = manifest(tmp_path, test, train=train, lexicon=lexicon, lm_text=text).load_training()
    assert training.lexicon == {"yes": [("Y", "EH", "S"), ("Y", "AH")]}
    assert (training.noise_words, list(training.lm_text())) == ({"[noise]": "NSN"}, ["yes no", "no"])


@pytest.mark.parametrize(
    ("row", "leaks"),
    [("a.wav,other,0.1,0.4", True), ("a.wav,yes,0.45,1", False)],
)
def test_test_speech_is_refused_in_training(tmp_path, row, leaks):
    recording(tmp_path / "a.wav")
    header = "id,audio,text,start,end\n"
    corpus = manifest(
        tmp_path, f"{header}u,a.wav,yes,0,0.5", train=write(tmp_path / "t.csv", f"{header}t,{row}")
    )
    if leaks:
        assert "'u' is the training utterance 't'" in refusal(corpus.load_training)
    else:
        assert len(corpus.load_training().utterances) == 1


def test_a_shorten_call_is_decoded_once_for_all_its_segments(tmp_path):
    values = np.random.default_rng(0).integers(-9000, 9000, (800, 2))
    shorten_sphere(tmp_path / "call.sph", values)
    text = "id,audio,text,channel,start,end\na,call.sph,x,A,0,0.05\nb,call.sph,y,B,0.05,0.1\n"
    manifest(tmp_path, text)
    (copy,) = (tmp_path / "cache/decoded").iterdir()
    written = copy.stat().st_mtime_ns
    utterances = manifest(tmp_path, text).test_sets[0].utterances
    (tmp_path / "call.sph").unlink()
    np.testing.assert_array_equal(utterances[1].audio.load(8000) * 32768, values[400:, 1])
    assert copy.stat().st_mtime_ns == written
