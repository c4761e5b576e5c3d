"""A stored model is used again only while every one of its inputs is as it was."""

import os
import shutil

import numpy as np
import pytest
import soundfile

import evalkit
from evalkit.config.compose import compose
from evalkit.corpora.demo.reader import LEXICON, read_demo
from evalkit.enhancers.resolve import resolve_enhancer
from evalkit.errors import EvalkitError
from evalkit.storage.stored_work import NotStoredError
from evalkit.sweep.plan import plan_run
from tests.sweep_fixtures import TINY

DEMO = read_demo()
CORPUS = {"name": "manifest", "root": "test.csv", "train": "train.csv", "lexicon": "lexicon.txt", "lm": "lm"}
SETTINGS = {
    "corpus": CORPUS,
    "models": TINY,
    "snrs": ["clean"],
    "enhancers": ["noisy"],
    "recognizers": ["gmm"],
    "measures": [],
    "cache": "cache",
    "jobs": 1,
    "report": False,
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, kaldi):
    """A corpus whose test set alone spells "seven" as "7th", which the lexicon mispronounces."""
    home = tmp_path_factory.mktemp("keys")
    parts = {"train": DEMO.load_training().utterances[::3], "test": DEMO.test_sets[0].utterances[:20]}
    for name, spoken in parts.items():
        rows = ["id,speaker,audio,text"]
        for each in spoken:
            soundfile.write(home / f"{each.id}.wav", each.audio.load(8000), 8000)
            text = each.text.replace("seven", "7th") if name == "test" else each.text
            rows.append(f"{each.id},{each.speaker},{each.id}.wav,{text}")
        (home / f"{name}.csv").write_text("\n".join(rows))
    entries = [f"{word} {' '.join(phones)}" for word, ways in LEXICON.items() for phones in ways]
    (home / "lexicon.txt").write_text("\n".join([*entries, f"7th {' '.join(LEXICON['zero'][0] * 3)}"]))
    words = ["</s>", "<s>", "7th", *(word for word in LEXICON if word != "seven")]
    unigrams = "".join(f"-1 {word}\n" for word in words)
    (home / "lm").write_text(f"\\data\\\nngram 1={len(words)}\n\n\\1-grams:\n{unigrams}\n\\end\\\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        return home, evalkit.run(**SETTINGS).wer.wer[0]


@pytest.fixture
def home(trained, tmp_path, monkeypatch, one_job_here):
    monkeypatch.chdir(shutil.copytree(trained[0], tmp_path / "moved"))
    return tmp_path / "moved"


def fold(**changes):
    return plan_run(compose(SETTINGS | changes)).folds[0]


def is_trained(**changes):
    try:
        fold(**changes).prepare(read_only=True)
    except NotStoredError:
        return False
    return True


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def first_file(manifest):
    return manifest.with_name(manifest.read_text().splitlines()[1].split(",")[2])


def halve_in_place(path):
    """The size and the time stay, as when an archive with fixed times is unpacked again."""
    before = path.stat()
    samples, rate = soundfile.read(path)
    soundfile.write(path, samples / 2, rate)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


FILE_CHANGES = {
    "audio": lambda home: halve_in_place(first_file(home / "train.csv")),
    "transcript": lambda home: edit(home / "train.csv", " two", " three"),
    "speaker": lambda home: edit(
        home / "train.csv", f",{DEMO.load_training().utterances[0].speaker},", ",x,"
    ),
    "lexicon": lambda home: edit(home / "lexicon.txt", "7th ", f"7th {LEXICON['two'][0][0]} "),
    "language model": lambda home: edit(home / "lm", "-1 7th", "-2 7th"),
}


@pytest.mark.parametrize("change", FILE_CHANGES)
def test_a_changed_file_asks_for_training(home, change):
    assert is_trained()
    FILE_CHANGES[change](home)
    assert not is_trained()


@pytest.mark.parametrize(
    "changes",
    [
        {"training": {"condition": "multi"}},
        {"training": {"channel": "g712"}},
        {"training": {"enhancer": "lsa"}},
        {"models": TINY | {"gmm": TINY["gmm"] | {"splice": 2}}},
        {"recognizers": [{"name": "gmm", "insertion_penalty": 2}]},
    ],
    ids=str,
)
def test_a_changed_setting_asks_for_training(home, changes):
    assert not is_trained(**changes)


def test_mending_a_word_that_training_lacks_reaches_the_graph(trained, home):
    edit(home / "lexicon.txt", " ".join(LEXICON["zero"][0] * 3), " ".join(LEXICON["seven"][0]))
    assert evalkit.run(**SETTINGS).wer.wer[0] < trained[1] - 3


def test_the_weights_of_a_training_enhancer_are_in_the_key(home):

    def key_with_weights(seed):
        speech = [np.random.default_rng(seed).normal(0, 0.1, 200_000).astype(np.float32).cumsum() / 100]
        resolve_enhancer("lg_gmm", ()).waveform.train(speech, 8000, 1, home / "weights")
        enhancer = {"name": "lg_gmm", "model": "weights"}
        store = fold().store
        return store.prepared_speech(store.training({"enhancer": enhancer})).key

    assert key_with_weights(0) != key_with_weights(1)


def test_a_run_refuses_a_renamed_copy_of_test_speech_in_training(home):
    samples, rate = soundfile.read(first_file(home / "test.csv"))
    soundfile.write(home / "copy.flac", samples / 2, rate)
    with (home / "train.csv").open("a") as manifest:
        manifest.write("\ncopy,somebody,copy.flac,one two")
    with pytest.raises(EvalkitError, match="is the training utterance 'copy'"):
        fold()


def test_tables_name_a_recogniser_that_was_trained_on_test_speakers(home):
    speakers = [(home / name).read_text().splitlines()[1].split(",")[1] for name in ("test.csv", "train.csv")]
    tested = (home / "test.csv").read_text().replace(f",{speakers[0]},", f",{speakers[1]},")
    (home / "test.csv").write_text(tested)
    ranking = evalkit.run(**SETTINGS).out / "tables/ranking_gmm.md"
    assert "GMM (trained on test speakers)" in ranking.read_text()
