"""The page in a real browser."""

import shutil

import pytest

from evalkit.report.results import load_results
from evalkit.report.write import write_report
from tests.report.made_up_runs import AWKWARD, awkward_run

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.mark.slow
def test_the_page_works_alone_offline_wide_and_narrow(tmp_path):
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    write_report(load_results([awkward_run(tmp_path / "run")]), tmp_path / "out")
    address = (tmp_path / "out/report.html").rename(tmp_path / "alone.html").as_uri()
    complaints, requests = [], []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        page = browser.new_page()
        for event in ("console", "pageerror"):
            page.on(event, complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        durations = page.evaluate(
            """Promise.all([...document.querySelectorAll('audio')].map(audio => new Promise(settle => {
                audio.oncanplay = () => settle(audio.duration);
                audio.onerror = () => settle(null);
                audio.preload = 'auto';
                audio.load();
            })))"""
        )
        assert durations == [pytest.approx(1.5)] * 3
        assert page.evaluate("document.images.length > 3 && [...document.images].every(i => i.naturalWidth)")
        assert page.locator("script").count() == 0
        assert AWKWARD in page.locator(".verdict").inner_text()
        assert "b&$x$" in page.locator(".reading").first.inner_text()
        order = page.evaluate("[...document.querySelectorAll('section')].map(each => each.id)")
        assert order == ["main", "ranking", "snr", "tables", "measures", "examples", "provenance"]
        for width in (1400, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [address]
