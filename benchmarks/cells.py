"""CPU time and WER of whole cells: each decoder beside Kaldi's own scripts, with the same models and audio.

    python benchmarks/cells.py KALDI_CHECKOUT WORK data=DIR corpus=an4 noise=noisex92 'snrs=[10,0]' \\
        'enhancers=[noisy,lsa_pro]' 'recognizers=[gmm,dnn,smbr]'

KALDI_CHECKOUT only needs egs/wsj/s5; the programs are evalkit's. The other arguments are `evalkit run`'s.
evalkit's time is the whole command's, once its models are trained: start-up, mixing, enhancing, distortion,
decoding, scoring and the tables. The scripts get the enhanced audio for nothing. They have their defaults
but for evalkit's LM weight, at which they search and are read out by one best path. With
--usual-scale they search at their own, which is faster where evalkit's is higher.
`anew` is the WER of a whole last search on their adapted features, in place of their rescoring of lattices.
WORK keeps each side's result, so a stopped benchmark resumes. Take a new folder for other keys.
"""

import itertools
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from timing import cpu_seconds

import evalkit
from evalkit.cli.settings import config_of
from evalkit.corpora.records import Utterance
from evalkit.enhancers.enhancer import Enhancer
from evalkit.sweep.grid import MixedSet
from evalkit.sweep.plan import Plan, plan_run
from evalkit.sweep.systems import Fold
from kaldi_bridge.decoding import TrainedDecoder
from kaldi_bridge.models import GmmModel
from kaldi_bridge.tables import read_matrices, read_symbols, write_lines

USUAL_SCALE = "--usual-scale"
FMLLR_FEATURES = "steps/nnet/make_fmllr_feats.sh --nj 1 --transform-dir sat/decode {0} data sat log {0}"
COLUMNS = ["enhancer", "recognizer", "wer"]


def kept(work: Path, measure: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """Rows of `enhancer`, `recognizer` and `wer`, each with its share of the CPU `seconds`."""
    if not (result := work / "result.csv").exists():
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True)
        measure(work).to_csv(result, index=False)
    return pd.read_csv(result)


def key_of(utterance: Utterance) -> str:
    return f"{utterance.speaker}-{utterance.id}"


def write_data(work: Path, speech: MixedSet, enhancer: Enhancer) -> dict[str, str]:
    """The cell's enhanced audio as a data directory. Returns its transcripts."""
    keys = {each.id: key_of(each) for each in speech.utterances}
    spoken = sorted(speech.utterances, key=lambda each: keys[each.id])
    speakers = defaultdict(list)
    for each in spoken:  # With `limit`, evalkit would also adapt to more speech. Choose `speakers` instead.
        samples = enhancer.enhance(speech.mixer(each), speech.mixer.rate, speech.name, each.id).samples
        soundfile.write(work / f"{keys[each.id]}.wav", np.clip(samples, -1, 1), speech.mixer.rate, "PCM_16")
        speakers[each.speaker].append(keys[each.id])
    write_lines(work / "data/wav.scp", (f"{keys[each.id]} {keys[each.id]}.wav" for each in spoken))
    write_lines(work / "data/utt2spk", (f"{keys[each.id]} {each.speaker}" for each in spoken))
    write_lines(work / "data/spk2utt", (" ".join([name, *own]) for name, own in speakers.items()))
    write_lines(work / "conf/mfcc.conf", ["--use-energy=false", f"--sample-frequency={speech.mixer.rate}"])
    return {keys[each.id]: each.text.lower() for each in spoken}


