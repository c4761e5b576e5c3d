"""What `mix`, `enhance` and `features` make of their inputs and outputs."""

import json

import numpy as np
import pytest
import soundfile

from tests.corpora.miniatures import write
from tests.corpora.samples import encode, recording


def test_a_folder_keeps_all_its_audio_and_its_transcripts(command, tmp_path):
    encode(tmp_path / "memos/a.m4a", recording(tmp_path / "memos/b.wav")[:, 0], 8000, "ipod", "aac")
    write(tmp_path / "memos/a.txt", "one\n")
    assert command("enhance", "memos", "out", "-e", "noisy")[0] == 0
    rows = map(json.loads, (tmp_path / "out/manifest.jsonl").read_text().splitlines())
    assert [(row["id"], row["text"]) for row in rows] == [("a", "one"), ("b", "")]
    (tmp_path / "memos/b.txt").write_bytes(b"caf\xe9")
    status, _, errors = command("enhance", "memos", "out", "-e", "noisy")
    assert status == 0 and "b.txt is not UTF-8" in errors


def test_every_unreadable_file_is_named_before_any_work(command, tmp_path):
    recording(tmp_path / "memos/a.wav")
    for name in ("b.wma", "c.raw"):
        (tmp_path / "memos" / name).write_bytes(bytes(100))
    status, _, errors = command("features", "memos", "out")
    assert status == 2 and "b.wma" in errors and "c.raw" in errors
    assert not (tmp_path / "out").exists()


def test_audio_beside_data_directories_is_named(command, tmp_path):
    for name in ("listed", "stray"):
        recording(tmp_path / f"in/{name}.wav")
    for name, content in {"wav.scp": "u listed.wav", "text": "u a", "manifest.jsonl": "another's"}.items():
        write(tmp_path / "in/test" / name, content)
    status, _, errors = command("features", "in", "out")
    assert status == 0 and "stray.wav" in errors and "listed.wav" not in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("enhance corpus=demo snrs=[5] out=out", "does not mix"),
        ("enhance corpus=demo enhancers=[wiener] out=out", "--enhancer"),
        ("features corpus=demo out=out --channel 1", "corpus.channel"),
        ("enhance corpus=manifest corpus.root=pairs.csv out=out", "comes mixed"),
        ("mix a.wav b.wav out.wav --snr 5 --noise-out ./out.wav", "would overwrite"),
        ("mix a.wav b.wav out.wav --snr 5 --noise-out link.wav", "is an input"),
        ("enhance a.wav .", "Unknown audio suffix"),
        ("features a.wav pairs.csv/out.npy", "pairs.csv"),
    ],
)
def test_nothing_is_ignored_or_overwritten(command, tmp_path, words, message):
    for name in ("a.wav", "b.wav"):
        recording(tmp_path / name)
    (tmp_path / "link.wav").symlink_to("b.wav")
    write(tmp_path / "pairs.csv", "id,audio,text,clean\nu,a.wav,a,b.wav\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = command(*words.split())
    assert status == 2 and message in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_files_mixed_one_by_one_get_different_noise_at_the_audible_snr(command, tmp_path):
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0.03, 0.01, 80000), 8000)
    added = []
    for name in ("a.wav", "b.wav"):
        speech = recording(tmp_path / name)[:, 0]
        assert command("mix", name, "noise.wav", "out.wav", "--snr", "10")[0] == 0
        added.append(soundfile.read(tmp_path / "out.wav")[0] - speech)
        assert 10 * np.log10(speech.var() / added[-1].var()) == pytest.approx(10, abs=0.05)
    assert abs(np.corrcoef(added)[0, 1]) < 0.1
