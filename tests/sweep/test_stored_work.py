"""What a run keeps in memory and in the cache."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from evalkit.mixing.mixer import Mixer
from evalkit.storage import spool
from evalkit.sweep import units


@pytest.fixture
def mixed(monkeypatch):
    """The ids of the utterances that are mixed."""
    ids, mix = [], Mixer.__call__
    monkeypatch.setattr(
        Mixer, "__call__", lambda self, each, *rest: ids.append(each.id) or mix(self, each, *rest)
    )
    return ids


@pytest.fixture
def tones(tmp_path):
    rows = [{"id": f"u{n}", "audio": f"{n % 3}.wav", "text": "a"} for n in range(200)]
    for n in range(3):
        soundfile.write(tmp_path / f"{n}.wav", 0.1 * np.sin(np.arange(2000) ** (1.2 + n / 10)), 8000)
    pd.DataFrame(rows).to_csv(tmp_path / "tones.csv", index=False)
    return {"corpus": {"name": "manifest", "root": "tones.csv"}, "limit": None, "cache": tmp_path / "own"}


def test_a_stored_cell_is_not_mixed_again_unless_a_file_has_changed(run, mixed, tones, tmp_path):
    settings = tones | {"enhancers": ["noisy", "lsa"], "measures": ["si_sdr"]}
    first = run(**settings)
    mixed.clear()
    pd.testing.assert_frame_equal(run(**settings).utterances, first.utterances)
    assert not mixed
    soundfile.write(tmp_path / "1.wav", 0.1 * np.sin(np.arange(2000)), 8000)
    changed = run(**settings).utterances
    assert set(changed.utterance[changed.si_sdr != first.utterances.si_sdr]) == {
        f"u{n}" for n in range(1, 200, 3)
    }


def test_a_file_that_changes_during_a_run_leaves_nothing_wrong_behind(run, tones, tmp_path, monkeypatch):
    expected, original = (
        run(**tones | {"cache": "other"}, measures=["si_sdr"]),
        (tmp_path / "1.wav").read_bytes(),
    )
    run(**tones)
    stamps = units.Stamps.of

    def stamp_and_change(*arguments):
        found = stamps(*arguments)
        soundfile.write(tmp_path / "1.wav", 0.1 * np.sin(np.arange(2000)), 8000)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(units.Stamps, "of", stamp_and_change)
        run(**tones, measures=["si_sdr"])
    (tmp_path / "1.wav").write_bytes(original)
    pd.testing.assert_frame_equal(run(**tones, measures=["si_sdr"]).utterances, expected.utterances)


def test_a_stored_cell_repeats_the_warnings_of_its_mixing(run, mixed, tones, tmp_path):
    soundfile.write(tmp_path / "1.wav", np.zeros(2000), 8000)
    run(**tones)
    mixed.clear()
    assert "u1 is silent" in (run(**tones).out / "log.txt").read_text()
    assert not mixed


def test_a_dry_run_knows_a_touched_file_by_its_contents(run, command, tones, tmp_path):
    stored = run(**tones).out / "config.yaml"
    (tmp_path / "1.wav").touch()
    assert "0 to do, 1 stored" in command("run", "--dry-run", f"recipe={stored}")[1]


def test_many_speakers_share_entries_of_the_cache(run, tones, tmp_path, monkeypatch):
    alone = run(**tones, measures=["si_sdr"])
    monkeypatch.setattr(units, "_MOST_LONE_SPEAKERS", 100)
    grouped = run(**tones | {"cache": "grouped"}, measures=["si_sdr"])
    pd.testing.assert_frame_equal(grouped.utterances, alone.utterances)
    assert len(list(tmp_path.glob("grouped/cells/*/*"))) < len(list(tmp_path.glob("own/cells/*/*"))) / 15


def test_audio_that_waits_on_disk_gives_the_same_results(run, cache, tmp_path, monkeypatch):
    settings = {"recognizers": ["gmm"], "enhancers": ["noisy", "lsa"], "measures": ["sar"], "examples": 1}
    held = run(**settings)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/models").symlink_to(cache / "models")
    monkeypatch.setattr(spool, "_MOST_BYTES_HELD", 0)
    spilled = run(**settings, cache="other")
    pd.testing.assert_frame_equal(spilled.utterances, held.utterances)
    assert spilled.run.examples == held.run.examples
