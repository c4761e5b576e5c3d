"""Mix speech with noise at a stated SNR."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from evalkit.errors import EvalkitError, unknown_name
from evalkit.mixing.channels import Channel, Filter, channel_filter, codec_error, reverberate
from evalkit.mixing.excerpts import cut, draw_start
from evalkit.mixing.levels import speech_level, without_offset
from evalkit.samples import INT16_SCALE, Samples, check_samples, in_blocks, mean_square
from evalkit.storage.digests import digest, generator

Level = Literal["rms", "p56"]
LEVELS: tuple[Level, ...] = get_args(Level)
_MOST_SNR_DB = 200
_HIGHEST_SAMPLE = 1 - 1 / INT16_SCALE
_CODEC_LIMIT = 0.95
"""Below μ-law's highest level, with room for its error."""


class SilentSpeechError(EvalkitError):
    """The speech has no level, so it has no SNR."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Aligned signals of one length and type, with full scale ±1. `mix` gives all four.

    For speech that comes mixed and without its clean version, only `samples` is known.
    """

    samples: Samples
    """Exactly `speech + noise`."""
    speech: Samples | None = None
    """The speech as it is in the mixture: after the room, the channel's filter and `scale`."""
    noise: Samples | None = None
    """All the rest, with the error of a telephone's codec."""
    reference: Samples | None = None
    """What an enhancer should restore: `speech` without the room."""
    scale: float = 1.0
    """The gain that all four were given so as not to clip."""
    noise_start: int | None = None
    """The first sample of the noise that was used."""


def mix(
    speech: ArrayLike,
    noise: ArrayLike,
    snr_db: float,
    rate: int,
    seed: int = 1,
    *,
    key: str | None = None,
    level: Level = "rms",
    channel: Channel = "none",
    room: Samples | None = None,
    noise_start: int | None = None,
    speech_power: float | None = None,
) -> Mixture:
    """Add an excerpt of `noise` to `speech`.

    Parameters
    ----------
    speech, noise : floats at `rate`, full scale ±1. A noise shorter than the speech is looped.
        A DC offset in either is removed.
    snr_db : the level of the speech over that of the excerpt.
    seed, key : together they choose the excerpt, which is the same for every SNR, level, channel and room.
        The default key is taken from the speech, so that each utterance gets an excerpt of its own.
    level : `rms` takes the speech's power over the whole utterance, `p56` its active level. With `p56` and
        the channel `g712` or `mirs`, both levels are taken through G.712, as in Aurora-2.
    channel : what speech and noise both go through.
    room : an impulse response at `rate`, for the speech alone.
    noise_start : where the excerpt starts, in place of a random choice.
    speech_power : the speech's level as a mean square, in place of measuring it.

    Raises
    ------
    SilentSpeechError
        If the speech has no level. Other bad input, such as a silent noise, raises `EvalkitError`.
    """
    if level not in LEVELS:
        raise unknown_name("level", level, LEVELS)
    if not abs(snr_db) <= _MOST_SNR_DB:
        raise EvalkitError(f"snr_db must be within ±{_MOST_SNR_DB} dB, not {snr_db}.")
    given, source = check_samples(speech, "speech"), np.asarray(noise)
    dry = without_offset(given)
    line = channel_filter(channel, rate)
    meter = channel_filter("g712", rate) if (level, channel) == ("p56", "mirs") else line

    heard = dry if room is None else reverberate(dry, room)
    sent = line(heard)
    if speech_power is None:
        speech_power = _speech_power(sent if meter is line else meter(heard), rate, level)
    elif not 0 < speech_power < np.inf:
        raise EvalkitError(f"speech_power must be above 0, not {speech_power}.")

    if noise_start is None:
        if key is None:  # Where the speech rises does not depend on its gain, offset or type.
            key = digest(np.diff(given) > 0)
        noise_start = draw_start(source, len(dry), generator("noise excerpt", seed, key))
    elif source.ndim != 1 or not 0 <= noise_start < len(source):
        raise EvalkitError(f"noise_start={noise_start} is not a sample of a noise of shape {source.shape}.")
    excerpt = _filtered_excerpt(source, noise_start, len(dry), line)
    measured = excerpt if meter is line else _filtered_excerpt(source, noise_start, len(dry), meter)
    noise_power = mean_square(measured)
    if not noise_power:
        raise EvalkitError(f"The noise is silent from sample {noise_start}, so no gain gives it the SNR.")

    excerpt *= np.sqrt(speech_power / noise_power) * 10 ** (-snr_db / 20)
    reference = sent if room is None else line(dry)
    return _combine(sent, excerpt, reference, rate, channel, dry.dtype, noise_start)


