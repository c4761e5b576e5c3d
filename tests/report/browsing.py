"""A real browser, and what the tests ask of a page in it."""

import contextlib
import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
CUT_OFF = """[document.documentElement, ...document.querySelectorAll('.scroll')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.ariaLabel ?? 'the page')"""
POOR_CONTRAST = """() => {
    const parse = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = colour => parse(colour).slice(0, 3)
        .map(v => v / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
        .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = each => {
        const colour = getComputedStyle(each).backgroundColor;
        return parse(colour)[3] === 0 ? behind(each.parentElement) : colour;
    };
    return [...document.body.querySelectorAll(':not(script, option)')]
        .filter(each => [...each.childNodes].some(node => node.nodeType === 3 && node.data.trim()))
        .filter(each => {
            const ratio = light(getComputedStyle(each).color) / light(behind(each));
            return Math.max(ratio, 1 / ratio) < 4.5;
        })
        .map(each => each.outerHTML.slice(0, 80));
}"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not CHROMIUM:
        pytest.skip("needs Chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@contextlib.contextmanager
def opened(browser, path, **options):
    """The page must make no request and no complaint."""
    page, complaints, requests = browser.new_page(**options), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda each: complaints.append(str(each)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
