"""The page in a real browser, away from its folder."""

import io

import pandas as pd
import pytest

from evalkit.report.results import load_results
from evalkit.report.write import write_report
from evalkit.results.records import RecognizerInfo
from tests.report.browsing import CUT_OFF, POOR_CONTRAST, UNFOLD, opened
from tests.report.made_up_runs import AWKWARD, NOISY, awkward_run, conditions, enhancer, make_run

ARABIC, CHINESE, CLOSING = "مرشح الضوضاء", "降噪器", "</script><img src=x>"


def alone(run):
    write_report(load_results([run]), run.with_name("out"), cache=run.with_name("cache"))
    return (run.with_name("out") / "report.html").rename(run.with_name("alone.html"))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return alone(awkward_run(tmp_path_factory.mktemp("awkward") / "run"))


@pytest.fixture
def wide(tmp_path, undrawn, monkeypatch):
    monkeypatch.setattr("evalkit.report.page._MOST_SCORES_AT_ONCE", 100)
    systems = [NOISY, enhancer(ARABIC, 0.4), enhancer(CHINESE, 0.8), enhancer(CLOSING, 1.5)]
    grid = conditions([f"noise{index}" for index in range(7)], range(-10, 40, 4))
    return alone(
        make_run(tmp_path / "run", systems, grid, recognizers=[RecognizerInfo("a", "A", "a")], each=1)
    )


def test_it_plays_shows_and_hands_out_everything_by_itself(browser, awkward):
    with opened(browser, awkward, viewport={"width": 1280, "height": 720}) as page:
        assert page.locator("#main tbody tr").last.bounding_box()["y"] < 720
        page.evaluate(UNFOLD)
        page.set_default_timeout(8000)
        page.wait_for_function(
            "() => [...document.querySelectorAll('audio')].every(each => each.duration == 1.5)"
        )
        assert page.evaluate("Promise.all([...document.images].map(i => (i.loading = 'eager', i.decode())))")
        assert AWKWARD in page.locator(".verdict").inner_text()
        assert "b&$x$" in page.locator("#examples .reading").first.inner_text()
        assert (
            page.locator(".scroll, figure").count()
            == page.locator(":not(li) > .downloads:has([download])").count()
        )
        assert page.locator("a[download]:not([href^='data:'])").count() == 0
        for link in page.locator("#main a[download], #snr a[download]").all():
            with page.expect_download() as download:
                link.click()
            (stored,) = awkward.with_name("out").glob(f"*/{download.value.suggested_filename}")
            assert download.value.path().read_bytes() == stored.read_bytes()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_contrast(browser, awkward, scheme):
    with opened(browser, awkward, color_scheme=scheme) as page:
        assert page.evaluate(POOR_CONTRAST) == []


def test_it_reads_without_script(browser, awkward):
    with opened(browser, awkward, java_script_enabled=False) as page:
        folded = page.locator("#provenance details").first
        folded.locator("summary").press("Enter")
        assert folded.locator("table").is_visible()
        assert page.locator("#why-1 table").first.is_visible()


def test_a_large_grid_is_searched_by_keyboard_and_cut_off_nowhere(browser, wide):
    wer = pd.read_csv(io.StringIO(wide.with_name("out").joinpath("wer.csv").read_text()))
    with opened(browser, wide) as page:
        assert ARABIC in page.locator(".verdict bdi").all_inner_texts()
        for name, value in {"System": CLOSING, "Noise": "noise4", "SNR": "6 dB"}.items():
            page.locator(f"#finder select[name={name}]").select_option(value)
        (expected,) = wer[(wer.enhancer == CLOSING) & (wer.noise == "noise4") & (wer.snr_db == 6)].wer
        assert page.locator("#finder tbody tr > *").all_inner_texts()[:4] == [
            CLOSING,
            "noise4",
            "6 dB",
            f"{expected:.1f}",
        ]

        names = page.locator("#main tbody th")
        page.locator("#main thead button").last.focus()
        for order in (
            [ARABIC, CHINESE, "noisy", CLOSING],
            [CLOSING, "noisy", CHINESE, ARABIC],
            ["noisy", ARABIC, CHINESE, CLOSING],
        ):
            page.keyboard.press("Enter")
            assert names.all_inner_texts() == order

        full = page.locator("#tables details", has_text="in each condition").first
        full.locator("summary").press("Enter")
        full.locator("input").fill(f"NOISE3 {CHINESE}")
        assert full.locator("tbody tr:visible th").all_inner_texts() == ["noise3", CHINESE]

        folded = page.locator("#tables details:not([open]), #provenance details:not([open])")
        assert not folded.locator("table").count()
        page.pdf()
        assert folded.locator("table").count() == folded.count() > 0

        page.evaluate(UNFOLD)
        for media, width in (("screen", 360), ("screen", 768), ("print", 700)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(CUT_OFF) == []
