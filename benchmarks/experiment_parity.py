"""Decode with your own Kaldi models through evalkit and through Kaldi's scripts, and compare the WERs.

    python benchmarks/experiment_parity.py RECIPE data/test exp/tri3 exp/dnn exp/tdnn,graph=exp/tree/graph

RECIPE is a folder with path.sh, steps and utils, and is only read. Settings follow a model after commas.
The data's wav.scp must name audio files at the models' rate, with no segments. Both sides hear the same
16-bit audio, which is dithered beforehand, and use the same LM weight.
"""

import argparse
import dataclasses
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import evalkit
from evalkit.audio.io import read_audio
from evalkit.audio.resample import resample
from evalkit.schema import parse
from evalkit.storage.digests import generator
from kaldi_bridge import Kaldi, find_kaldi
from kaldi_bridge.experiment import Experiment, ExperimentSettings, load_experiment
from kaldi_bridge.experiment.gmm import Gmm
from kaldi_bridge.experiment.nnet1 import Nnet1
from kaldi_bridge.experiment.nnet3 import Nnet3
from kaldi_bridge.experiment.options import read_small_file

TOLERANCE = 0.5


@dataclasses.dataclass
class Scripts:
    """Kaldi's scripts, run from the recipe's folder on one condition's audio in `work`."""

    recipe: Path
    work: Path

    def run(self, script: str, *arguments: object) -> None:
        with (self.work / "log").open("w") as log:
            done = subprocess.run([script, *map(str, arguments)], cwd=self.recipe, stdout=log, stderr=log)
        if done.returncode:
            sys.exit(f"{script} failed:\n{(self.work / 'log').read_text()}")

    def mirror(self, folder: Path) -> Path:
        """The scripts write beside a model, so they get links to its files."""
        copy = Path(tempfile.mkdtemp(dir=self.work))
        for file in folder.iterdir():
            if file.is_file():
                (copy / file.name).symlink_to(file)
        return copy

    def transcribe(self, experiment: Experiment, settings: ExperimentSettings) -> dict[str, str]:
        model, search = experiment.model, experiment.search
        folder = self.mirror(model.folder)
        data, output = folder / "data", folder / "decode"
        self.run("utils/copy_data_dir.sh", self.work / "data", data)
        self.run("steps/make_mfcc.sh", "--nj", 1, "--mfcc-config", settings.mfcc_config, data)
        self.run("steps/compute_cmvn_stats.sh", data)
        common = ["--nj", 1, "--skip-scoring", "true", "--max-active", search.max_active]
        options = [*common, "--acwt", search.acoustic_scale, "--beam", search.beam]
        options += ["--lattice-beam", search.lattice_beam]
        lattice_scale = 1.0
        if (fmllr := experiment.fmllr) and fmllr.gmm != model:
            gmm = self.mirror(fmllr.gmm.folder)
            beams = ["--first-beam", settings.first_beam, "--beam", settings.transforms_beam]
            self.run("steps/decode_fmllr.sh", *common, *beams, fmllr.graph, data, gmm / "decode")
            transforms = ["--transform-dir", gmm / "decode"]
            if isinstance(model, Nnet1):
                places = (folder / "fmllr", data, gmm, folder / "log", folder / "features")
                self.run("steps/nnet/make_fmllr_feats.sh", "--nj", 1, *transforms, *places)
                data = folder / "fmllr"
                self.run("steps/compute_cmvn_stats.sh", data)
            else:
                options += transforms
        match model:
            case Gmm() if fmllr and fmllr.gmm == model:
                script = ["steps/decode_fmllr.sh", "--first-beam", str(settings.first_beam)]
            case Gmm():
                script = ["steps/decode.sh"]
            case Nnet1():
                script = ["steps/nnet/decode.sh", "--nnet", str(model.network)]
            case Nnet3():
                lattice_scale = 10.0 if model.chain else 1.0
                script = ["steps/nnet3/decode.sh", "--iter", model.network.stem]
                options += ["--post-decode-acwt", lattice_scale, *re.split("[ =]", model.chunking)]
                if model.extractor:
                    places = (data, self.mirror(model.extractor.folder), folder / "ivectors")
                    rates = [
                        "--ivector-period",
                        model.extractor.period,
                        "--max-count",
                        model.extractor.max_count,
                    ]
                    self.run("steps/online/nnet2/extract_ivectors_online.sh", "--nj", 1, *rates, *places)
                    options += ["--online-ivector-dir", folder / "ivectors"]
        self.run(*script, *options, experiment.graph, data, output)
        weight, penalty = round(lattice_scale / experiment.final_acoustic_scale), settings.insertion_penalty
        scoring = [
            "--min-lmwt",
            weight,
            "--max-lmwt",
            weight,
            "--word-ins-penalty",
            penalty,
            "--stats",
            "false",
        ]
        self.run("steps/scoring/score_kaldi_wer.sh", *scoring, data, experiment.graph, output)
        return read_table(output / f"scoring_kaldi/penalty_{penalty}/{weight}.txt")