def run_script(decoder: TrainedDecoder, work: Path, command: str) -> str:
    path = [str(work / "utils"), str(decoder.kaldi.program("gmm-est").parent), os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(path), "LC_ALL": "C", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(["bash", "-c", command], cwd=work, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def with_scripts(
    checkout: Path, usual_scale: bool, work: Path, recognizers: dict[str, TrainedDecoder]
) -> dict[str, dict[str, str]]:
    """Each recogniser's hypotheses."""
    first = next(iter(recognizers.values()))
    run = partial(run_script, first, work)
    for name in ("steps", "utils"):
        (work / name).symlink_to(checkout / "egs/wsj/s5" / name)

    def mirror(name: str, folder: Path) -> None:
        (work / name).mkdir()
        for file in folder.iterdir():
            (work / name / file.name).symlink_to(file)

    def options(recognizer: TrainedDecoder) -> str:
        scale = "" if usual_scale else f"--acwt {1 / recognizer.search.lm_weight}"
        return f"--nj 1 --skip-scoring true {scale}"

    mirror("sat", first.gmm.folder)
    mirror("graph", first.graph.folder)
    run("steps/make_mfcc.sh --nj 1 data && steps/compute_cmvn_stats.sh data")
    run(f"steps/decode_fmllr.sh {options(first)} graph data sat/decode")
    words, hypotheses = read_symbols(first.graph.folder / "words.txt"), {}
    for number, (name, recognizer) in enumerate(recognizers.items()):
        folder = "sat"
        if not isinstance(recognizer.model, GmmModel):
            if not (work / "fmllr").exists():
                run(FMLLR_FEATURES.format("fmllr"))
            mirror(folder := f"nnet{number}", recognizer.model.folder)
            run(f"steps/nnet/decode.sh {options(recognizer)} graph fmllr {folder}/decode")
        best = run(
            f"gunzip -c {folder}/decode/lat.1.gz | "
            f"lattice-best-path --acoustic-scale={1 / recognizer.search.lm_weight} ark:- ark,t:-"
        )
        rows = map(str.split, best.splitlines())
        hypotheses[name] = {key: " ".join(words[int(each)] for each in row).lower() for key, *row in rows}
    return hypotheses


def scripts_cell(
    checkout: Path, usual_scale: bool, fold: Fold, speech: MixedSet, enhancer: Enhancer, work: Path
) -> pd.DataFrame:
    references = write_data(work, speech, enhancer)
    decoders = {each.info.name: each.decoder for each in fold.recognizers}
    start = cpu_seconds(own=False)
    heard = with_scripts(checkout, usual_scale, work, {name: decoders[name] for name in enhancer.recognizers})
    seconds = (cpu_seconds(own=False) - start) / len(heard)
    rows = [(enhancer.info.name, name, evalkit.score(references, own).wer) for name, own in heard.items()]
    return pd.DataFrame(rows, columns=COLUMNS).assign(seconds=seconds)


def searched_anew(
    fold: Fold, speech: MixedSet, enhancer: Enhancer, scripts: Path, work: Path
) -> pd.DataFrame:
    """The first recogniser's WER by a search on the scripts' last features, where they only rescore."""
    first, spoken = fold.recognizers[0], {key_of(each): each for each in speech.utterances}
    run_script(first.decoder, scripts, FMLLR_FEATURES.format("anew"))
    features = dict(read_matrices(b"".join(path.read_bytes() for path in scripts.glob("anew/*.ark"))))
    found = first.decoder.decode(features, {key: each.speaker for key, each in spoken.items()}, work)
    heard = {key: " ".join(word.text for word in words).lower() for key, words in found.items()}
    wer = evalkit.score({key: each.text.lower() for key, each in spoken.items()}, heard).wer
    return pd.DataFrame([(enhancer.info.name, first.info.name, wer)], columns=COLUMNS)


def with_evalkit(plan: Plan, overrides: list[str], decoder: str, work: Path) -> pd.DataFrame:
    (cache := work / "cache").mkdir()
    (cache / "models").symlink_to(plan.config.cache_folder / "models")
    keys = [*overrides, f"decoder={decoder}", "jobs=1", f"cache={cache}"]
    # It finds the models, and notes the digests of the training speech as training would have.
    subprocess.run(["evalkit", "train", *keys], check=True, stdout=subprocess.DEVNULL)
    start = cpu_seconds(own=False)
    subprocess.run(["evalkit", "run", *keys, f"out={work / 'out'}"], check=True, stdout=subprocess.DEVNULL)
    rows = pd.read_csv(work / "out/wer.csv")[COLUMNS]
    return rows.assign(seconds=(cpu_seconds(own=False) - start) / len(rows))


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    checkout, work = (Path(each).absolute() for each in sys.argv[1:3])
    overrides = [*(word for word in sys.argv[3:] if word != USUAL_SCALE), "measures=[]", "report=false"]
    plan = plan_run(config_of([*overrides, "decoder=fast"]))
    if plan.corpus.folds:
        sys.exit("Take one fold at a time: split=1.")
    (fold,) = plan.folds
    fold.prepare()
    cells = list(itertools.product(plan.grid, fold.enhancers))
    sides = {"fast": kept(work / "fast", partial(with_evalkit, plan, overrides, "fast"))}
    sides["scripts"] = pd.concat(
        kept(
            work / f"scripts-{number}", partial(scripts_cell, checkout, USUAL_SCALE in sys.argv, fold, *cell)
        )
        for number, cell in enumerate(cells)
    )
    sides["kaldi"] = kept(work / "kaldi", partial(with_evalkit, plan, overrides, "kaldi"))
    anew = pd.concat(
        kept(work / f"anew-{number}", partial(searched_anew, fold, *cell, work / f"scripts-{number}"))
        for number, cell in enumerate(cells)
    )
    wers = {name: rows.groupby(COLUMNS[:2]).wer.mean() for name, rows in (sides | {"anew": anew}).items()}
    print(f"Mean WER (%) over the cells\n{pd.DataFrame(wers).round(2)}")
    for name, rows in sides.items():
        spent, ratio = rows.seconds.sum(), sides["scripts"].seconds.sum() / rows.seconds.sum()
        print(f"{name:8}{spent / len(cells):8.2f} CPU s a cell, ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
