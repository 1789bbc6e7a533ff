"""What the pages say, in a real browser."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from laws import bells, paths_of
from outcomes import HOSTILE, backtested, from_factors, full_outcome, linked, make_outcome, planned, steady, what_if
from panels import column

from gnban_rdl import report
from gnban_rdl.data.findings import Finding
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report import page as pages
from gnban_rdl.report import sheet


def value(text):
    return float(text.replace(",", "").removesuffix("%"))


def test_one_baseline_runs_through_the_list_the_tiles_the_sentence_and_the_chart(show, tmp_path):
    outcome = full_outcome()
    baseline = outcome.history.target[7, -28:].mean()
    reader = show(outcome, "#list?q=B+i3")
    row = reader.row()
    assert value(row["Baseline"]) == round(7 * baseline)
    reader.press("B · i3")
    assert (reader.tiles()["Baseline"], reader.tiles()["Change"]) == (row["Baseline"], row["Change"])
    assert (
        f"{row['Change %'][1:]} {'above' if value(row['Change']) > 0 else 'below'} the baseline of {row['Baseline']}"
        in reader.text(".lead")
    )
    assert reader.text(".lead") == report.explain(tmp_path, {"store": "B", "item": "i3"}).sentence
    assert f"Baseline {baseline:.1f}" in reader.page.get_by_role("slider").first.get_attribute("aria-valuetext")
    *causes, forecast = map(value, reader.page.locator(".sum td:last-child").all_inner_texts())
    assert sum(causes) == forecast == round(outcome.prediction.mean[7].sum())


def test_a_row_with_unknown_actuals_adds_up(show, width):
    reader = show(make_outcome([[100] * 28], Prediction(np.full((1, 3), 110.0)), [[150, np.nan, 100]]), "#list", width)
    assert list(reader.row().values()) == ["330", "300", "+30", "+10%", "220", "250", "-30", "-12%"]


def test_a_what_if_says_so_on_every_view(show, width):
    outcome = what_if()
    reader = show(outcome, width=width)
    for step in ("Series", f"B · {HOSTILE}", "Accuracy", "Totals", "A"):
        reader.press(step)
        assert (
            reader.text(".scenario")
            == f"This is a scenario, not the forecast.price -10% for {HOSTILE}.It was never so low."
        )
        assert reader.text("h2").startswith("Scenario")
    after, before = round(outcome.prediction.mean[1].sum()), round(outcome.scenario.before[1].sum())
    assert list(reader.go("#list").row().values()) == [f"{after}", f"{before}", f"+{after - before}", "+20%", "+60"]
    reader.press(f"B · {HOSTILE}")
    assert (
        reader.text(".lead")
        == f"Scenario: {after} over 7 days, {after - before} more than the {before} without the changes."
    )
    assert "unusual value" in reader.text("h2")
    assert "Without the changes" in reader.text(".chart svg")


def test_a_backtest_shows_every_window_and_model(show, width):
    reader = show(backtested(), width=width)
    assert [list(row.values()) for row in reader.download()] == [
        ["2024-01-30", "0.25", "0.5", "1"],  # every change in the history is 4
        ["2024-02-01", "0.5", "1", "1"],
        ["Mean", "0.375", "0.75", "1"],
    ]
    assert "low -10.0%, high 20.0%" in reader.page.get_by_label("Miss over time").get_attribute("aria-valuetext")
    reader.press("0.250").press("Totals")
    assert (reader.tiles()["Miss"], reader.text("#subtitle").split(", ", 1)[1]) == (
        "-4",
        "Wed 31 Jan 2024 to Thu 1 Feb 2024, by low",
    )
    reader.page.get_by_label("Model").select_option("high")
    assert reader.wait().tiles()["Miss"] == "+8"
    reader.page.get_by_label("Window").select_option("2024-02-01")
    assert reader.wait().press("Series").row()["Miss"] == "+8"


def test_findings_stand_open_at_the_top_and_notes_can_be_opened(show, width):
    finding = Finding("late_feed", 2, "2 stores are late", "those days count as unknown", (HOSTILE,))
    reader = show(steady(findings=(finding,), notes=("Returns count as 0.",)), width=width)
    assert reader.page.get_by_text(str(finding)).bounding_box()["y"] < reader.page.locator("h2").bounding_box()["y"]
    reader.press("Series").press(reader.page.get_by_text("Data health: 1 finding, 1 routine note"))
    assert reader.page.get_by_text("Returns count as 0.").is_visible()


def test_a_total_has_the_interval_of_its_sum(show):
    distribution = bells(4, 4)  # 16 independent cells of 100 +- 10 sum to 1,600 +- 40
    prediction = Prediction(distribution.mean(), distribution.quantiles((0.025, 0.975)))
    reader = show(replace(make_outcome(np.ones((4, 10)), prediction), paths=paths_of(distribution)))
    low, high = reader.text(".tiles .note").removeprefix("95% interval: ").split(" to ")
    assert (value(low), value(high)) == pytest.approx((1600 - 78, 1600 + 78), abs=8)
    assert value(reader.row()["95% high"]) == pytest.approx(800 + 55, abs=6)
    assert "95% interval" in reader.text(".chart svg")


def test_orders_and_the_price_response_are_lists_and_part_of_a_series(show, width):
    reader = show(planned(), width=width)
    assert list(reader.row().values()) == ["5", "2", "95%", "70.5", "9.5", "80", "42"]
    assert list(reader.press("Price response").row().values()) == ["1.5", "-3.50", "+45%", "-28%", "25%"]
    assert reader.press("B · i3").tiles().items() >= {("Order", "42"), ("Elasticity", "-3.50")}
    assert reader.press("Totals").tiles()["To order"] == "168"


def test_each_list_puts_its_own_first(show, width):
    history = [[5] * 90, [5] * 90, [5] * 90, [50] * 90, [0] * 90, [1] + [0] * 89, [9] * 90]
    actual = [[5] * 4, [0] * 4, [900, 5, 5, 5], [0, 0, 0, 50], [0] * 4, [0] * 4, [9] * 4]
    forecast = np.array([5.0, 5, 5, 50, 0, 0, 40])[:, None].repeat(4, 1)
    reader = show(make_outcome(history, Prediction(forecast), actual), "#list", width)
    firsts = {
        "Biggest misses": "A · i1",
        "Biggest changes": "A · i3",
        "New": "A · i2",
        "Dormant": "B · i2",
        "Largest": "B · i1",
    }
    assert {title: reader.press(title).names()[0] for title in firsts} == firsts
    assert reader.press("Suspected stock-outs").names() == [f"B · {HOSTILE}", "B · i1"]
    assert list(reader.row().values()) == ["open", "Sun 31 Mar 2024", "4", "84 of 84 days", "20"]
    assert "now over: no sale for 3 days" in reader.press("B · i1").text(".warning")


def test_links_are_named_or_said_to_be_unclear(show, width):
    outcome = linked()
    assert show(outcome, width=width).press("Links").text(".lead") == "The strongest link: A · i1 draws on B · i1."
    outcome.prediction.adjacency[:] = 1 / 8
    assert show(outcome, "#links", width).text(".lead").startswith("No clear links")


def test_large_numbers_are_exact_and_their_axis_is_whole(show, width):
    reader = show(make_outcome([[6e8] * 30] * 2, Prediction(np.array([[607_330_048.0], [607_330_112]]))), width=width)
    assert reader.tiles()["Forecast of units"] == "1,214,660,160"
    chart = reader.page.locator(".chart").bounding_box()
    labels = [label.bounding_box() for label in reader.page.locator(".chart .role-axis-label text").all()]
    assert all(chart["x"] <= box["x"] and box["x"] + box["width"] <= chart["x"] + chart["width"] for box in labels)
    assert "1B" in reader.text(".chart svg")


@pytest.mark.parametrize("name", ["report.html#series", "explain.html"])
def test_markup_in_any_name_shows_as_text(visit, tmp_path, name):
    known = column(HOSTILE, [0, 0, 1], 1, kind="categorical", labels=("none", HOSTILE))
    outcome = make_outcome([[1, 1]], from_factors([[1]], {HOSTILE: 2}), [[2]], (known,), static={HOSTILE: HOSTILE})
    report.write(replace(outcome, task=HOSTILE, target_name=HOSTILE), tmp_path)
    report.explain(tmp_path, out=tmp_path / "explain.html")
    reader = visit(f"{tmp_path.as_uri()}/{name}")
    reader.press(reader.page.locator(".chart").last)
    assert (reader.text("h1"), reader.text("h2")) == (HOSTILE, f"A · {HOSTILE}")
    assert f"{HOSTILE}: {HOSTILE}" in reader.page.locator(".tip").last.inner_text()
    assert reader.page.locator("b:text-matches('^x')").count() == 0


def test_past_its_budget_the_page_points_to_explain_and_keeps_whole_totals(show, monkeypatch):
    monkeypatch.setattr(pages, "DATA_BYTES", 12_000)
    monkeypatch.setattr(sheet, "TABLE_SHARE", 1)
    outcome = steady(1002)
    outcome.history.keys.loc[850, "item"] = "it's; $(odd)"
    reader = show(outcome)
    assert reader.text(".lead").startswith("5,025,030 over")
    assert 150 < int(reader.press("Series").text("[role=status]").split()[0]) < 1000
    reader.search("odd").press("A · it's; $(odd)")
    assert shlex.split(reader.text("pre")) == ["gnban", "explain", ".", "--series", "store=A,item=it's; $(odd)"]


def additive():
    parts = dict.fromkeys(("trend", "seasonal", "generic"), np.zeros((2, 3)))
    return make_outcome(np.ones((2, 9)), Prediction(np.ones((2, 3)), parts=parts), np.ones((2, 3)))


def without_ids():
    outcome = full_outcome(series=1)
    nothing = outcome.history.keys[[]]
    return replace(outcome, history=replace(outcome.history, keys=nothing, static=nothing))


SHAPES = {
    "one step": lambda: full_outcome(steps=1),
    "hours": lambda: full_outcome(step="hour", observed=400, steps=48),
    "periods": lambda: full_outcome(step="4 weeks"),
    "quarters": lambda: full_outcome(step="quarter", observed=2),
    "rolled": lambda: full_outcome(steps=6, horizon=2),
    "additive parts": additive,
    "no ids": without_ids,
    "one new series": lambda: make_outcome([[np.nan]], from_factors([[0, 0]]), [[np.nan] * 2]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_outcome_fits_a_small_phone_and_shows_no_undefined_number(show, shape):
    reader = show(SHAPES[shape](), width=340)
    for view in ("totals", "list", "accuracy", "series?table=open"):
        shown = reader.go(f"#{view}").page.inner_html("main") + reader.page.inner_html("header")
        assert not [word for word in ("NaN", "undefined", "Infinity", "null", "None", "[object") if word in shown]
        assert reader.page.evaluate("document.documentElement.scrollWidth") == 340