def read_table(path: Path) -> dict[str, str]:
    rows = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {key: " ".join(fields) for key, *fields in rows}


def write_condition(
    recipe: Path, data: Path, work: Path, noise: Path | None, snr_db: float | None
) -> tuple[dict[str, np.ndarray], int]:
    """Write the audio and its data directory, and return the same samples and their rate."""
    (work / "data").mkdir(parents=True)
    samples, lines = {}, []
    for number, (name, file) in enumerate(read_table(data / "wav.scp").items()):
        heard, rate = read_audio(recipe / file)
        random = generator("parity", name)
        if snr_db is not None:
            source = resample(*read_audio(noise), rate) if noise else random.normal(size=len(heard))
            heard = evalkit.mix(heard, source, snr_db, rate, seed=number).samples
        integers = (
            np.rint(heard * 32768 + random.normal(size=len(heard))).clip(-32768, 32767).astype(np.int16)
        )
        soundfile.write(work / f"{number}.wav", integers, rate)
        samples[name] = integers / 32768
        lines.append(f"{name} {work}/{number}.wav\n")
    (work / "data/wav.scp").write_text("".join(lines))
    for table in ("text", "utt2spk", "spk2utt"):
        (work / "data" / table).write_bytes((data / table).read_bytes())
    return samples, rate


def undithered(model: str, kaldi: Kaldi, rate: int, config: Path) -> ExperimentSettings:
    """The model's settings, with a copy of its MFCC config that adds no dither of its own."""
    directory, *pairs = model.split(",")
    settings = parse(
        ExperimentSettings, dict(x.split("=", 1) for x in [f"directory={directory}", *pairs]), model
    )
    original = Path(load_experiment(kaldi, settings, rate).features.options.source)
    config.write_text(f"{read_small_file(original)}\n--dither=0\n")
    return dataclasses.replace(settings, mfcc_config=config)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recipe", type=Path)
    parser.add_argument("data", type=Path, help="a data directory, from the recipe's folder")
    parser.add_argument("models", nargs="+", help="experiment directories, from the recipe's folder")
    parser.add_argument(
        "--kaldi", type=Path, help="the Kaldi that path.sh names (default: KALDI_ROOT or the PATH)"
    )
    parser.add_argument("--noise", type=Path, help="an audio file (default: white noise)")
    parser.add_argument("--snrs", nargs="+", default=["clean", "10"])
    arguments = parser.parse_args()
    recipe, noise = arguments.recipe.resolve(), arguments.noise and arguments.noise.resolve()
    worst = 0.0
    with tempfile.TemporaryDirectory() as temporary:
        kaldi = find_kaldi(arguments.kaldi, Path(temporary))
        os.chdir(recipe)
        references, speakers = (read_table(arguments.data / table) for table in ("text", "utt2spk"))
        print(
            "| Model | Speech | WER, Kaldi | WER, evalkit | Sentences differing | CPU, Kaldi | CPU, evalkit |"
        )
        print("|---|---|---|---|---|---|---|")
        for snr in arguments.snrs:
            label, snr_db = (snr, None) if snr == "clean" else (f"{snr} dB", float(snr))
            work = Path(tempfile.mkdtemp(dir=temporary))
            samples, rate = write_condition(recipe, arguments.data, work, noise, snr_db)
            for model in arguments.models:
                settings = undithered(model, kaldi, rate, work / "mfcc.conf")
                experiment, scratch = load_experiment(kaldi, settings, rate), work / "scratch"
                start = cpu_seconds()
                theirs = Scripts(recipe, work).transcribe(experiment, settings)
                middle = cpu_seconds()
                heard = experiment.decode(experiment.prepare(samples, speakers, scratch), speakers, scratch)
                times = f"{middle - start:.1f} | {cpu_seconds() - middle:.1f}"
                ours = {name: " ".join(word.text for word in words) for name, words in heard.items()}
                wers = [evalkit.score(references, words).wer for words in (theirs, ours)]
                differing = sum(theirs.get(name) != ours.get(name) for name in references)
                worst = max(worst, abs(wers[0] - wers[1]))
                print(
                    f"| {model} | {label} | {wers[0]:.2f} | {wers[1]:.2f} | {differing} | {times} |",
                    flush=True,
                )
    if worst > TOLERANCE:
        sys.exit(f"The WERs differ by up to {worst:.2f} points, which is more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
