"""Runs on a paired set, with systems that are folders."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import soundfile
import soxr

import evalkit
from evalkit import EvalkitError
from tests.sweep.paired_sets import KEYS, RATE, write_audio, write_paired_set

OURS, RIVAL = {"folder": "outputs/ours", "label": "Ours"}, {"folder": "outputs/rival", "label": "Rival"}
CODE = """
import numpy as np

def note(text):
    with open("calls.txt", "a") as file:
        print(text, file=file)

def halve(samples, rate, gain=0.5, bands=None):
    note(f"halve {rate} {np.square(np.diff(samples)).mean()} {bands}")
    return gain * samples

def level(estimate, reference, rate):
    note("level")
    return estimate.std()

def fragile(estimate, reference, rate):
    return 1 / 0 if np.abs(estimate - reference).max() > 1e-9 else 1

def picky(estimate, reference, rate):
    return 1 / int(np.std(estimate - reference) < np.std(reference) / 4)

def guess(samples, rate):
    note("guess")
    return "one"
"""
HALVE = {"name": "mine.py:halve", "keeps_state": False}
LEVEL = {"name": "mine.py:level", "keeps_state": False}
GUESS = {"name": "mine.py:guess", "keeps_state": False}


@pytest.fixture
def paired(run, tmp_path):
    write_paired_set(tmp_path)
    (tmp_path / "mine.py").write_text(CODE)
    defaults = {
        "corpus": KEYS,
        "limit": None,
        "noises": None,
        "snrs": None,
        "measures": ["si_sdr"],
        "out": "run",
    }
    return lambda **settings: run(**defaults | {"enhancers": ["noisy", OURS, RIVAL]} | settings)


@pytest.fixture
def calls(tmp_path):
    """Gives the calls of the user's code since it was last asked."""

    def take():
        lines = (tmp_path / "calls.txt").read_text().splitlines() if (tmp_path / "calls.txt").exists() else []
        (tmp_path / "calls.txt").unlink(missing_ok=True)
        return [line.split() for line in lines]

    return take


def si_sdrs(pattern, root):
    values = []
    for path in sorted(root.glob("clean_testset_wav/*")):
        other = next(root.glob(pattern.format(path.stem)))
        clean, output = (soxr.resample(soundfile.read(each)[0], RATE, 16000) for each in (path, other))
        target = output @ clean / (clean @ clean) * clean
        values.append(10 * np.log10(np.square(target).sum() / np.square(output - target).sum()))
    return np.array(values)


def test_the_main_table_is_a_plain_loops_mean_over_files_with_a_paired_t_test(paired, tmp_path):
    results = paired()
    noisy, ours = (si_sdrs(each, tmp_path) for each in ("noisy*/{}.wav", "outputs/ours/{}_enhanced.wav"))
    rows = results.summary.query("measure == 'si_sdr'").set_index("system")
    test = scipy.stats.ttest_rel(ours, noisy)
    assert rows.value[["Noisy", "Ours"]].tolist() == pytest.approx([noisy.mean(), ours.mean()], abs=1e-3)
    assert rows.loc["Ours", ["difference_low", "difference_high"]].tolist() == pytest.approx(
        test.confidence_interval(), abs=1e-3
    )
    assert rows.finding.tolist() == ["baseline", "better", "worse"]
    assert set(rows.tested_over) == {"utterances"}
    assert set(results.measures.snr_db) == {2.5, 12.5}
    table = (tmp_path / "run/tables/main.md").read_text()
    assert (
        f"**△{ours.mean():.1f}**" in table
        and "16 kHz, from files at 48 kHz" in table
        and "With 2 speakers" in table
    )
    assert pd.read_csv(tmp_path / "run/tables/main.csv").si_sdr.tolist() == pytest.approx(rows.value.tolist())
    assert f"{ours.mean():.1f}" in (tmp_path / "run/tables/measures.md").read_text()


def test_a_sample_spans_the_conditions_and_the_other_files_stay_their_own(paired, tmp_path):
    sampled = paired(limit=3).utterances.query("system == 'Ours'").utterance
    assert len(sampled) == 3
    (tmp_path / f"outputs/ours/{sampled.iloc[0]}_enhanced.wav").unlink()
    with pytest.raises(EvalkitError, match=f"lacks 1 of 3 files: {sampled.iloc[0]}"):
        paired(limit=3)


