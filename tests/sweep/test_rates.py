"""A run's sample rate, and systems and noises that have one of their own."""

import numpy as np
import pytest
import soundfile

from evalkit.corpora.demo.reader import read_demo
from evalkit.errors import EvalkitError
from evalkit.results.store import read_run

SPOKEN = read_demo().test_sets[0].utterances[:4]


def manifest(folder, rates):
    rows = ["id,speaker,audio,text"]
    for each, rate in zip(SPOKEN, rates, strict=False):
        soundfile.write(folder / f"{each.id}.wav", each.audio.load(rate), rate)
        rows.append(f"{each.id},{each.speaker},{each.id}.wav,{each.text}")
    (folder / "test.csv").write_text("\n".join(rows))
    return {"name": "manifest", "root": "test.csv"}


@pytest.mark.parametrize(
    ("recorded", "asked", "used"),
    [
        (8000, None, 8000),
        (11025, None, 8000),
        (16000, None, 16000),
        (48000, None, 16000),
        (16000, 8000, 8000),
    ],
)
def test_an_enhancer_gets_the_speech_at_its_own_rate(run, tmp_path, recorded, asked, used):
    def insists(samples, rate):
        assert rate == used
        return samples

    result = run(corpus=manifest(tmp_path, [recorded] * 2), rate=asked, enhancers=[insists])
    assert read_run(result.out).rate == used


def test_speech_of_two_rates_needs_a_choice(run, tmp_path):
    corpus = manifest(tmp_path, [8000, 16000])
    with pytest.raises(EvalkitError, match=r"is at 8000 Hz, and .* is at 16000 Hz\. Choose rate="):
        run(corpus=corpus)
    assert read_run(run(corpus=corpus, rate=16000).out).rate == 16000


def test_tables_mark_a_noise_that_is_narrower_than_the_run(run, tmp_path):
    (tmp_path / "noises").mkdir()
    for name, rate in (("phone", 8000), ("studio", 16000)):
        soundfile.write(
            tmp_path / f"noises/{name}.wav", np.random.default_rng(0).normal(0, 0.1, 9 * rate), rate
        )
    noise = {"name": "folder", "root": "noises"}
    result = run(corpus=manifest(tmp_path, [16000] * 2), noise=noise, noises=["phone", "studio"])
    marks = {
        table.read_text().partition("narrowband noise: ")[2].split(" ")[0]
        for table in (result.out / "tables").glob("distortion*.md")
    }
    assert marks == {"phone"}


def test_a_recogniser_trained_on_narrowband_speech_says_so_and_works(run, tmp_path):
    result = run(
        corpus=manifest(tmp_path, [16000] * 4), train_corpus="demo", snrs=["clean"], recognizers=["gmm"]
    )
    stored = read_run(result.out)
    assert stored.rate == 16000
    assert stored.recognizers[0].label.endswith("at 8 kHz")
    assert result.wer.wer[0] < 20


def test_an_enhancer_with_one_rate_is_refused_before_any_work(run, tmp_path):
    with pytest.raises(EvalkitError, match=r"enhancer best: .* Add rate=8000"):
        run(corpus=manifest(tmp_path, [16000]), train_corpus="demo", enhancers=["best"], cache="empty")
    assert not (tmp_path / "empty/models").exists()


def test_a_front_end_with_one_rate_is_refused_before_any_work(run, tmp_path):
    manifest(tmp_path, [16000] * 4)
    header, *rows = (tmp_path / "test.csv").read_text().splitlines()
    for name, part in (("test", rows[:2]), ("train", rows[2:])):
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *part]))
    corpus = {"name": "manifest", "root": "test.csv", "train": "train.csv"}
    with pytest.raises(EvalkitError, match="8000 Hz only"):
        run(corpus=corpus, recognizers=["gmm", "whole_word_afe"], cache="empty")
    assert not (tmp_path / "empty/models").exists()
