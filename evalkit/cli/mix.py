"""`evalkit mix`."""

import argparse
from pathlib import Path

from evalkit.cli.collections import refuse_overwriting
from evalkit.cli.settings import are_overrides, config_of
from evalkit.errors import EvalkitError
from evalkit.progress import progress_bar

_USAGE = """\
One file:
  evalkit mix speech.wav noise.wav noisy.wav --snr 10
A corpus, with the keys of `evalkit run`. It writes the very mixtures of that run, as Kaldi data directories:
  evalkit mix corpus=an4 noise=noisex92 noises=[white,f16] snrs=[10,0] out=mixed
"""
_FILE_OPTIONS = ("snr", "seed", "key", "rate", "level", "channel", "room", "noise_out", "bits")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _USAGE
    parser.add_argument("words", nargs="+", metavar="SPEECH NOISE OUT | KEY=VALUE")
    parser.add_argument("--snr", type=float, metavar="DB")
    parser.add_argument("--seed", type=int, help="picks the noise excerpt (default: 1)")
    parser.add_argument("--key", help="picks it with the seed (default: taken from the speech)")
    parser.add_argument("--rate", type=int, help="resample both to this (default: the speech's own)")
    parser.add_argument("--level", help="the speech's level: rms (default) or p56")
    parser.add_argument("--channel", help="filter speech and noise: none (default), g712, mirs or telephone")
    parser.add_argument("--room", type=Path, metavar="FILE", help="an impulse response for the speech")
    parser.add_argument("--noise-out", type=Path, metavar="FILE", help="also write the noise as it was added")
    parser.add_argument("--bits", type=int, choices=(16, 24), help="of OUT (default: floats in a WAV file)")


def main(arguments: argparse.Namespace) -> int:
    if not are_overrides(arguments.words):
        return _mix_file(arguments)
    for option in _FILE_OPTIONS:
        if getattr(arguments, option) is not None:
            raise EvalkitError(
                f"--{option.replace('_', '-')} is for a single file. A corpus takes keys: snrs=[10]."
            )
    from evalkit.sweep.mixtures import write_mixtures

    with progress_bar("conditions") as progress:
        folders = write_mixtures(config_of(arguments.words), progress)
    print(*folders, sep="\n")
    return 0


def _mix_file(arguments: argparse.Namespace) -> int:
    from evalkit.audio.io import write_audio
    from evalkit.audio.source import AudioSource
    from evalkit.mixing.mixture import mix

    if len(arguments.words) != 3 or arguments.snr is None:
        raise EvalkitError("Give SPEECH NOISE OUT --snr DB, or a corpus by its keys: corpus=NAME out=DIR.")
    speech, noise, target = map(Path, arguments.words)
    for output in filter(None, (target, arguments.noise_out)):
        refuse_overwriting(output, speech, noise, arguments.room)
    if arguments.noise_out and arguments.noise_out.resolve() == target.resolve():
        raise EvalkitError(f"--noise-out would overwrite the mixture, {target}. Name another file.")
    rate = arguments.rate or AudioSource(speech).probe().rate
    signals = AudioSource(speech).load(rate), AudioSource(noise).load(rate)
    room = AudioSource(arguments.room).load(rate) if arguments.room else None
    chosen = {
        key: value
        for key in ("seed", "key", "level", "channel")
        if (value := getattr(arguments, key)) is not None
    }
    try:
        mixture = mix(*signals, arguments.snr, rate, room=room, **chosen)
    except EvalkitError as error:
        raise EvalkitError(f"Cannot mix {speech} with {noise}: {error}") from None
    write_audio(target, mixture.samples, rate, bits=arguments.bits)
    if arguments.noise_out and mixture.noise is not None:
        write_audio(arguments.noise_out, mixture.noise, rate, bits=arguments.bits)
    if mixture.scale != 1:
        print(f"The mixture was scaled by {mixture.scale:.4g}, so as not to clip.")
    return 0
