from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.audio.partners import Partners
from evalkit.corpora.pair_names import condition_in, speaker_in
from tests.corpora.miniatures import write
from tests.corpora.samples import load, recording, refusal

NAMES = ("p232_001", "p232_002", "p257_001")
LOG = "p232_001 bus 1.750000e+01\np232_002 cafe 2.500000e+00\np257_001 bus 1.750000e+01\n"


@pytest.fixture
def bank(tmp_path):
    for name in NAMES:
        for kind in ("noisy", "clean"):
            recording(tmp_path / f"{kind}_testset_wav/{name}.wav", 0.2, rate=48000)
        write(tmp_path / f"testset_txt/{name}.txt", f"Say {name}.\n")
    recording(tmp_path / "noisy_trainset_28spk_wav/p226_001.wav")
    write(tmp_path / "logfiles/log_trainset_28spk.txt", "p226_001 babble 15\n")
    write(tmp_path / "logfiles/log_testset.txt", LOG)
    return tmp_path


def mixes(corpus):
    return {
        (each.noise, each.snr_db): [u.id for u in each.utterances] for each in corpus.test_sets[0].ready_mixes
    }


def test_voicebank_demand_as_it_is_shipped(bank):
    corpus = load("pairs", bank, root=bank)
    assert mixes(corpus) == {("bus", 17.5): ["p232_001", "p257_001"], ("cafe", 2.5): ["p232_002"]}
    clean = corpus.test_sets[0].utterances[2]
    assert (clean.speaker, clean.text) == ("p257", "Say p257_001.")
    assert clean.audio.path == bank / "clean_testset_wav/p257_001.wav"


def test_the_noisy_folder_alone_has_no_reference_and_no_words(bank):
    corpus = load("pairs", bank, root=bank / "noisy_testset_wav")
    assert (corpus.test_sets[0].utterances, corpus.is_transcribed, len(mixes(corpus))) == ([], False, 2)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy log\r\n\r\nFile;Noise;SNR\r\n"
        + LOG.replace(" ", ";").replace("1.750000e+01", "17,5").replace("\n", ";\r\n"),
        LOG.replace(" bus", ".WAV,bus,").replace(" cafe", ".wav,cafe,").replace("p2", "P2"),
        "SNR,notes,noise,file\n17.5,,bus,p232_001\n2.5,loud,cafe,p232_002\n17.5,,BUS,p257_001\n",
        LOG.replace(" ", "\t").replace("\n", " dB\n"),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(bank, text):
    assert mixes(load("pairs", bank, root=bank, log=write(bank / "mine.csv", text))) == mixes(
        load("pairs", bank, root=bank)
    )


def test_the_dns_challenges_names(tmp_path):
    names = {
        268: "clnsp102_traffic_248091_3_snr0_tl-21",
        26: "clnsp192_air_conditioner_151977_3_snr11_tl-35",
        2: "clnsp104_G3hs6PFniM0_snr4_tl-27",
    }
    for number, name in names.items():
        recording(tmp_path / f"noisy/{name}_fileid_{number}.wav", 0.2)
        recording(tmp_path / f"clean/clean_fileid_{number}.wav", 0.2)
    corpus = load("pairs", tmp_path, root=tmp_path)
    assert list(mixes(corpus)) == [("air_conditioner", 11), ("traffic", 0), ("unnamed", 4)]
    for clean in corpus.test_sets[0].utterances:
        assert clean.id.endswith(clean.audio.path.stem.removeprefix("clean"))


