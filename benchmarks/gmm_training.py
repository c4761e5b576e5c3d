"""The WER of Kaldi's own `mini_librispeech` recipe, on evalkit's speech, lexicon and language model.

    python benchmarks/gmm_training.py KALDI_CHECKOUT WORK data=DIR corpus=librispeech

KALDI_CHECKOUT only needs egs/wsj/s5; the programs are evalkit's. The other arguments are `evalkit run`'s,
whose clean `gmm` row is the figure to compare with. Finished steps are kept in WORK. As in the recipe, the
WER is the lowest over LM weights and insertion penalties on the test set itself, which favours the scripts.
"""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import soundfile

import evalkit
from evalkit.cli.settings import config_of
from evalkit.corpora.records import Utterance
from evalkit.sweep.plan import plan_run
from evalkit.training.language import UNKNOWN_WORD
from evalkit.training.store import ModelStore
from kaldi_bridge.tables import read_symbols, write_lines

LM_WEIGHTS, PENALTIES = range(7, 18), (0.0, 0.5, 1.0)
STEPS = f"""
    utils/prepare_lang.sh dict_nosp '{UNKNOWN_WORD}' lang_tmp_nosp lang_nosp
    for part in train test; do utils/fix_data_dir.sh $part; steps/make_mfcc.sh --nj 2 $part; done
    for part in train test; do steps/compute_cmvn_stats.sh $part; done
    utils/subset_data_dir.sh --shortest train 500 short
    steps/train_mono.sh --boost-silence 1.25 --nj 2 short lang_nosp mono
    steps/align_si.sh --boost-silence 1.25 --nj 2 train lang_nosp mono mono_ali
    steps/train_deltas.sh --boost-silence 1.25 2000 10000 train lang_nosp mono_ali tri1
    steps/align_si.sh --nj 2 train lang_nosp tri1 tri1_ali
    steps/train_lda_mllt.sh --splice-opts "$(cat conf/splice)" 2500 15000 train lang_nosp tri1_ali tri2b
    steps/align_si.sh --nj 2 --use-graphs true train lang_nosp tri2b tri2b_ali
    steps/train_sat.sh 2500 15000 train lang_nosp tri2b_ali tri3b
    steps/get_prons.sh train lang_nosp tri3b
    utils/dict_dir_add_pronprobs.sh dict_nosp tri3b/{{pron,sil,pron_bigram}}_counts_nowb.txt dict
    utils/prepare_lang.sh dict '{UNKNOWN_WORD}' lang_tmp lang
    utils/format_lm.sh lang lm.arpa.gz dict/lexicon.txt lang_test
    utils/mkgraph.sh lang_test tri3b tri3b/graph
    steps/decode_fmllr.sh --nj 2 --skip-scoring true tri3b/graph test tri3b/decode
"""


def write_inputs(work: Path, checkout: Path, store: ModelStore) -> None:
    lexicon = store.language.lexicon.pronunciations
    entries = [f"{word} {' '.join(way)}" for word, ways in lexicon.items() for way in ways]
    phones = sorted({phone for ways in lexicon.values() for way in ways for phone in way})
    files = {
        "dict_nosp/lexicon.txt": [f"{UNKNOWN_WORD} SPN", *entries],
        "dict_nosp/nonsilence_phones.txt": phones,
        "dict_nosp/silence_phones.txt": ["SIL", "SPN"],
        "dict_nosp/optional_silence.txt": ["SIL"],
        "conf/mfcc.conf": ["--use-energy=false", f"--sample-frequency={store.rate}"],
        "conf/splice": ["--left-context=3 --right-context=3"],
        "path.sh": [],
    }
    for name, lines in files.items():
        write_lines(work / name, lines)
    write_data(work / "train", store.data.utterances, store)
    write_data(work / "test", store.corpus.test_sets[0].utterances, store)
    assert store.language_data.arpa, "The corpus needs an ARPA model."
    (work / "lm.arpa.gz").symlink_to(store.language_data.arpa)
    for name in ("steps", "utils"):
        (work / name).symlink_to(checkout / "egs/wsj/s5" / name)


def write_data(folder: Path, utterances: Sequence[Utterance], store: ModelStore) -> None:
    keyed = {f"{each.speaker}-{each.id}": each for each in utterances}
    write_lines(folder / "wav.scp", (f"{key} {folder.name}/{key}.wav" for key in keyed))
    write_lines(folder / "utt2spk", (f"{key} {each.speaker}-" for key, each in keyed.items()))
    write_lines(folder / "text", (" ".join([key, *store.language.spell(u.text)]) for key, u in keyed.items()))
    for key, each in keyed.items():
        soundfile.write(folder / f"{key}.wav", each.audio.load(store.rate), store.rate, "PCM_16")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    checkout, work = (Path(each).absolute() for each in sys.argv[1:3])
    store = plan_run(config_of([*sys.argv[3:], "snrs=[clean]", "recognizers=[gmm]"])).folds[0].store
    if not (work / "utils").exists():
        write_inputs(work, checkout, store)
    path = os.pathsep.join(
        [str(work / "utils"), str(store.kaldi.program("gmm-est").parent), os.environ["PATH"]]
    )
    environment = os.environ | {"PATH": path, "LC_ALL": "C", "OPENBLAS_NUM_THREADS": "1"}

    def run(command: str) -> str:
        done = subprocess.run(
            ["bash", "-ec", command], cwd=work, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    for number, step in enumerate(map(str.strip, STEPS.strip().splitlines())):
        if not (mark := work / f"done.{number}").exists():
            start, before = time.monotonic(), os.times().children_user
            run(step)
            mark.write_text(
                f"{time.monotonic() - start:.0f} s, {os.times().children_user - before:.0f} CPU s"
            )
        print(f"{mark.read_text():22}{step}", flush=True)
    words = read_symbols(work / "tri3b/graph/words.txt")
    references = {f"{each.speaker}-{each.id}": each.text for each in store.corpus.test_sets[0].utterances}
    found = {}
    for weight, penalty in itertools.product(LM_WEIGHTS, PENALTIES):
        best = run(
            f"gunzip -c tri3b/decode/lat.*.gz | lattice-scale --inv-acoustic-scale={weight} ark:- ark:- | "
            f"lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:- | lattice-best-path ark:- ark,t:-"
        )
        said = {key: " ".join(words[int(n)] for n in row) for key, *row in map(str.split, best.splitlines())}
        found[weight, penalty] = evalkit.score(references, said)
    (weight, penalty), errors = min(found.items(), key=lambda item: item[1].wer)
    print(f"WER {errors.wer:.2f} at LM weight {weight} and penalty {penalty}: {errors}")


if __name__ == "__main__":
    main()
