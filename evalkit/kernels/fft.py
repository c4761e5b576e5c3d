"""Real FFTs of eight frames at once, one in each lane.

A library's FFT pair alone takes longer than all else that an enhancer does. A frame of 2n real samples
is transformed as n complex ones. All arrays are flat; `work` holds 8 real parts, then 8 imaginary, n times.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.kernels.compiling import inlined
from evalkit.kernels.lanes import LANES, Lanes, fma, load, store, transposed

Floats = NDArray[np.float32]
Complex = tuple[Lanes, Lanes]
Twiddles = NDArray[np.complex64]
Order = NDArray[np.intp]


class Plan(NamedTuple):
    twiddles: Twiddles
    bit_reversed: Order


def plan(size: int) -> Plan:
    """For real frames of `size` samples, a power of two from 16."""
    half = size // 2
    order = np.zeros(1, np.intp)
    while len(order) < half:
        order = np.concatenate([2 * order, 2 * order + 1])
    return Plan(np.exp(-1j * np.pi * np.arange(half) / half).astype(np.complex64), order)


@inlined
def turned(source: Floats, start: int, step: int) -> tuple[Lanes, ...]:
    """8 × 8 values, transposed, of a flat array whose rows lie `step` apart."""
    return transposed((
        load(source, start), load(source, start + step),
        load(source, start + 2 * step), load(source, start + 3 * step),
        load(source, start + 4 * step), load(source, start + 5 * step),
        load(source, start + 6 * step), load(source, start + 7 * step),
    ))  # fmt: skip


@inlined
def turn(source: Floats, start: int, step: int, target: Floats, to: int, target_step: int) -> None:
    """Store the result of `turned`."""
    columns = turned(source, start, step)
    for row in range(LANES):
        store(target, to + row * target_step, columns[row])


@inlined
def _get(work: Floats, i: int) -> Complex:
    return load(work, 2 * LANES * i), load(work, 2 * LANES * i + LANES)


@inlined
def _put(work: Floats, i: int, value: Complex) -> None:
    store(work, 2 * LANES * i, value[0])
    store(work, 2 * LANES * i + LANES, value[1])


@inlined
def _butterfly(a: Complex, b: Complex, twiddle: np.complex64) -> tuple[Complex, Complex]:
    """`a ± twiddle · b`."""
    real = fma(b[1], -twiddle.imag, b[0] * twiddle.real)
    imag = fma(b[0], twiddle.imag, b[1] * twiddle.real)
    return (a[0] + real, a[1] + imag), (a[0] - real, a[1] - imag)


@inlined
def _sum_and_difference(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@inlined
def _quarter_butterfly(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    """`a ∓ i · b`."""
    return (a[0] + b[1], a[1] - b[0]), (a[0] - b[1], a[1] + b[0])


@inlined
def _windowed(values: Floats, window: Floats | None, i: int) -> Complex:
    pair = _get(values, i)
    if window is None:
        return pair
    return pair[0] * window[np.uintp(2 * i)], pair[1] * window[np.uintp(2 * i + 1)]


@inlined
def _four_points(values: Floats, window: Floats | None, i: int, step: int) -> tuple[Complex, ...]:
    a, b = _sum_and_difference(_windowed(values, window, i), _windowed(values, window, i + 2 * step))
    c, d = _sum_and_difference(_windowed(values, window, i + step), _windowed(values, window, i + 3 * step))
    a, c = _sum_and_difference(a, c)
    b, d = _quarter_butterfly(b, d)
    return a, b, c, d


@inlined
def _first_pass(plan: Plan, values: Floats, window: Floats | None, work: Floats) -> int:
    """Transforms of 4 or 8 points, whichever leaves a power of four. Returns that number."""
    n = len(plan.twiddles)
    if n & 0x55555555:
        for i in range(0, n, 4):
            a, b, c, d = _four_points(values, window, plan.bit_reversed[i], n // 4)
            _put(work, i, a)
            _put(work, i + 1, b)
            _put(work, i + 2, c)
            _put(work, i + 3, d)
        return 4
    for i in range(0, n, 8):
        even = _four_points(values, window, plan.bit_reversed[i], n // 4)
        odd = _four_points(values, window, plan.bit_reversed[i] + n // 8, n // 4)
        _put_apart(work, i, _sum_and_difference(even[0], odd[0]))
        _put_apart(work, i + 1, _butterfly(even[1], odd[1], plan.twiddles[n // 4]))
        _put_apart(work, i + 2, _quarter_butterfly(even[2], odd[2]))
        _put_apart(work, i + 3, _butterfly(even[3], odd[3], plan.twiddles[3 * n // 4]))
    return 8


@inlined
def _put_apart(work: Floats, i: int, pair: tuple[Complex, Complex]) -> None:
    _put(work, i, pair[0])
    _put(work, i + 4, pair[1])


@inlined
def _complex_fft(plan: Plan, values: Floats, window: Floats | None, work: Floats) -> None:
    """Into `work`. The time goes on stores, so each pass over memory does at least two stages."""
    twiddles, span = plan.twiddles, _first_pass(plan, values, window, work)
    n = len(twiddles)
    while span < n:
        step = n // (2 * span)
        for j in range(span):
            inner, even, odd = twiddles[2 * j * step], twiddles[j * step], twiddles[(j + span) * step]
            i = j
            while i < n:
                a, b = _butterfly(_get(work, i), _get(work, i + span), inner)
                c, d = _butterfly(_get(work, i + 2 * span), _get(work, i + 3 * span), inner)
                a, c = _butterfly(a, c, even)
                b, d = _butterfly(b, d, odd)
                _put(work, i, a)
                _put(work, i + span, b)
                _put(work, i + 2 * span, c)
                _put(work, i + 3 * span, d)
                i += 4 * span
        span *= 4


@inlined
def forward(plan: Plan, frames: Floats, window: Floats, work: Floats, real: Floats, imag: Floats) -> None:
    """Twice the spectrum of the windowed frames, from 0 to Nyquist. Sample or bin i starts at 8i."""
    n = len(plan.twiddles)
    _complex_fft(plan, frames, window, work)
    for k in range(n // 2 + 1):
        a, b = _get(work, k), _get(work, (n - k) & (n - 1))
        low, high = _butterfly((a[0] + b[0], a[1] - b[1]), (a[1] + b[1], b[0] - a[0]), plan.twiddles[k])
        store(real, LANES * k, low[0])
        store(imag, LANES * k, low[1])
        store(real, LANES * (n - k), high[0])
        store(imag, LANES * (n - k), 0.0 - high[1])


@inlined
def inverse(plan: Plan, real: Floats, imag: Floats, work: Floats, frames: Floats) -> None:
    """The inverse DFT, without its division by the size."""
    n = len(plan.twiddles)
    # With the bins in reverse order, the forward transform is the inverse.
    for k in range(n // 2 + 1):
        a = load(real, LANES * k), load(imag, LANES * k)
        b = load(real, LANES * (n - k)), load(imag, LANES * (n - k))
        low, high = _butterfly((a[1] - b[1], a[0] + b[0]), (a[0] - b[0], 0.0 - a[1] - b[1]), plan.twiddles[k])
        _put(work, k, (high[1], 0.0 - high[0]))
        _put(work, (n - k) & (n - 1), (low[1], low[0]))
    _complex_fft(plan, work, None, frames)