def test_all_faults_of_the_corpus_and_the_systems_are_listed_before_any_work(paired, tmp_path):
    (tmp_path / "clean_testset_wav/p232_000.wav").unlink()
    (tmp_path / "outputs/ours/p257_001_enhanced.wav").unlink()
    write_audio(tmp_path / "outputs/rival/p232/enh_p232_002.wav", np.zeros(800))
    with pytest.raises(
        EvalkitError, match=r"(?s)version \(1\): p232_000.*lacks 1 of 8 files: p257_001.*length.*enh_p232_002"
    ):
        paired()
    assert not (tmp_path / "run").exists()


def test_an_ambiguous_file_is_refused_until_a_pattern_chooses(paired, tmp_path):
    (tmp_path / "outputs/ours/p232_000.wav").hardlink_to(tmp_path / "noisy_testset_wav/p232_000.wav")
    with pytest.raises(EvalkitError, match=r"p232_000.wav and p232_000_enhanced.wav are the same utterance"):
        paired()
    assert len(paired(enhancers=[OURS | {"pattern": "*_enhanced.wav"}]).utterances) == 8


def test_files_made_from_noisy_speech_never_stand_for_clean_speech(paired):
    with pytest.raises(EvalkitError, match="clean lacks 8 of 8"):
        paired(snrs=["clean"])


def test_a_stored_folder_is_not_read_again_until_a_file_changes(paired, tmp_path, monkeypatch):
    from evalkit.enhancers.external import adapter

    before, read = paired().measures["mean"], []
    monkeypatch.setattr(
        adapter, "read_audio", lambda path, own=adapter.read_audio: read.append(path) or own(path)
    )
    assert paired().measures["mean"].equals(before) and not read
    changed = tmp_path / "outputs/ours/p232_000_enhanced.wav"
    write_audio(changed, soundfile.read(tmp_path / "noisy_testset_wav/p232_000.wav")[0])
    assert not paired().measures["mean"].equals(before) and changed in read


@pytest.mark.parametrize("asking", [{"rate": RATE}, {"native_rate": True}])
def test_an_enhancer_that_asks_gets_the_whole_band(paired, calls, tmp_path, asking):
    paired(enhancers=["noisy", HALVE | asking])
    files = [soundfile.read(path)[0] for path in tmp_path.glob("noisy*/*.wav")]
    heard = calls()
    assert {each[1] for each in heard} == {"48000"}
    assert sorted(float(each[2]) for each in heard) == pytest.approx(
        sorted(np.square(np.diff(each)).mean() for each in files), rel=1e-4
    )
    assert ") at 48 kHz." in (tmp_path / "run/tables/main.md").read_text()


def test_a_run_at_48_khz_mixes_there_and_gives_each_measure_its_rate(paired):
    settings = {"noise": "generated", "noises": ["white"], "snrs": [10], "enhancers": ["noisy", "lsa"]}
    rows = paired(**settings, rate=RATE).summary.set_index(["system", "measure"]).value
    assert rows["Noisy", "si_sdr"] == pytest.approx(10, abs=0.2)
    assert rows["LSA", "si_sdr"] > 12 and 0 < rows["Noisy", "cdr"] < 2


def test_without_clean_audio_there_are_words_and_measures_that_need_no_reference(paired):
    measures = ["stoi", LEVEL | {"needs_reference": False}]
    results = paired(corpus=KEYS | {"clean": None}, recognizers=[GUESS], measures=measures)
    assert set(results.summary.measure) == {"wer", "{name:mine.py:level,keeps_state:false}"}
    with pytest.raises(EvalkitError, match="no transcripts"):
        paired(corpus=KEYS | {"text": None}, recognizers=[GUESS])
    with pytest.raises(EvalkitError, match="nothing to compute"):
        paired(corpus=KEYS | {"clean": None})


def test_a_measure_that_crashes_fails_its_own_column_alone(paired):
    with pytest.raises(EvalkitError, match="ZeroDivisionError"):
        paired(
            measures=["mine.py:fragile", "si_sdr"],
            enhancers=["noisy", {"folder": "clean_testset_wav"}],
            recognizers=[GUESS],
        )
    results = evalkit.load("run")
    assert results.summary.groupby("measure").size().to_dict() == {
        "cdr": 2,
        "si_sdr": 2,
        "wer": 2,
        "mine.py:fragile": 1,
    }
    assert "1 measure failed" in results.verdict


