import pandas as pd
import pytest
from small import sales, sales_spec, spec_of

import gnban_rdl as gnban


def test_when_models_are_backtested_then_each_window_scores_as_its_own_run(tmp_path):
    result = gnban.backtest(sales_spec(), sales(), windows=2, models=["mean", "last-year"], out=tmp_path)
    scores = result.scores.set_index(["model", "origin"])["wrmsse_vol"]
    runs = [gnban.run(sales_spec(), sales(), model="mean", origin=day) for day in ("2024-02-25", "2024-03-03")]
    assert list(scores["mean"]) == [run.scores["wrmsse_vol"][0] for run in runs]
    assert result.summary().loc["mean", "wrmsse_vol"] == pytest.approx(scores["mean"].mean())
    assert set(result.forecast.groupby(["model", "origin"]).size()) == {42}
    assert len(pd.read_csv(tmp_path / "by_step.csv")) == 4 * 2 * 7
    assert set(pd.read_csv(tmp_path / "by_level.csv")["level"]) == {"total", "store", "item", "store x item"}


def test_when_the_best_seller_changes_then_the_first_origins_choice_holds():
    days = pd.date_range("2024-01-01", periods=10)
    table = pd.DataFrame(
        {"item": ["a"] * 10 + ["b"] * 10, "date": [*days, *days], "units": [2] * 10 + [1] * 5 + [50] * 5}
    )
    result = gnban.backtest(spec_of(1, top_series=1), table, windows=4, models="naive")
    assert list(result.forecast["item"]) == ["a"] * 4


def test_when_an_earlier_model_is_offered_then_a_backtest_refuses_it(tmp_path):
    with pytest.raises(gnban.GnbanError, match="afresh"):
        gnban.backtest(sales_spec(), sales(), warm_start=tmp_path)