@pytest.mark.parametrize(
    ("noisy", "clean", "expected"),
    [
        ("sp01_airport_sn5.wav", "sp01.wav", ("airport", 5)),
        ("f16/-5dB/u1.wav", "u1.wav", ("f16", -5)),
        ("u1-babble-10dB.wav", "u1.wav", ("babble", 10)),
        ("u1_car_snr-2.5.wav", "u1_clean.wav", ("car", -2.5)),
        ("noisy7_SNRdb_20.0_clnsp7.wav", "clnsp7.wav", ("unnamed", 20)),
        ("a_babble_n5dB.wav", "a.wav", ("babble", -5)),
        ("a_minus5dB.wav", "a.wav", ("unnamed", -5)),
        ("a_−5dB.wav", "a.wav", ("unnamed", -5)),
        ("a_car_snr2p5.wav", "a.wav", ("car", 2.5)),
        ("a_2_5dB.wav", "a.wav", ("unnamed", None)),
        ("a_2_5dB.wav", "a_2.wav", ("unnamed", 5)),
        ("a_train5dB.wav", "a.wav", ("unnamed", None)),
        ("u1_snr5_snr10.wav", "u1.wav", ("unnamed", None)),
        ("p232_001.wav", "p232_001.wav", ("unnamed", None)),
    ],
)
def test_noise_and_snr_from_names(noisy, clean, expected):
    assert condition_in(PurePath(noisy), PurePath(clean)) == expected


def test_speakers_only_from_known_names():
    names = {
        "p232_001": "p232",
        "19-198-0001_noisy": "19",
        "book_1_reader_06709_2": "reader_06709",
        "utt_001": "",
    }
    assert {name: speaker_in(PurePath(f"{name}.wav")) for name in names} == names


def test_every_fault_is_listed_at_once(bank):
    (bank / "clean_testset_wav/p232_001.wav").rename(bank / "clean_testset_wav/p232_009.wav")
    recording(bank / "clean_testset_wav/p232_002.wav", 0.21, rate=48000)
    (bank / "testset_txt/p257_001.txt").unlink()
    write(bank / "logfiles/log_testset.txt", LOG.replace("2.500000e+00", "loud"))
    message = refusal(load, "pairs", bank, root=bank)
    for part in (
        "without a clean version (1): p232_001.wav",
        "without a noisy one (1): p232_009.wav",
        "unequal length (1): p232_002.wav (0.200 s; clean 0.210 s)",
        "without a transcript (1): p257_001.wav",
        "line 2: the SNR 'loud'",
    ):
        assert part in message


@pytest.mark.parametrize("names", [("ann/1", "bob/1"), ("call", "call_2")])
def test_no_file_borrows_anothers_transcript(tmp_path, names):
    for name in names:
        recording(tmp_path / f"noisy/{name}.wav", 0.1)
    write(tmp_path / f"txt/{names[0]}.txt", "words")
    assert f"without a transcript (1): {names[1]}.wav" in refusal(load, "pairs", tmp_path, root=tmp_path)


def test_the_root_is_never_taken_for_less_or_more_than_the_noisy_audio(tmp_path):
    for name in ("noisy_street/a", "office/b", "c"):
        recording(tmp_path / f"set/{name}.wav", 0.1)
    assert len(load("pairs", tmp_path, root=tmp_path / "set").test_sets[0].all_utterances()) == 3
    recording(tmp_path / "set/office/clean/b.wav", 0.1)
    assert "holds a folder 'clean'" in refusal(load, "pairs", tmp_path, root=tmp_path / "set")


def test_the_sign_of_an_snr_tells_names_apart():
    partners = Partners((PurePath(f"a_{snr}dB.wav"), snr) for snr in (5, -5))
    assert [partners.of(PurePath(f"a_{snr}dB_enhanced.wav")) for snr in (5, -5)] == [[5], [-5]]


def test_transcripts_in_one_table(bank):
    table = write(bank / "words.txt", "".join(f"{name}.FLAC word {n}\n" for n, name in enumerate(NAMES)))
    spoken = load("pairs", bank, root=bank, text=table).test_sets[0].utterances
    assert [each.text for each in spoken] == ["word 0", "word 1", "word 2"]


@given(
    numbers=st.sets(st.lists(st.integers(0, 12), min_size=1, max_size=3).map(tuple), min_size=1, max_size=8),
    change=st.sampled_from(["{}", "{}_enhanced", "ENH-{}", "sub/{}.wav_net", "gtcrn_{}_output"]),
)
def test_a_renamed_file_finds_its_own_input_even_among_names_that_begin_alike(numbers, change):
    names = ["_".join(["u", *map(str, each)]) for each in numbers]
    partners = Partners((PurePath(f"{name}_noisy.wav"), name) for name in names)
    assert [partners.of(PurePath(change.format(name) + ".flac")) for name in names] == [
        [name] for name in names
    ]