def transmit(
    speech: ArrayLike, rate: int, *, channel: Channel = "none", room: Samples | None = None
) -> Mixture:
    """The speech through a room and a channel as in `mix`, with no noise added."""
    dry = without_offset(check_samples(speech, "speech"))
    line = channel_filter(channel, rate)
    reference = line(dry)
    sent = reference if room is None else line(reverberate(dry, room))
    return _combine(sent, np.zeros_like(dry), reference, rate, channel, dry.dtype, None)


def headroom(*signals: Samples, limit: float = 1) -> float:
    """The gain, at most 1, with which each signal fits `limit` of a 16-bit file's range."""
    peak = max(max(each.max(initial=0) / _HIGHEST_SAMPLE, -each.min(initial=0)) for each in signals)
    return 1 / max(1.0, float(peak) / limit)


def _speech_power(speech: Samples, rate: int, level: Level) -> float:
    power = mean_square(speech) if level == "rms" else speech_level(speech, rate)
    if not power:
        raise SilentSpeechError("The speech is silent, so it has no SNR.")
    return power


def _filtered_excerpt(noise: Samples, start: int, length: int, line: Filter) -> Samples:
    """As if the whole noise had been filtered before it was cut."""
    margin = line.origin
    return line(without_offset(cut(noise, start - margin, length + 2 * margin)))[margin : margin + length]


def _combine(
    speech: Samples,
    noise: Samples,
    reference: Samples,
    rate: int,
    channel: Channel,
    dtype: DTypeLike,
    noise_start: int | None,
) -> Mixture:
    # Each part must fit a 16-bit file too, and a part can peak above the sum.
    limit = _CODEC_LIMIT if channel == "telephone" else 1
    blocks = in_blocks(speech, noise, reference)
    scale = min((headroom(parts[0] + parts[1], *parts, limit=limit) for parts in blocks), default=1.0)

    def scaled(signal: Samples, kind: DTypeLike = dtype) -> Samples:
        return np.multiply(signal, scale, out=np.empty(len(signal), kind), dtype=np.float64)

    sent = scaled(speech)
    if channel == "telephone":
        noise = _coded_noise(scaled(speech, float), scaled(noise, float), rate).astype(dtype)
    else:
        noise = scaled(noise)
    return Mixture(
        sent + noise, sent, noise, sent if reference is speech else scaled(reference), scale, noise_start
    )


def _coded_noise(speech: Samples, noise: Samples, rate: int) -> Samples:
    """The noise with the codec's error, turned down until the two are as powerful as it was alone."""
    from scipy.optimize import brentq

    if not (wanted := mean_square(noise)):
        return codec_error(speech, rate)

    def coded(gain: float, drive: float) -> Samples:
        return gain * noise + codec_error(drive * (speech + gain * noise), rate) / drive

    def excess(gain: float, drive: float) -> float:
        return mean_square(coded(gain, drive)) / wanted - 1

    # The codec's steps are coarse for quiet speech, which then goes through it at full level.
    for drive in (1.0, _CODEC_LIMIT / float(np.abs(speech + noise).max())):
        if excess(0, drive) < 0 < excess(2, drive):
            return coded(brentq(excess, 0, 2, args=(drive,), xtol=1e-4), drive)
    raise EvalkitError(
        "The telephone's codec alone adds more noise than this SNR allows. Keep to 35 dB or less, or clean."
    )
