"""`evalkit features`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.cli.collections import Collection, add_input_arguments, files_of, write_collections
from evalkit.errors import EvalkitError, unknown_name

if TYPE_CHECKING:
    from evalkit.samples import Features, Samples
    from evalkit.storage.output import OutputFolder

_SUFFIXES = (".npy", ".ark", ".csv", ".txt")
_PURPOSE = "features"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.epilog = f"{parser.epilog}A single file's features go to {', '.join(_SUFFIXES)}.\n"
    parser.add_argument(
        "--front-end", default="kaldi", help="kaldi (13 MFCCs, the default), es201108, es201108_mva or afe"
    )
    parser.add_argument(
        "--dither", type=float, default=0.0, help="in 16-bit steps (default: 0; sweeps use 1)"
    )
    parser.add_argument("--deltas", action="store_true", help="append two derivatives, as Kaldi's add-deltas")
    parser.add_argument("--vad", action="store_true", help="keep the frames that Kaldi's compute-vad keeps")
    parser.add_argument("--cmvn", action="store_true", help="normalise each utterance's mean and variance")


def main(arguments: argparse.Namespace) -> int:
    from evalkit.audio.source import AudioSource

    if arguments.front_end != "kaldi" and (arguments.deltas or arguments.vad):
        raise EvalkitError("--deltas and --vad are for Kaldi's MFCCs. The other front ends have their own.")
    if files := files_of(arguments):
        source, target = files
        if target.suffix.lower() not in _SUFFIXES:
            raise unknown_name(f"suffix for {target}:", target.suffix, _SUFFIXES)
        audio = AudioSource(source, arguments.channel)
        rate = arguments.rate or audio.probe().rate
        _write(target, source.stem, _features(audio.load(rate), rate, source.stem, arguments))
        return 0
    from evalkit.corpora.export import stage_features

    def stage(output: OutputFolder, speech: Collection) -> int:
        features = (
            (each, _features(each.audio.load(speech.rate), speech.rate, each.id, arguments))
            for each in speech.with_progress()
        )
        return stage_features(output, speech.part, features)

    write_collections(arguments, _PURPOSE, stage)
    return 0


def _features(samples: Samples, rate: int, name: str, arguments: argparse.Namespace) -> Features:
    from evalkit.features.deltas import add_deltas
    from evalkit.features.front_ends import FrontEnd
    from evalkit.features.kaldi import log_energy, voice_activity
    from evalkit.features.normalization import cmvn

    features = FrontEnd(arguments.front_end, arguments.dither)(samples, rate, name)
    if arguments.deltas:
        features = add_deltas(features)
    if arguments.vad:
        features = features[voice_activity(log_energy(samples, rate))]
    return cmvn(features) if arguments.cmvn else features


def _write(path: Path, name: str, features: Features) -> None:
    import kaldiio
    import numpy as np

    from evalkit.storage.files import atomic_path

    suffix = path.suffix.lower()
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if suffix == ".npy":
            np.save(file, features)
        elif suffix == ".ark":
            # Kaldi's empty matrix has no columns either.
            kaldiio.save_ark(file, {"_".join(name.split()): features if len(features) else features[:, :0]})
        else:
            np.savetxt(file, features, fmt="%.9g", delimiter="," if suffix == ".csv" else " ")
