"""A database with the layout of rel-hm, and tasks like its item-sales."""

import json

import numpy as np
import pandas as pd
import pytest
from relbench.base import Database, Dataset, EntityTask, Table, TaskType

import gnban_rdl
from gnban_rdl.data.load import load_panel
from gnban_rdl.relbench_io.adopt import adopt, score_own
from gnban_rdl.relbench_io.task import mae

VAL, TEST = pd.Timestamp("2024-02-12"), pd.Timestamp("2024-02-19")
FIRST_SALES = {0: "2024-01-01", 1: "2024-01-01", 2: "2024-02-16", 3: "2024-02-22"}  # article 4 never sells


class Fashion(Dataset):
    val_timestamp, test_timestamp = VAL, TEST

    def __init__(self, hour=0, visits_hour=0):
        self.hour, self.visits_hour = pd.Timedelta(hours=hour), pd.Timedelta(hours=visits_hour)

    def make_db(self):
        """Each article is bought twice a day at its number plus one. After the test's instant prices are tenfold."""
        rows = [
            (day + self.hour, customer, article, article + 1.0, 2)
            for article, first in FIRST_SALES.items()
            for day in pd.date_range(first, "2024-02-28")
            for customer in (0, 1)
        ]
        sales = pd.DataFrame(rows, columns=["t_dat", "customer_id", "article_id", "price", "sales_channel_id"])
        sales.loc[sales["t_dat"] > TEST, "price"] *= 10
        visits = pd.DataFrame({"at": pd.date_range("2024-01-01", "2024-02-28") + self.visits_hour})
        visits["visits"] = np.where(visits["at"] > TEST, 999, visits.index)
        articles = pd.DataFrame({"article_id": range(5), "colour": list("rgbrg")})
        tables = {
            "article": Table(articles, {}, "article_id"),
            "customer": Table(pd.DataFrame({"customer_id": [0, 1], "age": [30, 40]}), {}, "customer_id"),
            "transactions": Table(sales, {"customer_id": "customer", "article_id": "article"}, time_col="t_dat"),
            "visits": Table(visits, {}, time_col="at"),
        }
        return Database(tables)


class ItemSales(EntityTask):
    task_type = TaskType.REGRESSION
    entity_table, entity_col, time_col, target_col = "article", "article_id", "timestamp", "sales"
    timedelta = pd.Timedelta(days=7)
    metrics = (mae,)
    rule = "sum"

    def make_table(self, db, timestamps):
        sales, rows = db.table_dict["transactions"].df, []
        for start in timestamps:
            inside = sales[sales["t_dat"].between(start, start + self.timedelta, inclusive="right")]
            labels = inside.groupby("article_id")["price"].agg(self.rule)
            rows += [(start, article, labels.get(article, 0)) for article in range(5)]
        frame = pd.DataFrame(rows, columns=["timestamp", "article_id", "sales"])
        return Table(frame, {"article_id": "article"}, time_col="timestamp")


def scored(task, **options):
    spec, frames = adopt(task, "fashion")
    table = gnban_rdl.run(spec, frames, model="naive", **options).forecast
    dates = pd.DatetimeIndex(table["date"].unique())
    keys = table[["article_id"]].drop_duplicates()
    return score_own(task, keys, dates, table["forecast"].to_numpy().reshape(len(keys), -1))


@pytest.mark.parametrize(("hour", "days_of_article_2", "days_of_article_3"), [(0, 4, 5), (12, 3, 4)])
def test_every_test_row_is_predicted_from_the_rows_up_to_the_instant(hour, days_of_article_2, days_of_article_3):
    table, scores = scored(ItemSales(Fashion(hour)))
    newcomer = 6 * days_of_article_2 / 3  # articles 2, 3 and 4 had no history in validation
    forecast = np.array([14, 28, 42, newcomer, newcomer])
    actual = np.array([140, 280, 420, 80 * days_of_article_3, 0])
    assert table["forecast"].tolist() == forecast.tolist()
    assert scores == {"mae": pytest.approx(np.abs(forecast - actual).mean())}


def test_task_that_counts_rows_is_forecast_too():
    task = ItemSales(Fashion())
    task.rule = "count"
    assert scored(task)[0]["forecast"].tolist()[:3] == [14, 14, 14]


def test_label_that_is_no_sum_is_not_scored_as_one():
    task = ItemSales(Fashion())
    task.rule = "max"
    with pytest.raises(gnban_rdl.GnbanError, match="Name the history"):
        adopt(task, "fashion")
    task.forecast = {"target": "price"}
    assert scored(task) is None


def test_forecast_from_another_origin_is_not_scored():
    assert scored(ItemSales(Fashion(12)), origin="2024-02-19") is None


def test_another_tables_rows_later_on_the_origins_day_are_hidden():
    spec, frames = adopt(ItemSales(Fashion(visits_hour=12)), "fashion")
    history = load_panel(spec, frames=frames).history(TEST, 7)
    [visits] = [column for column in history.columns if column.name == "visits"]
    assert np.nanmax(visits.dense()) == 48


@pytest.mark.parametrize("hour", [0, 12])
def test_weeks_end_before_the_labels_begin(hour):
    task = ItemSales(Fashion(hour))
    task.forecast = {"step": "week", "ignore": ["visits"]}
    assert scored(task)[0]["forecast"].tolist()[:2] == [14, 28]


def test_run_writes_a_plugins_own_table_and_scores(monkeypatch, tmp_path):
    monkeypatch.setattr("gnban_rdl.api.registry._find", lambda _: ItemSales(Fashion(12)))
    gnban_rdl.run("fashion", model="naive", out=tmp_path)
    assert pd.read_parquet(tmp_path / "relbench.parquet")["forecast"].tolist() == [14, 28, 42, 6, 6]
    scores = json.loads((tmp_path / "metrics.json").read_text())["relbench"]
    assert scores == {"mae": pytest.approx((126 + 252 + 378 + 314 + 6) / 5)}