def test_a_measure_that_fails_in_one_condition_has_no_mean_and_can_be_added_all_the_same(paired):
    paired(enhancers=["noisy"])
    with pytest.raises(EvalkitError, match="ZeroDivisionError"):
        evalkit.add("run", measures=["mine.py:picky", "segsnr"])
    results = evalkit.load("run")
    assert "mine.py:picky" in set(results.measures.measure)
    assert set(results.summary.measure) == {"cdr", "si_sdr", "segsnr"}


def test_a_measure_that_is_added_again_keeps_one_column(paired):
    paired(enhancers=["noisy"], measures=[LEVEL | {"label": "Mine"}], limit=2)
    evalkit.add("run", measures=[LEVEL | {"label": "Mine", "higher_is_better": False}])
    assert evalkit.add("run", by=["speaker"]).measure_infos["Mine"].higher_is_better is False
    with pytest.raises(EvalkitError, match="another measure called Mine"):
        evalkit.add("run", measures=[{"name": "mine.py:picky", "label": "Mine"}])
    with pytest.raises(EvalkitError, match="same name"):
        paired(measures=["estoi", LEVEL | {"label": "ESTOI"}])


def test_results_against_other_clean_speech_are_never_set_side_by_side(paired, tmp_path):
    paired(enhancers=["noisy"])
    path = tmp_path / "clean_testset_wav/p232_000.wav"
    write_audio(path, soundfile.read(path)[0] / 2)
    with pytest.raises(EvalkitError, match="its references"):
        evalkit.add("run", enhancers=[OURS])
    paired(enhancers=[OURS], out="other")
    with pytest.raises(EvalkitError, match="clean references"):
        evalkit.load("run", "other")


def test_a_list_makes_rows_and_observation_costs_no_further_call(paired, calls, tmp_path, undrawn):
    entry = HALVE | {"gain": [0.25, 0.5], "observation": [0, 0.5, 1], "bands": [[1, 2]], "label": "Half"}
    results = paired(enhancers=["noisy", entry], measures=["segsnr"], report=True)
    assert [each[3:] for each in calls()] == [["[1,", "2]"]] * 2 * 8
    values = results.summary.query("measure == 'segsnr'").value.tolist()
    assert len(values) == 7 and values[3] == values[6] == values[0] and len(set(values)) == 5
    chart = next(each for each in undrawn if "observation" in each.heading.title)
    assert [each.y for each in chart.panels[0].series] == [values[1:4], values[4:], values[:1] * 2]
    assert (tmp_path / "run/figures/measures_against_gain.pdf").exists()


def test_a_parameter_that_is_a_list_stays_one(paired):
    entry = {"name": "lsa_cep", "cep": {"pitch_hz": [80, 250]}, "heard_noises": ["hiss", "hum"]}
    assert len(paired(enhancers=[entry], limit=1).systems) == 1


def test_the_best_value_is_chosen_on_other_speakers(paired):
    enhancers = ["noisy", OURS | {"observation": [0.8, 0, 0.4]}]
    paired(enhancers=enhancers, speakers=["p232"], out="dev")
    results = paired(enhancers=enhancers, speakers=["p257"], choose="dev/")
    assert list(results.systems) == ["Noisy", "Ours (observation=0, chosen on dev)"]
    with pytest.raises(EvalkitError, match="speakers that this run tests: p232"):
        paired(enhancers=enhancers, choose="dev/")


def test_choosing_on_lent_training_speakers(run):
    results = run(enhancers=[{"name": "lsa", "observation": [1, 0]}], measures=["si_sdr"], choose="dev")
    assert list(results.systems) == ["LSA (observation=0, chosen on dev)"]
    assert any("chosen by SI-SDR on development speech" in note for note in results.run.notes)


