"""The pages in a real browser."""

import os
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from outcomes import HOSTILE, from_factors, full_outcome, make_outcome
from panels import column
from playwright.sync_api import sync_playwright

from gnban_rdl import report
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report import page as pages
from gnban_rdl.report import totals


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    """With a list of what no page may do: complain to the console, fail, or ask for anything but itself."""
    tab, faults = browser.new_page(), []
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    return tab, faults


@pytest.fixture
def show(tab, tmp_path):
    page, faults = tab

    def show(outcome, width=1280, series=None):
        report.write(outcome, tmp_path)
        if series:
            report.explain(tmp_path, series, tmp_path / "explain.html")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / ("explain.html" if series else "report.html")).as_uri())
        page.wait_for_selector("body[data-ready] .chart svg")
        return page

    faults.clear()
    yield show
    assert faults == []


def first_cells(page, holder):
    return [text.split("\n")[0] for text in page.locator(f"{holder} tbody td:first-child").all_inner_texts()]


def steady(series=8):
    """Series n sold n + 1 a day, and is forecast 10 (n + 1) for one day."""
    size = np.arange(1.0, series + 1)[:, None]
    static = {"aisle": ["dairy" if n < 4 else "fruit" for n in range(series)]}
    return make_outcome(size.repeat(30, 1), Prediction(10 * size), static=static)


def test_drilling_down_narrows_the_totals_and_the_table(show):
    page = show(steady())
    assert page.inner_text("#total-sentence") == "360 over 1 day, 900.0% above the rate of the last 28 days."
    page.click("#breakdown .chip:text-is('aisle')")
    page.click("#breakdown td >> text=dairy")
    assert page.inner_text("#total-sentence").startswith("100 over")
    page.click("#breakdown .chip:text-is('store')")
    page.click("#breakdown td >> text='B'")
    assert page.inner_text("#total-sentence").startswith("60 over")
    assert first_cells(page, "#list") == ["B · i1", f"B · {HOSTILE}"]
    page.click("#trail >> text=All series")
    assert len(first_cells(page, "#list")) == 8


def test_columns_too_fine_to_cross_still_get_their_own_totals(show, monkeypatch):
    monkeypatch.setattr(totals, "MOST_CELLS", 5)
    page = show(steady())
    page.click("#breakdown .chip:text-is('item')")
    page.click("#breakdown td >> text=i3")
    assert page.inner_text("#total-sentence").startswith("150 over")


def test_a_search_leads_to_the_series_and_its_parts(show, tmp_path):
    outcome = full_outcome()
    page = show(outcome)
    page.fill("#search", "FRUIT i3")
    assert sorted(first_cells(page, "#list")) == ["A · i3", "B · i3"]
    page.click("#list >> text=B · i3")
    assert page.inner_text("#series .lead") == report.explain(tmp_path, {"store": "B", "item": "i3"}).sentence
    page.locator("#series .chart svg").nth(1).hover()
    tip = page.inner_text("#series .tip")
    assert f"{outcome.dates[3]:%a} {outcome.dates[3].day} Mar 2024" in tip
    assert f"\N{MULTIPLICATION SIGN}{outcome.prediction.effects['price'][7, 3]:.2f}" in tip


@pytest.mark.parametrize("width", [1280, 390])
def test_the_series_view_opens_its_table_and_closes(show, width):
    page = show(full_outcome(), width)
    page.locator("#list tbody tr").first.click()
    page.click("#series summary")
    assert page.locator("#series details tbody tr:visible").count() == 7
    page.click("[aria-label=Close]")
    assert not page.locator("dialog").is_visible()


def test_the_lists_put_the_miss_and_the_stockout_first(show):
    actual = [[5, 5, 5], [0, 0, 0], [90, 5, 5], [50, 50, 50]]
    page = show(make_outcome([[5] * 30] * 4, Prediction(np.array([[5.0] * 3] * 3 + [[50] * 3])), actual))
    page.click("text=Biggest misses")
    assert first_cells(page, "#list")[0] == "A · i1"
    page.click("text=Suspected stock-outs")
    assert first_cells(page, "#list") == [f"B · {HOSTILE}"]


@pytest.mark.parametrize("series", [None, {"store": "A", "item": HOSTILE}], ids=["report", "explain"])
def test_markup_in_any_name_shows_as_text(show, series):
    known = column(HOSTILE, [0, 0, 0], 1, kind="categorical", labels=(HOSTILE,))
    outcome = make_outcome([[1, 2]], from_factors([[1]], {HOSTILE: 2}), [[2]], (known,), static={HOSTILE: HOSTILE})
    page = show(replace(outcome, task=HOSTILE, target_name=HOSTILE), series=series)
    if not series:
        page.click("#list tbody tr")
    page.locator("#series .chart svg").nth(1).hover()
    assert page.inner_text("#series h2") == f"A · {HOSTILE}"
    assert page.inner_text("#series .lead").endswith(f"mostly from {HOSTILE} ({HOSTILE}).")
    assert page.locator("b:text-matches('^x')").count() == 0


def test_past_its_budget_the_page_points_to_explain_and_keeps_whole_totals(show, monkeypatch, tmp_path):
    monkeypatch.setattr(pages, "DATA_BYTES", 0)
    monkeypatch.setattr(pages, "TABLE_BYTES", 3000)
    outcome = steady(1002)
    outcome.history.keys.loc[1000, "item"] = "it's; $(odd)"
    page = show(outcome)
    assert page.inner_text("#total-sentence").startswith("5.03M over")
    assert 1 < int(page.inner_text("#list-note").split()[0]) < 1000
    page.locator("#list tbody tr").nth(1).click()
    assert shlex.split(page.inner_text("#series pre")) == [
        "gnban",
        "explain",
        ".",
        "--series",
        "store=A,item=it's; $(odd)",
    ]


def additive():
    parts = dict.fromkeys(("trend", "seasonal", "generic"), np.zeros((2, 3)))
    return make_outcome(np.ones((2, 9)), Prediction(np.ones((2, 3)), parts=parts), np.ones((2, 3)))


def linked():
    outcome = full_outcome(step="week", horizon=1)
    return replace(outcome, prediction=Prediction(outcome.prediction.mean, adjacency=np.full((8, 8), 1 / 8)))


SHAPES = {
    "future": lambda: full_outcome(scored=False),
    "one step": lambda: full_outcome(steps=1),
    "months": lambda: full_outcome(step="month", observed=5),
    "rolled": lambda: full_outcome(steps=6, horizon=2),
    "additive parts": additive,
    "adjacency": linked,
    "one new series": lambda: make_outcome([[np.nan] * 4], from_factors([[0, 0]]), [[np.nan] * 2]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_outcome_fits_a_phone_and_shows_no_undefined_number(show, shape):
    page = show(SHAPES[shape](), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#network canvas").count() == (shape == "adjacency")
    page.locator("#list tbody tr").first.click()
    page.locator("#series .chart svg").last.hover()
    shown = page.inner_html("main") + page.inner_html("dialog")
    assert not [word for word in ("NaN", "undefined", "Infinity", "null", "None") if word in shown]
