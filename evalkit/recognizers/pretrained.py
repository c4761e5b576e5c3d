"""What recognisers that were trained elsewhere have in common."""

from collections.abc import Mapping

from evalkit.errors import EvalkitError
from evalkit.recognizers.protocol import Speech
from evalkit.samples import Samples


def waveforms(speech: Speech) -> Mapping[str, Samples]:
    """The audio of a cell. Refuses a cell whose enhancer it would silently miss."""
    if speech.feature_enhancer is not None:
        raise EvalkitError("this recogniser hears only waveforms, and the enhancer acts on Kaldi's features.")
    return speech.samples
