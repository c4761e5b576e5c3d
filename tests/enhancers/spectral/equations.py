"""A slow float64 reading of the equations, frame by frame. It shares no code with the product."""

import numpy as np
from scipy import signal, special

TINY = 1e-20


def quietest(power, hop, hops_per_frame):
    """A tracker's `start`. Without one, it starts as its authors' program does."""
    frames = power[: round(1 / hop)][hops_per_frame - 1 : -hops_per_frame]
    frames = frames[: np.flatnonzero(frames.max(axis=1) > TINY)[-1] + 1]
    levels = 10 * np.log10(frames[:, :-1].reshape(len(frames), -1, 8).sum(axis=2)).mean(axis=1)
    return frames[levels <= np.sort(levels)[len(levels) // 10] + 1].mean(axis=0)


def spp(power, hop, rate, start):
    xi, noise, average = 10**1.5, power[:5].mean(axis=0) if start is None else start, 0.5
    a, b = 0.8 ** (hop / 0.016), 0.9 ** (hop / 0.016)
    for y in power:
        p = 1 / (1 + (1 + xi) * np.exp(-y / noise * xi / (1 + xi)))
        average = b * average + (1 - b) * p
        p = np.where(average > 0.99, np.minimum(p, 0.99), p)
        noise = a * noise + (1 - a) * (p * noise + (1 - p) * y)
        yield noise


def hendriks(power, hop, rate, start):
    noise, speech, alpha = power[:5].mean(axis=0) if start is None else start, 0, 0
    for t, y in enumerate(power):
        xi = np.maximum(alpha * speech / noise + (1 - alpha) * (y / noise - 1), 1e-10)
        noise = 0.8 * noise + 0.2 * np.minimum(y, noise) / ((1 + xi) * -np.expm1(-1 / (1 + xi)))
        if t >= 49:
            noise = np.maximum(noise, power[t - 49 : t + 1].min(axis=0))
        xi = np.maximum(alpha * speech / noise + (1 - alpha) * (y / noise - 1), 1e-10)
        speech, alpha = lsa_gain(xi, y / noise) ** 2 * y, 0.98
        yield noise


def mcra2(power, hop, rate, start):
    smoothed = lowest = noise = power[0] if start is None else start
    delta, p = np.where(np.linspace(0, rate / 2, len(noise)) < 3000, 2, 5), 0
    if start is None:
        yield noise
    for y in power[start is None :]:
        new = 0.7 * smoothed + 0.3 * y
        lowest, smoothed = np.where(lowest < new, 0.998 * lowest + 0.01 * (new - 0.8 * smoothed), new), new
        p = 0.2 * p + 0.8 * (smoothed / lowest > delta)
        noise = (0.95 + 0.05 * p) * noise + (0.05 - 0.05 * p) * smoothed
        yield noise


def minstat(power, hop, rate, start):
    """For a hop of 16 ms: 8 subwindows of 12 frames."""
    kc, amax, amin, bmax = np.exp(-hop / np.array([0.0449, 0.392, 0.0133, 0.0717]))
    m12 = np.interp(12**-0.5, [15**-0.5, 10**-0.5], [0.668, 0.61])
    m96 = np.interp(96**-0.5, [120**-0.5, 80**-0.5], [0.89, 0.865])
    s = m1 = noise = floor = power[0] if start is None else start
    m2, c, current, sub, seen = s**2, 1, np.inf, np.inf, False
    ring = np.full((8, len(s)), np.inf if start is None else start)
    for t, y in enumerate(power):
        c = kc * c + (1 - kc) * max(kc, 1 / (1 + (s.sum() / y.sum() - 1) ** 2))
        a = np.maximum(amax * c / (1 + (s / noise - 1) ** 2), min(amin, (s.sum() / noise.sum()) ** -0.25))
        s, b = a * s + (1 - a) * y, np.minimum(a**2, bmax)
        m1, m2 = b * m1 + (1 - b) * s, b * m2 + (1 - b) * s**2
        q = np.clip((m2 - m1**2) / (2 * noise**2), 1 / (14 * (t + 1)), 0.5)
        level = s * (1 + 2.12 * np.sqrt(q.mean()))
        z96, z12 = (level * (1 + 2 * (n - 1) * (1 - m) / (1 / q - 2 * m)) for n, m in ((96, m96), (12, m12)))
        new = z96 < current
        current, sub = np.where(new, z96, current), np.where(new, z12, sub)
        if t % 12 == 0:
            ring = np.vstack([ring[1:], current])
            slope = 10 ** ([47, 31.4, 15.7, 4.1][np.digitize(q.mean(), [0.03, 0.05, 0.06])] * 12 * hop / 10)
            local = seen & ~new & (ring.min(axis=0) < sub) & (sub < slope * ring.min(axis=0))
            ring[:, local] = sub[local]
            floor, seen, current = ring.min(axis=0), False, np.inf
        elif t % 12 > 1:
            seen = seen | new
            noise = floor = np.minimum(floor, sub)
        yield noise


def pauses(power, hop, rate, start):
    noise = average = power[:5].mean(axis=0) if start is None else start
    since_pause = []
    for y in power:
        average = 0.9 * average + 0.1 * y
        since_pause.append(average)
        if np.mean(y / noise) < 10**0.3:
            noise, since_pause = 0.9 * noise + 0.1 * y, []
        elif len(since_pause) == 125:
            noise, since_pause = min(since_pause[62:], key=np.sum), []
        yield noise


TRACKERS = {tracker.__name__: tracker for tracker in (spp, hendriks, mcra2, minstat, pauses)}


def lsa_gain(xi, gamma):
    return xi / (1 + xi) * np.exp(special.exp1(xi / (1 + xi) * gamma) / 2)


def beta_gain(xi, gamma, beta):
    v = xi / (1 + xi) * gamma
    logarithm = special.gammaln(1 + beta / 2) + np.log(special.hyp1f1(-beta / 2, 1, -np.minimum(v, 1e9)))
    # Beyond that, the gain is Wiener's to nine digits.
    return np.sqrt(v) / gamma * np.where(v < 1e9, np.exp(logarithm / beta), np.sqrt(v))


def laplacian_mean(t, xi):
    a = 1 / np.sqrt(xi)
    r = special.erfcx(a + abs(t)) / special.erfcx(a - abs(t))
    return np.sign(t) * (abs(t) - a * (1 - r) / (1 + r))


def masked_beta(y, noise, snr_db, rate):
    edges = [100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700]
    band = np.digitize(np.linspace(0, rate / 2, len(y)), [*edges, 4400, 5300, 6400, 7700])
    hearing = [
        38,
        31,
        22,
        18.5,
        15.5,
        13,
        11,
        9.5,
        8.75,
        7.25,
        4.75,
        2.75,
        1.5,
        0.5,
        0,
        0,
        0,
        0,
        2,
        7,
        12,
        15.5,
    ]
    speech, i = np.maximum(y - noise, 10**-2.7 * noise), np.arange(band.max() + 1) + 1
    delta = i[:, None] - i + 0.474
    spread = 10 ** ((15.81 + 7.5 * delta - 17.5 * np.sqrt(1 + delta**2)) / 10)
    tonality = min(1, 10 * np.log10(np.exp(np.log(speech).mean()) / speech.mean()) / -60)
    offset = tonality * (14.5 + i) + 5.5 * (1 - tonality)
    threshold = spread @ np.bincount(band, speech) * 10 ** (-offset / 10) / spread.sum(axis=1)
    threshold = np.maximum(
        threshold[band], 10 ** (np.take(hearing, band) / 10) / (65535**2 * 2 * (len(y) - 1))
    )
    theta = (threshold - threshold.min()) / np.ptp(threshold)
    return np.clip(0.942 + 0.121 * snr_db + 0.981 * theta + 0.187 * max(snr_db + 6.7, 0) * theta, 0.001, 4)


def cep(power, noises, rate):
    bins, reach = power.shape[1], rate // 8000
    q = np.arange(bins)
    resting = a = np.select([q <= rate / 8000, q < rate / 800], [0.5, 0.7], 0.97)
    kernel, search = np.hamming(rate // 2000), np.arange(rate // 300, rate // 70 + 1)
    average = None
    for y, noise in zip(power, noises, strict=True):
        c = np.fft.irfft(np.log(noise * np.maximum(y / noise - 1, 1e-3)))[:bins]
        peaks = signal.filtfilt(kernel / kernel.sum(), 1, c)
        pitch = search[peaks[search].argmax()]
        a = 0.96 * a + 0.04 * resting
        if peaks[pitch] > 0.2 * 16000 / rate and c[1] > 0:
            a[pitch - reach : pitch + reach + 1] = 0.2
        average = c if average is None else a * average + (1 - a) * c
        yield np.exp(0.2886 + np.fft.hfft(average)[:bins]) / noise


def mel_weights(bins, rate):
    mels = np.linspace(*(2595 * np.log10(1 + np.array([64, rate / 2]) / 700)), 25)
    p = np.floor(700 * (10 ** (mels / 2595) - 1) * 2 * (bins - 1) / rate + 0.5).astype(int)
    weights = np.array(
        [np.interp(range(bins), [p[m - 1] - 1, p[m], p[m + 1] + 1], [0, 1, 0]) for m in range(1, 24)]
    )
    return weights / weights.sum(axis=1, keepdims=True)


def prior_features(speech, weights):
    return np.log([*(weights @ speech), speech.sum() + speech[1:-1].sum()])


def revised(xi, noise, gmm, weights, keep_level):
    speech = xi * noise
    distances = (prior_features(speech, weights) - gmm["means"]) ** 2 / gmm["variances"]
    posterior = special.softmax(
        np.log(gmm["weights"]) - (distances + np.log(gmm["variances"])).sum(axis=1) / 2
    )
    expected = posterior @ np.exp(gmm["means"][:, :23])
    change = np.where(weights @ xi >= 10**0.8, 0, np.maximum(expected - weights @ speech, 0)) @ weights
    if keep_level:
        change = change / np.maximum(weights.sum(axis=0), TINY)
    return (speech + change) / noise


def phi(x, centre, width):
    return special.expit(-(x - centre) / width)


def analyse(samples, window, hop):
    padded = np.pad(samples.astype(float), (len(window) - hop, len(window)))
    starts = range(0, len(samples) + len(window) - hop, hop)
    size = 2 ** int(np.ceil(np.log2(len(window))))
    return np.array([np.fft.rfft(padded[start : start + len(window)] * window, size) for start in starts])


def enhance(
    samples, rate, noise=None, *, tracker="spp", rule="dd", gain="lsa", alpha=0.98, xi_floor_db=None,
    oversuppress=False, iterations=0, prior="none", model=None, frame_ms=32, hops_per_frame=2,
    tracker_start="quietest",
):  # fmt: skip
    hop = round(rate * frame_ms / 1000 / hops_per_frame)
    window = np.sqrt(signal.get_window("hann", hop * hops_per_frame))
    skipped = np.flatnonzero(samples)[0] // hop * hop if tracker_start == "quietest" else 0
    samples, noise = samples[skipped:], None if noise is None else noise[skipped:]
    spectra = analyse(samples, window, hop)
    power = np.maximum(abs(spectra) ** 2, TINY)
    heard = power if noise is None else np.maximum(abs(analyse(noise, window, hop)) ** 2, TINY)
    start = quietest(heard, hop / rate, hops_per_frame) if tracker_start == "quietest" else None
    noises = list(TRACKERS[tracker](heard, hop / rate, rate, start))
    smoothed = cep(power, noises, rate)
    if prior != "none":
        gmm, weights = dict(np.load(f"{model}/prior.npz")), mel_weights(power.shape[1], rate)

    def estimate(x, xi, gamma, beta):
        if gain == "lg":
            unit = np.sqrt(np.maximum(abs(x) ** 2, TINY) / gamma)
            return unit * (laplacian_mean(x.real / unit, xi) + 1j * laplacian_mean(x.imag / unit, xi))
        if gain == "mbeta":
            return x * beta_gain(xi, gamma, beta)
        return x * (xi / (1 + xi) if gain == "wiener" else lsa_gain(xi, gamma))

    output, speech = np.zeros(len(spectra) * hop + len(window)), 0
    for t, (x, y, eta) in enumerate(zip(spectra, power, noises, strict=True)):
        snr = 10 * np.log10(max((np.maximum(abs(x) - np.sqrt(eta), 0) ** 2).sum() / eta.sum(), 2.22e-16))
        usual = {"wiener": -5, "lsa": -20, "mbeta": -10, "lg": -5}[gain] - 5 * (rule == "cep")
        rho, floor = 1, 10 ** ((usual if xi_floor_db is None else xi_floor_db) / 10)
        if rule == "p1":
            rho, floor = 2.6 * phi(snr, 13.5, 5) ** 2 + 0.001, 1.01 - phi(snr, 13.5, 5) ** 2
        if rule == "gmem":
            rho, floor = np.interp(snr, [0, 20], [1.5, 0.001]), np.interp(snr, [15, 20], [0.01, 1])
        omega = 1 - 0.9 * phi(snr, -3, 2) ** 2 if oversuppress else 1
        gamma = np.maximum(y / (rho * eta), floor + 1) if rule in ("p1", "gmem") else y / eta
        past = abs((omega if iterations else 1) * speech) ** 2
        past = past / (noises[t - 1] if rule == "dd_previous" else rho * eta)
        xi = next(smoothed) if rule == "cep" else alpha * past + (1 - alpha) * np.maximum(gamma - 1, 0)
        xi = np.maximum(xi, floor)
        if prior != "none":
            xi = revised(xi, rho * eta, gmm, weights, prior == "gmm_level")
        beta = masked_beta(y, eta, snr, rate) if gain == "mbeta" else None
        speech = estimate(x, xi, gamma, beta)
        for _ in range(iterations):
            speech = estimate(x, np.maximum(abs(speech) ** 2 / (rho * eta), floor), gamma, beta)
        output[t * hop : t * hop + len(window)] += np.fft.irfft(omega * speech)[: len(window)] * window
    return np.pad(output[len(window) - hop :][: len(samples)] * 2 / hops_per_frame, (skipped, 0))