def test_by_breaks_results_down_by_any_column(paired, tmp_path):
    paths = sorted(tmp_path.glob("clean*/*.wav"))
    accents = ["Scots", "scots ", "=Welsh", ""] * 2
    pd.DataFrame({"audio": paths, "text": "one two", "Accent": accents}).to_csv("test.csv", index=False)
    settings = {
        "corpus": {"name": "manifest", "root": "test.csv"},
        "noises": ["white"],
        "snrs": [5, 0],
        "enhancers": ["noisy"],
    }
    results = paired(**settings, by=["accent", "duration", "speaker"], recognizers=[GUESS])
    rows = results.summary.query("by == 'accent' and measure == 'si_sdr'").set_index("group")
    assert rows.utterances.to_dict() == {"(not given)": 4, "=Welsh": 4, "Scots": 8}
    assert rows.value.to_dict() == pytest.approx(
        results.utterances.groupby("by_accent").si_sdr.mean().to_dict()
    )
    assert set(results.summary.query("by == 'duration' and measure == 'wer'").group) == {"0–2 s", "2–4 s"}
    assert "'=Welsh" in (tmp_path / "run/tables/main_by_accent.csv").read_text()
    with pytest.raises(EvalkitError, match="Did you mean 'accent'"):
        paired(**settings, by=["accents"])


def test_adding_computes_only_what_is_new_and_gives_the_whole_runs_results(paired, calls, tmp_path):
    paired(enhancers=["noisy", HALVE], recognizers=[GUESS], examples=1, cache="own cache")
    calls()
    evalkit.add("run", enhancers=[OURS], cache="empty cache")
    assert calls() == [["guess"]] * 8
    added = evalkit.add("run", measures=[LEVEL], by=["speaker"])
    assert sorted(each[0] for each in calls()) == ["halve"] * 8 + ["level"] * 24
    whole = paired(
        enhancers=["noisy", HALVE, OURS],
        recognizers=[GUESS],
        measures=["si_sdr", LEVEL],
        by=["speaker"],
        examples=1,
        out="whole",
    )
    pd.testing.assert_frame_equal(added.summary, whole.summary)
    assert added.run.examples == whole.run.examples
    assert (tmp_path / "run/tables/main.md").read_text() == (tmp_path / "whole/tables/main.md").read_text()


def test_examples_are_the_scored_audio_also_when_rows_and_columns_are_added(paired, calls, tmp_path):
    rows = [HALVE | {"gain": gain, "label": f"Gain {gain}"} for gain in (0.2, 0.4, 0.6)]
    paired(enhancers=["noisy", rows[0]], examples=2, cache="own cache")
    assert len(calls()) == 8
    added = evalkit.add("run", enhancers=rows[1:], measures=["segsnr"])
    for example in added.run.examples:
        _, mixture, *outputs = (soundfile.read(tmp_path / "run" / each.audio)[0] for each in example.clips)
        assert [np.std(each) / np.std(mixture) for each in outputs] == pytest.approx(
            [0.2, 0.4, 0.6], abs=0.01
        )
    assert [clip.is_remade for each in added.run.examples for clip in each.clips] == [False] * 10


def test_a_row_is_added_to_a_run_that_chose_its_values(run):
    settings = {"enhancers": ["noisy", {"name": "lsa", "observation": [0, 1]}], "choose": "dev", "limit": 4}
    chosen = run(**settings, out="run")
    added = evalkit.add("run", enhancers=["wiener"], measures=["si_sdr"])
    assert list(added.systems) == [*chosen.systems, "Wiener"]
    assert added.summary.query("measure == 'si_sdr'").value.notna().sum() == 3


def test_adding_refuses_to_mix_results_of_other_audio(paired, tmp_path):
    before = paired().summary
    write_audio(
        tmp_path / "outputs/ours/p232_000_enhanced.wav", soundfile.read("clean_testset_wav/p232_000.wav")[0]
    )
    with pytest.raises(EvalkitError, match="gives other audio than when the run was made"):
        evalkit.add("run", measures=["stoi"])
    (tmp_path / "testset_txt/p232_000.txt").write_text("other words")
    with pytest.raises(EvalkitError, match="have changed since"):
        evalkit.add("run", enhancers=["lsa"])
    with pytest.raises(EvalkitError, match="seed cannot be added"):
        evalkit.add("run", enhancers=["lsa"], seed=2)
    pd.testing.assert_frame_equal(evalkit.load("run").summary, before)
