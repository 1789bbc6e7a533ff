"""Working through the page and passing it on: by mouse, by touch and by keyboard."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from outcomes import HOSTILE, backtested, full_outcome, linked, planned, steady, what_if
from pypdf import PdfReader

NEXT, PREVIOUS = "Next \u203a", "\u2039 Previous"


def named(**labels):
    keys = pd.DataFrame(labels)
    outcome = steady(len(keys))
    return replace(outcome, history=replace(outcome.history, keys=keys, static=keys))


def test_drilling_down_and_up_keeps_the_place_and_the_breakdown(show, width):
    reader = show(steady(), width=width)
    assert reader.text(".lead").startswith("360 over 1 day, 900% above the baseline of 36")
    reader.press("aisle").press(reader.page.locator("tr:has-text('dairy') td"))
    assert (reader.text("h2"), reader.tiles()["Forecast of units"]) == ("aisle: dairy", "100")
    assert 0 < reader.page.locator("h2").bounding_box()["y"] < 400
    assert reader.press("store").press("B").names() == ["B · i1", f"B · {HOSTILE}"]
    assert reader.press("List its 2 series").names() == ["B · i1", f"B · {HOSTILE}"]
    assert reader.press("Total of store: B").tiles()["Forecast of units"] == "60"
    assert reader.press("aisle: dairy").names() == ["B", "A"]
    assert reader.press("All series").names() == ["fruit", "dairy"]


def test_a_double_click_goes_down_one_level(show):
    reader = show(steady())
    reader.page.locator(".cards tbody td").first.dblclick(delay=100)
    assert reader.wait().page.url.count("in.") == 1


def test_reload_back_and_a_link_in_a_fresh_browser_give_the_same_view(show, visit, width):
    reader = show(full_outcome(), width=width)
    reader.press("See the scores").press("Totals").press("aisle").press("dairy").press("List its 4 series")
    listed = reader.press("Biggest misses").search("script").names()
    reader.press(listed[1]).press(reader.page.locator("main summary"))
    assert reader.page.locator("details tbody tr:visible").count() == 7
    seen = reader.page.inner_text("main")
    assert visit(reader.page.url, width).page.inner_text("main") == seen
    reader.page.reload()
    assert reader.wait().page.inner_text("main") == seen
    reader.page.go_back()
    assert (reader.wait().names(), reader.page.input_value("input")) == (listed, "script")


def test_an_address_that_names_nothing_says_so(show):
    reader = show(steady(), "#series?is.store=Z&is.shelf=1")
    assert "does not list such a series" in reader.text("main")
    assert "holds no total" in reader.go("#totals?in.constructor=1").text("main")
    assert reader.go("#toString?model=x&rows=y").text("h2") == "All series"


def test_next_and_previous_follow_the_list_and_the_cross_returns_to_the_row(show, width):
    reader = show(steady(50), "#list", width)
    names = reader.press("Show more (30 left)").names()
    assert len(names) == 40
    assert reader.press(names[39]).press(NEXT).press(NEXT).press(PREVIOUS).text("h2") == "B · i4"
    assert reader.text(".stepper .note") == "Largest: 41 of 50"
    assert reader.press("Close").focused() == "B · i4"
    assert 0 < reader.page.locator(":focus").bounding_box()["y"] < 800


def test_a_search_puts_the_exact_match_first(show):
    stores = ["3", "13", "30", "TX_3", "TX_3", "1", "1"]
    reader = show(named(Store=stores, item=["1", "3", "x", "FOODS_3_09", "FOODS_3_090", "Crème", "Cremeux"]), "#list")
    firsts = {"Store 3": "Store 3 · item 1", "foods_3_09, TX_3": "TX_3 · FOODS_3_09", "creme": "Store 1 · Crème"}
    assert {words: reader.search(words).names()[0] for words in firsts} == firsts
    assert reader.search("nothing").text(".empty") == "No series to show."


def test_a_list_downloads_whole_with_its_text_as_text(show, width):
    items = ["=1+1", 'a,"b"\nc', "007", "é", " @x", *map(str, range(25))]
    rows = show(named(item=items), "#list", width).download()
    assert [row["item"] for row in rows[:-6:-1]] == ["'=1+1", 'a,"b"\nc', "007", "é", "' @x"]
    assert [float(row["Change"]) for row in rows] == list(range(270, 0, -9))


def test_a_series_and_a_breakdown_download_with_the_numbers_of_the_forecast(show):
    outcome = full_outcome()
    reader = show(outcome, "#totals?by=store")
    totals = [float(row["Forecast"]) for row in reader.download()]
    assert totals == [round(outcome.prediction.mean[store::2].sum()) for store in (1, 0)]
    steps = pd.DataFrame(reader.go("#series?is.store=B&is.item=i3").download()).replace("", np.nan)
    assert list(steps["Date"][-7:]) == list(outcome.dates.strftime("%Y-%m-%d"))
    assert list(steps["History"][:60].astype(float)) == list(outcome.history.target[7])
    ahead = steps[-7:].drop(columns=["store", "item", "Date"]).astype(float)
    np.testing.assert_allclose(ahead["Forecast"], outcome.prediction.mean[7], atol=0.0051)
    parts = ahead[["Baseline", "level and trend", "seasonal pattern", "price"]]
    np.testing.assert_allclose(parts.sum(axis=1), ahead["Forecast"])


def test_the_keyboard_alone_reaches_a_series_reads_its_chart_and_comes_back(show):
    outcome = full_outcome()
    reader = show(outcome)

    def tab_to(name):
        assert any(reader.keys("Tab").focused() == name for _ in range(12))
        return reader

    assert tab_to("Series").keys("Enter").focused() == "Which series deserve a look?"
    assert tab_to("Biggest changes").keys("Enter").focused() == "Biggest changes"
    reader.keys("Shift+Tab", "Shift+Tab", "Enter")
    assert tab_to("B · i3").keys("Enter").focused() == "B · i3"
    assert reader.keys("Shift+Tab", "Shift+Tab", "Enter").focused() == NEXT
    tab_to("units of A · i3").keys("ArrowRight")
    assert reader.text(".tip").startswith(f"Sat 2 Mar 2024Forecast{outcome.prediction.mean[6, 1]:.3g}")
    reader.keys("Home", "ArrowLeft")
    said = reader.page.locator(":focus").get_attribute("aria-valuetext")
    assert said == f"Mon 1 Jan 2024, History {outcome.history.target[6, 0]:.0f}"
    assert reader.keys("Escape").focused() == "A · i3"


def test_a_press_on_a_chart_reads_that_step(show, width):
    outcome = full_outcome()
    reader = show(outcome, "#series?is.store=B&is.item=i3", width)
    chart = reader.page.locator(".chart").last
    (chart.tap if reader.touch else chart.click)(position={"x": chart.bounding_box()["width"] - 12, "y": 200})
    tip = reader.wait().page.locator(".tip:visible").inner_text()
    assert tip.startswith("Thu 7 Mar 2024")
    assert f"price: {outcome.history.columns[0].dense()[7, -1]:.6g}" in tip


VIEWS = {
    "scored": (full_outcome, ["totals?in.store=A", "list", "series?table=open", "accuracy"]),
    "what-if": (what_if, ["totals"]),
    "backtest": (backtested, ["accuracy"]),
    "orders": (planned, ["list"]),
    "links": (linked, ["links"]),
}


@pytest.mark.parametrize("kind", VIEWS)
def test_axe_finds_nothing(show, width, kind):
    make, views = VIEWS[kind]
    reader = show(make(), width=width)
    for view in views:
        found = Axe().run(reader.go(f"#{view}").page).response["violations"]
        assert [(view, fault["id"], fault["nodes"][0]["html"]) for fault in found] == []


def test_a_view_prints_whole_with_its_colours(show):
    reader = show(what_if(), "#series?is.store=B&is.item=i3&table=open")
    paper = PdfReader(io.BytesIO(reader.page.pdf()))
    text = " ".join(sheet.extract_text() for sheet in paper.pages)
    assert all(words in text for words in ("This is a scenario", "B · i3", "Baseline", "Thu 7 Mar 2024"))
    assert "Download" not in text
    # The bars are backgrounds, which a browser leaves out unless the page insists. This is the price's red.
    reader.page.add_style_tag(content=".chart { display: none }")
    ink = PdfReader(io.BytesIO(reader.page.pdf())).pages[0].get_contents().get_data()
    assert re.search(rb"\.8196 \.2863 \.3569 rg", ink)


def test_a_chart_stays_on_the_paper(show):
    reader = show(full_outcome())
    reader.page.emulate_media(media="print")
    # Printing lays the page out again without running its scripts.
    widths = "document.body.style.width = '700px', document.querySelector('.chart svg').getBoundingClientRect().width"
    assert reader.page.evaluate(widths) == 700
