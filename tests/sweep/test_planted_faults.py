"""Real sweeps of enhancers with one fault each. The page alone must tell which it is."""

import pytest

from evalkit.corpora.demo.reader import read_demo
from tests.report.browsing import opened

FAULTS = """
import numpy as np

def cut(samples, rate, longest):
    return samples * (np.arange(len(samples)) < (0.6 if len(samples) > longest * rate else 1) * len(samples))

def ruin(samples, rate, lengths):
    return samples[::-1] if round(8000 * len(samples) / rate) in lengths["of"] else samples

def musical(samples, rate):
    size, output = round(0.032 * rate), samples.copy()
    frames = output[: len(output) // size * size].reshape(-1, size)
    power, random = (frames**2).mean(axis=1), np.random.default_rng(len(samples))
    for index in np.flatnonzero(power < 2 * np.quantile(power, 0.1)):
        tones = np.sin(np.outer(random.uniform(0.2, 2.5, 3), np.arange(size))).sum(axis=0)
        frames[index] += np.sqrt(power.mean()) * np.hanning(size) * tones
    return output
"""
CLUES = {
    "cut": ["Likely cause: speech removed", "at the ends of utterances", "the longest utterances"],
    "ruin": ["lies with speaker"],
    "musical": ["Likely cause: artifacts added in pauses"],
}


def test_each_fault_shows_in_its_own_way(run, browser, tmp_path, undrawn):
    spoken = read_demo().test_sets[0].utterances
    victim, seconds = spoken[-1].speaker, sorted(each.audio.seconds() for each in spoken)
    lengths = {len(each.audio.load(8000)) for each in spoken if each.speaker == victim}
    lengths -= {len(each.audio.load(8000)) for each in spoken if each.speaker != victim}
    settings = {
        "cut": {"longest": seconds[len(seconds) * 3 // 4]},
        "ruin": {"lengths": {"of": sorted(lengths)}},
        "musical": {},
    }
    (tmp_path / "faults.py").write_text(FAULTS)
    enhancers = [
        {"name": f"faults.py:{fault}", "label": f"System {number}", "parameters": parameters}
        for number, (fault, parameters) in enumerate(settings.items(), 1)
    ]
    results = run(
        limit=None, snrs=[25], enhancers=["noisy", *enhancers], recognizers=["gmm"], examples=1, report=True
    )
    with opened(browser, (results.out / "report.html").rename(tmp_path / "alone.html")) as page:
        for number, fault in enumerate(CLUES, 1):
            reason = page.locator("header .reason", has_text=f"System {number}")
            for other, clues in CLUES.items():
                assert {clue in reason.inner_text() for clue in clues} == {other == fault}
            reason.locator("a").click()
            harmed = page.locator(f"#why-{number} .utterance.harmed").first
            harmed.wait_for()
            assert harmed.locator("audio").count() == harmed.locator("img").count() == 3
            assert harmed.locator("mark.error").count()
            assert harmed.locator(".version").last.locator(".spectrogram span").count()
        assert f"speaker {victim}:" in page.locator("#why-2 .account").inner_text()
        assert page.locator("#why-2 [aria-label*='by speaker'] tbody th").first.inner_text() == victim
        cut_end = page.locator("#why-1 .utterance.harmed[open] img").last.evaluate(
            """async image => {
                await (image.loading = 'eager', image.decode());
                const context = new OffscreenCanvas(10, 1).getContext('2d');
                context.drawImage(image, 0, 0, 10, 1);
                return [...context.getImageData(0, 0, 10, 1).data].filter((_, i) => i % 4 == 0);
            }"""
        )
        assert cut_end[7:] == pytest.approx([6] * 3, abs=4)
        assert min(cut_end[:5]) > 20
