"""`evalkit enhance`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalkit.cli.collections import (
    Collection,
    add_input_arguments,
    files_of,
    refuse_overwriting,
    write_collections,
)
from evalkit.errors import EvalkitError

if TYPE_CHECKING:
    from evalkit.corpora.records import Utterance
    from evalkit.enhancers.enhancer import Enhancer
    from evalkit.samples import Samples

_PURPOSE = "enhanced audio"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("-e", "--enhancer", default="lsa_pro", help="as in `evalkit run` (default: lsa_pro)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a parameter")
    parser.add_argument("--model", help="for a trained enhancer: the path that `evalkit train` printed")
    parser.add_argument(
        "--noise", type=Path, metavar="FILE", help="the true noise in IN, for the oracle estimate"
    )
    parser.add_argument("--bits", type=int, choices=(16, 24), help="of OUT (default: floats in a WAV file)")


def main(arguments: argparse.Namespace) -> int:
    from evalkit.enhancers.resolve import resolve_enhancer

    enhancer = resolve_enhancer(_spec(arguments), (), "oracle" if arguments.noise else "blind")
    if files := files_of(arguments):
        _enhance_file(enhancer, *files, arguments)
        return 0
    if arguments.noise or arguments.bits:
        raise EvalkitError("--noise and --bits are for a single file.")
    from evalkit.corpora.export import stage_audio

    write_collections(
        arguments,
        _PURPOSE,
        lambda output, each: stage_audio(output, each.part, _enhanced(enhancer, each), each.rate),
    )
    return 0


def _spec(arguments: argparse.Namespace) -> dict[str, Any]:
    spec: Any = {"name": arguments.enhancer}
    if arguments.set or arguments.enhancer.startswith("{"):
        from evalkit.config.overrides import parse_overrides
        from evalkit.config.presets import merge_dotted

        if arguments.enhancer.startswith("{"):
            spec = parse_overrides([f"enhancer={arguments.enhancer}"])[0]["enhancer"]
        spec = merge_dotted(spec, parse_overrides(arguments.set)[0])
    return spec | ({"model": arguments.model} if arguments.model else {})


def _enhance_file(enhancer: Enhancer, source: Path, target: Path, arguments: argparse.Namespace) -> None:
    from evalkit.audio.io import write_audio
    from evalkit.audio.source import AudioSource
    from evalkit.enhancers.enhance import enhance_with

    refuse_overwriting(target, arguments.noise)
    audio = AudioSource(source, arguments.channel)
    rate = arguments.rate or audio.probe().rate
    noise = AudioSource(arguments.noise).load(rate) if arguments.noise else None
    write_audio(target, enhance_with(enhancer, audio.load(rate), rate, noise), rate, bits=arguments.bits)


def _enhanced(enhancer: Enhancer, collection: Collection) -> Iterator[tuple[Utterance, Samples]]:
    from evalkit.enhancers.enhance import enhance_with

    for utterance in collection.with_progress():
        try:
            samples = enhance_with(enhancer, utterance.audio.load(collection.rate), collection.rate)
        except EvalkitError as error:
            raise EvalkitError(f"utterance {utterance.id}: {error}") from None
        yield utterance, samples
