"""What the page does in a real browser. Run with `make test-browser`."""

from pathlib import Path

import pytest
from report import runs
from report.browser.chromium import Chromium

REPORT = Path("report.html")
UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"
RUNS = {
    "empty": lambda: runs.Run(["Begin"]).save(),
    "one second": lambda: runs.release(0.006),
    "days": lambda: runs.release(2500),
    "flood": lambda: runs.flood(3000),
    "unbroken words": lambda: runs.saying("W" * 3000, 2),
    "pipeline": runs.pipeline,
    "japanese": lambda: runs.saying("本番環境には絶対に配備しないでください。" * 5, 2),
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Chromium(tmp_path_factory.mktemp("chromium"))
    yield chromium
    chromium.close()


@pytest.fixture
def show(browser, waypost):
    def opened(**options):
        waypost("report", "--out", REPORT)
        browser.open(REPORT, **options)
        browser.value(UNFOLD)

    return opened


@pytest.mark.parametrize("name", RUNS)
def test_a_phone_needs_no_sideways_scrolling_and_no_labels_collide(name, browser, show):
    RUNS[name]()
    show(width=360)
    assert browser.value("document.documentElement.scrollWidth") == 360
    collisions = """(() => {
        const labels = [...document.querySelectorAll('.chart text')].map(t => [t, t.getBoundingClientRect()]);
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        return labels.filter(([t, a]) => a.left < 0 || labels.some(([u, b]) => t != u && meet(a, b)))
            .map(([t]) => t.textContent);
    })()"""
    assert browser.value(collisions) == []


def luminance(colour):
    parts = [int(part) / 255 for part in colour[4:-1].split(",")]
    return sum(weight * part**2.2 for weight, part in zip((0.2126, 0.7152, 0.0722), parts, strict=True)) + 0.05


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_colours_follow_the_readers_scheme(scheme, browser, show):
    runs.release()
    show(scheme=scheme)
    style = "getComputedStyle(document.querySelector('{}')).{}".format
    card = luminance(browser.value(style("section", "backgroundColor")))
    assert (card > 0.5) == (scheme == "light")
    for selector, part in [(".said", "color"), (".soft", "color"), (".chart text", "fill"), (".loss", "fill")]:
        ink = luminance(browser.value(style(selector, part)))
        assert max(ink, card) / min(ink, card) > 4.5, selector


def test_hostile_text_is_shown_and_nothing_runs_or_is_fetched(browser, show):
    runs.saying(runs.HOSTILE)
    show()
    assert browser.value("document.querySelector('h1').innerText") == runs.HOSTILE
    assert browser.value("[window.ran, document.scripts.length, document.images.length]") == [None, 0, 0]
    assert [sent["request"]["url"] for sent in browser.heard("Network.requestWillBeSent")] == [
        REPORT.resolve().as_uri()
    ]
    assert browser.heard("Log.entryAdded") == []  # where an attempt that the policy stopped would show


@pytest.mark.parametrize("policy", [True, False])
def test_the_policy_alone_stops_markup_that_was_not_escaped(policy, browser, waypost):
    runs.release()
    Path("dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    html = waypost("report", "--out", "-").stdout.replace("<main>", f"<main>{runs.HOSTILE}-->")
    REPORT.write_text(html if policy else html.replace("Content-Security-Policy", "none"), encoding="utf-8")
    browser.open(REPORT)
    assert browser.value("[window.ran, document.images[0].naturalWidth]") == ([None, 0] if policy else [1, 1])


def test_a_click_on_a_mark_leads_to_its_row(browser, show):
    runs.release()
    show()
    browser.value("document.querySelector('#lane-finding use').scrollIntoView({block: 'center'})")
    box = browser.value("document.querySelector('#lane-finding use').getBoundingClientRect().toJSON()")
    for type in ("mousePressed", "mouseReleased"):
        browser.call("Input.dispatchMouseEvent", type=type, x=box["x"] + 7, y=box["y"] + 7, button="left", clickCount=1)
    assert "torn-line" in browser.value("document.querySelector(':target').innerText")
