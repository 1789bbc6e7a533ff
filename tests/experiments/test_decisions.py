from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from curves import curve_model

from gnban_rdl.api.evaluate import evaluate
from gnban_rdl.api.totals import with_paths
from gnban_rdl.forecasters.protocol import Options

AT_ONCE = Options(settings={"steps": 0})


@pytest.fixture
def experiment(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    return import_module


def write(folder, **tables):
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(folder / f"{name}.csv", index=False)


def test_when_m5_is_submitted_then_its_ids_are_kaggles_and_each_row_has_its_own_series(experiment, tmp_path):
    day = np.arange(1969)
    days = {"date": pd.date_range("2011-01-29", periods=len(day)), "wm_yr_wk": day // 7}
    days |= dict.fromkeys(["snap_CA", "snap_TX", "snap_WI"], 0)
    days |= {f"event_{what}_{number}": "" for what in ("name", "type") for number in (1, 2)}
    ids = pd.DataFrame({"item_id": "F_1_001", "dept_id": "F_1", "cat_id": "F", "store_id": ["TX_1", "CA_1"]})
    sales = pd.DataFrame(np.random.default_rng(0).poisson([[100], [10]], (2, 1941))).add_prefix("d_")
    prices = ids[["item_id", "store_id"]].merge(pd.DataFrame({"wm_yr_wk": range(282), "sell_price": 2}), "cross")
    write(
        tmp_path,
        calendar=days,
        sales_train_evaluation=ids.assign(state_id=["TX", "CA"]).join(sales),
        sell_prices=prices,
    )
    files = experiment("kaggle").m5(tmp_path, AT_ONCE)

    means, quantiles = files["m5_accuracy"].mean(axis=1), files["m5_uncertainty"].mean(axis=1)
    windows = ("validation", "evaluation")
    expected = {
        f"F_1_001_{store}_{window}": units for store, units in (("TX_1", 100), ("CA_1", 10)) for window in windows
    }
    assert means.to_dict() == pytest.approx(expected, rel=0.15)
    assert (len(quantiles), quantiles.index.is_unique) == (20 * 9 * 2, True)
    medians = {"Total_X": 110, "CA_X": 10, "TX_1_F_1": 100, "F_1_001_X": 110, "CA_F_1_001": 10, "F_1_001_TX_1": 100}
    assert {name: quantiles[f"{name}_0.500_evaluation"] for name in medians} == pytest.approx(medians, rel=0.15)


def test_when_favorita_is_submitted_then_each_test_row_gets_its_forecast_with_its_promotion(experiment, tmp_path):
    random, dates = np.random.default_rng(0), pd.date_range("2017-01-01", "2017-08-31")
    rows = pd.MultiIndex.from_product([dates, [1], [5, 6]], names=["date", "store_nbr", "item_nbr"]).to_frame(
        index=False
    )
    rows = rows.reset_index(names="id").assign(onpromotion=random.random(len(rows)) < 0.3)
    ahead, sales = rows["date"] > "2017-08-15", random.poisson(20 + 40 * rows["onpromotion"])
    write(
        tmp_path,
        train=rows.assign(unit_sales=sales)[~ahead & (rows["item_nbr"] == 5)],
        test=rows[ahead],
        items={"item_nbr": [5, 6], "family": "BREAD", "class": 1, "perishable": 1},
        stores={"store_nbr": [1], "city": "Quito", "state": "Pichincha", "type": "D", "cluster": 13},
        oil={"date": dates, "dcoilwtico": 40},
        transactions={"date": dates, "store_nbr": 1, "transactions": 700},
        holidays_events={"date": ["2017-05-01"], "type": "Holiday", "locale": "National"}
        | {"locale_name": "Ecuador", "description": "Trabajo", "transferred": False},
    )
    found = rows[ahead].join(experiment("kaggle").favorita(tmp_path, AT_ONCE)["favorita"], on="id")
    means = found.groupby(["item_nbr", "onpromotion"])["unit_sales"].mean()
    assert means.tolist() == pytest.approx([20, 60, 0, 0], rel=0.25)


def test_when_sales_are_always_the_mean_then_the_replay_leaves_the_safety_stock_and_serves_all(experiment):
    model = curve_model()
    panel = model.history
    panel.target[:, -14:] = 100
    outcome = with_paths(evaluate(model.spec, panel, model.forecaster, panel.dates[55]), model.forecaster, 1)
    scores = experiment("decision_scores")
    assert scores.calibration(outcome, "store") == {
        "week": [8, 8],
        "horizon": [4, 4],
        "total": [14, 14],
        "store": [28, 28],
    }
    found = scores.replay(outcome, panel, model.forecaster)
    assert (found["periods"], found["served"][0]) == (8, 8)
    assert 1.645 * 10 * 7**0.5 < found["safety"][0] / 8 < 1.645 * 10 * 7  # independent days, and days that move as one
    recent = np.array([panel.target[:, end - 28 : end] for end in (56, 63)])
    textbook = (7 * recent.mean(2) + 2 * recent.std(2, ddof=1) * 7**0.5).round() - 700
    assert found["safety"][1 + scores.Z.tolist().index(2)] == textbook.sum()
