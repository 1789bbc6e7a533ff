import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from small import NAN, history_of

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.tables import forecast_table, write_table

MEAN = np.float32([[1, 2], [3, 4], [5, 6]])


def outcome(**keys):
    history = history_of([[1], [1], [1]], 2, store=["b", "a", "b"])
    history = replace(history, keys=history.keys.assign(**keys))
    prediction = Prediction(MEAN, {0.9: MEAN + 1, 0.025: MEAN - 1}, {"level": MEAN}, {"price": MEAN / MEAN})
    return Outcome("task", "model", "units", history, history.dates[1:], prediction, MEAN * [1, NAN])


def test_when_an_outcome_becomes_a_table_then_each_series_has_its_dates_in_order():
    table = forecast_table(outcome())
    assert list(table) == ["item", "date", "forecast", "q0.025", "q0.9", "level", "effect_price", "actual"]
    assert list(zip(table["item"], table["date"].dt.day, table["forecast"], strict=True))[1:3] == [
        ("0", 3, 2),
        ("1", 2, 3),
    ]


def test_when_an_id_has_one_of_our_names_then_both_columns_survive():
    table = forecast_table(outcome(level=[7, 8, 9], level_id="taken"))
    assert table.loc[2, ["level_id_id", "level_id", "level"]].tolist() == [8, "taken", 3]


@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_when_text_looks_like_a_formula_then_the_csv_cell_is_text(tmp_path, kind):
    risky, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=q"], ["007", "-5", "a=b", "'s", "x\r=1"]
    write_table(pd.DataFrame({"=id": pd.Series(risky + harmless, dtype=kind), "change": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "change"]
    assert rows == [[text, "-1.5"] for text in ["'" + text for text in risky] + harmless]


def test_when_the_suffix_is_unknown_then_nothing_is_written(tmp_path):
    with pytest.raises(GnbanError, match=r"\.csv or \.parquet"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.xlsx")
    assert list(tmp_path.iterdir()) == []
