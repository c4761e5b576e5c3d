"""Small spectrogram pictures for the page."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evalkit.samples import Samples

RANGE_DB = 70
_WINDOW_SECONDS = 0.025
USUAL_BYTES = 16_000
_WIDTH, _HEIGHT = 560, 96
# Lightness rises all the way, so it reads in grey and without colour vision.
_PALETTE = np.array([(6, 4, 24), (68, 20, 112), (168, 48, 118), (245, 122, 88), (253, 246, 190)])
_COLOURS = np.column_stack(
    [np.interp(range(256), np.linspace(0, 255, len(_PALETTE)), channel) for channel in _PALETTE.T]
).astype(np.uint8)


def levels(samples: Samples, rate: int) -> NDArray[np.floating]:
    """Power in dB, high frequencies first, in at most as many frames as the picture is wide."""
    size = round(_WINDOW_SECONDS * rate)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (size // 2, size)), size)
    frames = frames[np.linspace(0, len(samples), min(_WIDTH, 2 + 3 * len(samples) // size)).astype(int)]
    length = 1 << (size - 1).bit_length()
    return 20 * np.log10(
        np.abs(np.fft.rfft(frames * np.hanning(size).astype(np.float32), length)).T[::-1] + 1e-9
    )


def picture(decibels: NDArray[np.floating], top_db: float) -> bytes:
    """A JPEG. Pictures with the same `top_db` can be compared by eye."""
    shades = np.clip(255 * (1 + (decibels - top_db) / RANGE_DB), 0, 255).astype(np.uint8)
    image = Image.fromarray(shades).resize((shades.shape[1], _HEIGHT), Image.Resampling.BILINEAR)
    image.putpalette(_COLOURS.tobytes())
    buffer = io.BytesIO()
    image.convert("RGB").save(buffer, "JPEG", quality=75)
    return buffer.getvalue()
