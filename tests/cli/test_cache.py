import os
import shutil
import time

import numpy as np
import pytest
import soundfile

from evalkit.storage.held_folders import held_folder
from evalkit.storage.pruning import using

KEY, OTHER = "ab" * 16, "cd" * 16
MODEL = f"models/gmm-{KEY[:16]}"
PRUNABLE = {
    "cells": [f"cells/ab/{KEY}.z", f"cells/ab/{KEY}.json"],
    "figures": [f"figures/{KEY}.pdf", f"figures/{KEY}.png"],
    "decoded": [f"decoded/{KEY}.wav"],
    "leftovers": [
        f"cells/ab/.{KEY}.json",
        f"decoded/.{KEY}.wav",
        f"{MODEL}/work/sat.0123abcd.partial/1.mdl",
        f"models/.{KEY}.damaged/final.mdl",
    ],
}
KEPT = [
    f"{MODEL}/final.mdl",
    f"{MODEL}/work/mono/final.mdl",
    "downloads/an4/a.sph",
    "programs/kaldi/bin/gmm-est",
    # A run's own cells, as when out= and cache= name one folder, and then the user's files.
    f"cells/{KEY}.json",
    "cells/ab/notes.json",
    "figures/mine.png",
    "decoded/mine.wav",
    "models/mine/work/a.partial/x",
    "evalkit-held-mine/x",
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("EVALKIT_CACHE", str(tmp_path / "cache"))
    for name in [*KEPT, *(name for names in PRUNABLE.values() for name in names)]:
        (tmp_path / "cache" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "cache" / name).write_bytes(os.urandom(2**16))
    return tmp_path / "cache"


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()} - {".users"}


def test_sizes_are_shown_by_part(command, folder):
    status, output, _ = command("cache")
    kilobytes = {words[0]: float(words[1]) for words in map(str.split, output.splitlines()[1:-1])}
    files = {
        "models": 3,
        "downloads": 1,
        "programs": 1,
        **{part: len(each) for part, each in PRUNABLE.items()},
    }
    assert status == 0
    assert kilobytes == pytest.approx(
        {part: 65.536 * n for part, n in (files | {"total": 13}).items()}, rel=0.1
    )


def test_pruning_everything_keeps_models_runs_and_others_files(command, folder):
    assert command("cache", "prune", "--all")[0] == 0
    assert files_in(folder) == set(KEPT)


def test_one_part_can_be_pruned(command, folder):
    before = files_in(folder)
    command("cache", "prune", "figures", "--all", "--cache", folder)
    assert before - files_in(folder) == set(PRUNABLE["figures"])


def test_age_counts_from_the_last_use(command, run, folder):
    def cells():
        return set(folder.glob("cells/*/[0-9a-f]*.z"))

    run(cache=folder, snrs=[0])
    unused = cells()
    run(cache=folder, snrs=[10])
    used = cells() - unused
    for path in cells():
        os.utime(path, (time.time() - 3 * 24 * 3600,) * 2)
    run(cache=folder, snrs=[10])
    command("cache", "prune", "--older-than", "1w")
    assert cells() == used | unused
    command("cache", "prune", "--older-than", "2d")
    assert cells() == used != set()


def test_what_a_running_sweep_needs_is_left(command, folder):
    with using(folder):
        assert "left alone" in command("cache", "prune", "--all")[1]
        assert files_in(folder) == {*KEPT, *PRUNABLE["decoded"], *PRUNABLE["leftovers"]}


def test_only_abandoned_temporary_folders_are_pruned(command, folder):
    with held_folder() as held:
        abandoned = shutil.copytree(held, held.with_name(f"{held.name}-killed"))
        command("cache", "prune", "leftovers", "--all")
        assert held.exists()
        assert not abandoned.exists()


def test_decoded_audio_outlasts_a_run_only_when_asked(command, run, tmp_path):
    data, cache = tmp_path / "data", tmp_path / "own"
    data.mkdir()
    soundfile.write(data / "a.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 8000)
    for name, line in {"wav.scp": f"tail -c +1 {data / 'a.wav'} |", "text": "one", "utt2spk": "s"}.items():
        (data / name).write_text(f"a {line}\n")
    settings = {"corpus": {"name": "kaldi", "root": data, "allow_commands": True}, "cache": cache}
    first = run(**settings)
    assert not list(cache.rglob("*.wav"))
    assert "kept between runs" in command("cache", "--keep-audio", "yes", "--cache", cache)[1]
    assert run(**settings).distortion.equals(first.distortion)
    assert len(list(cache.rglob("*.wav"))) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("prune", "Say how much"),
        ("prun --all", "Did you mean 'prune'"),
        ("prune cell --all", "Did you mean 'cells'"),
        ("prune models --all", "never prunes models"),
        ("prune --older-than 30", "such as 12h"),
        ("prune --all cache=other", "--cache other"),
        ("prune --all --cache missing", "does not exist"),
        ("--all", "go with `evalkit cache prune`"),
    ],
)
def test_a_mistake_removes_nothing(command, folder, words, message):
    before = files_in(folder)
    status, _, errors = command("cache", *words.split())
    assert (status, files_in(folder)) == (2, before)
    assert message in errors
