import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stgnn.shops import panel


@pytest.fixture
def experiment(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    return import_module


def cells(table):
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return pd.DataFrame(rows, columns=header).set_index("model")


def test_peers_get_no_day_before_the_first_sale_and_no_unknown_day(experiment):
    peers = experiment("peers")
    history = panel([[0, 2, np.nan, 0], [0, 0, 0, 0], [5, 6, 7, 8]], step="day", ahead=2)
    past, future = peers.long_tables(history, 3, {"day": np.arange(6)})
    assert past.to_numpy().tolist() == [[0, -1, 1, 2], [0, 0, 3, 0], [2, -2, 1, 6], [2, -1, 2, 7], [2, 0, 3, 8]]
    assert future.to_numpy().tolist() == [[0, 1, 4], [0, 2, 5], [2, 1, 4], [2, 2, 5]]
    prediction = peers.to_prediction(history, future.assign(forecast=[1, -1, 3, 4])[::-1])
    assert prediction.mean.tolist() == [[1, 0], [0, 0], [3, 4]]


def test_the_accuracy_table_averages_origins_and_spreads_over_seeds(experiment, tmp_path):
    accuracy, common = experiment("accuracy"), experiment("common")
    log = tmp_path / "results.jsonl"
    blank = dict.fromkeys(accuracy.SCORES | accuracy.OPEN_DAYS) | {"set": "m5", "series": 9, "cores": 2}
    for model, seed, origin, score, seconds in [
        ("gnban", 1, "a", 9.9, 99),  # repeated below
        ("lightgbm", 1, "a", 0.8, 100),
        ("lightgbm", 1, "b", 0.9, 100),
        ("gnban", 1, "a", 0.5, 20),
        ("gnban", 1, "b", 0.7, 20),
        ("gnban", 2, "a", 0.7, 30),
        ("gnban", 2, "b", 0.9, 30),
    ]:
        run = {"model": model, "seed": seed, "origin": origin, "wrmsse_vol": score, "seconds": seconds}
        common.append(log, blank | run)
    table = cells(accuracy.table(common.latest(log, ["model", "seed", "origin"])))
    assert table["wrmsse_vol"].to_dict() == {"lightgbm": "0.8500", "gnban": "0.7000 ± 0.1414"}
    assert table.loc["gnban", "time_to_lightgbm"] == "0.25"


def test_the_walmart_command_scores_every_model_on_the_last_26_weeks(experiment, tmp_path, monkeypatch, capsys):
    weeks = pd.date_range("2010-02-05", periods=90, freq="7D").strftime("%d-%m-%Y")
    rows = [(store, week, store * (100 + 50 * (n % 2))) for store in (1, 2) for n, week in enumerate(weeks)]
    sales = pd.DataFrame(rows, columns=["Store", "Date", "Weekly_Sales"])
    sales[["Holiday_Flag", "Temperature", "Fuel_Price", "CPI", "Unemployment"]] = 0
    (tmp_path / "walmart_weekly").mkdir()
    sales.to_csv(tmp_path / "walmart_weekly" / "Walmart.csv", index=False)
    command = ["walmart.py", "--data", str(tmp_path), "--out", str(tmp_path), "--models", "xgboost", "mean"]
    monkeypatch.setattr(sys, "argv", command)
    experiment("walmart").main()
    table = cells(capsys.readouterr().out)
    expected = {"xgboost": "0.00", "last-year": "0.00", "mean": "20.00", "persistence (naive)": "40.00"}
    assert table["NTAE"].to_dict() == expected
    assert (tmp_path / "report.html").exists()
    errors = pd.read_csv(tmp_path / "stores.csv").query("model == 'naive'")
    assert errors[["Store", "mae", "rmse"]].to_numpy().tolist() == [[1, 50, 50], [2, 100, 100]]
