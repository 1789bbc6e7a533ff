import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest

from gnban_rdl.data.describe import describe
from gnban_rdl.data.load import load_panel
from gnban_rdl.data.propose import propose
from gnban_rdl.data.spec import read_spec
from gnban_rdl.errors import GnbanError


@pytest.fixture
def tables():
    dates = pd.date_range("2024-01-01", periods=4)
    sales = pd.MultiIndex.from_product([[1, 2], [7, 8, 9], dates], names=["store", "item", "day"]).to_frame(index=False)
    return {
        "lines": sales.assign(
            id=range(24), dept_id=sales["item"] // 9, unit_price=2, qty=[1, 2] * 12, promo=[0, 1] * 12
        ),
        "shops": pd.DataFrame({"store": [1, 2], "opened": dates[:2], "area #: m2": [50, 60]}),
        "calendar": pd.DataFrame({"date": dates, "holiday": [1, 0, 0, 0]}),
        "notes": pd.DataFrame({"note": ["made on Monday", "by us"]}),
        "staff": pd.DataFrame({"name": ["a", "b"], "role": "till"}),
    }


def write(folder, tables, form="csv"):
    if form == "xlsx":
        with pd.ExcelWriter(folder / "shop.xlsx") as book:
            for name, table in tables.items():
                table.to_excel(book, sheet_name=name, index=False)
        return
    for name, table in tables.items():
        if form == "csv":
            table.to_csv(folder / f"{name}.csv", index=False)
        elif form == "duckdb":
            with duckdb.connect(folder / "shop.duckdb") as connection:
                connection.from_df(table).create(name)
        elif form == "sqlite":
            with closing(sqlite3.connect(folder / "shop.db")) as connection:
                table.to_sql(name, connection, index=False)
        elif form == "folders":
            table.to_parquet(folder / name, partition_cols=["store"] if name == "lines" else [])
        else:
            table.to_parquet(folder / f".blob-{name}")
            (folder / f"{name}.parquet").symlink_to(f".blob-{name}")


def proposed(tmp_path, files):
    (tmp_path / "task.yaml").write_text(propose(files))
    return read_spec(tmp_path / "task.yaml")


@pytest.mark.parametrize("form", ["csv", "duckdb", "sqlite", "xlsx", "folders", "links"])
def test_a_proposal_finds_the_roles_and_joins_and_describes_what_loads(tmp_path, tables, form):
    write(tmp_path, tables, form)
    spec = proposed(tmp_path, [tmp_path])
    assert (set(spec.id), spec.time, spec.target, spec.sales) == ({"store", "item"}, "day", "qty", "lines")
    assert (spec.known, spec.past, spec.ignore) == (["unit_price", "holiday"], ["promo"], ["id"])
    assert list(spec.tables) == ["lines", "shops", "calendar"]

    rows = describe(spec, load_panel(spec)).set_index("column")
    assert rows.loc["qty"].tolist() == ["target", "numerical", "6 series by day", "1 to 2", 0]
    assert rows.loc["holiday"].tolist() == ["known", "numerical", "day", "0 to 1", 0]
    assert rows.loc["area #: m2"].tolist() == ["static", "numerical", "series", "50 to 60", 0]


def test_ambiguous_dates_are_left_to_the_user(tmp_path):
    (tmp_path / "sales.csv").write_text("sku,date,units\na,01/02/2024,1\na,02/02/2024,1\n")
    assert "# date_format:" in propose([tmp_path / "sales.csv"])


def test_files_without_dates_are_refused(tmp_path, tables):
    tables["staff"].to_csv(tmp_path / "staff.csv", index=False)
    with pytest.raises(GnbanError, match="None of staff has a column of dates"):
        propose([tmp_path / "staff.csv"])


def test_a_known_column_comes_from_the_table_that_reaches_ahead(tmp_path):
    weeks = pd.date_range("2024-01-05", periods=30, freq="7D")
    features = pd.DataFrame({"store": 1, "date": weeks, "holiday": [0, 0, 1] * 10})
    write(tmp_path, {"train": features[:17].assign(sales=5), "features": features, "test": features[17:]})
    spec = proposed(tmp_path, [tmp_path])
    assert (spec.known, spec.ignore, list(spec.tables)) == (["holiday"], ["train.holiday"], ["train", "features"])
    assert load_panel(spec).columns[0].dense().tolist() == [[0, 0, 1] * 10]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%y"])
def test_tables_are_dated_through_the_keys_of_a_calendar(tmp_path, form):
    days, names = pd.date_range("2024-01-29", periods=21), [f"d_{number}" for number in range(21)]
    calendar = pd.DataFrame({"date": days.strftime(form), "d": names, "wk": [901] * 7 + [902] * 7 + [903] * 7})
    sold = pd.DataFrame([range(14), range(1, 15)], columns=names[:14]).assign(item=["a", "b"])
    prices = pd.DataFrame({"item": ["a"] * 3 + ["b"] * 3, "wk": [901, 902, 903] * 2, "price": range(1, 7)})
    write(tmp_path, {"calendar": calendar, "sold": sold, "prices": prices})
    panel = load_panel(proposed(tmp_path, [tmp_path]))
    assert (list(panel.dates), panel.target.tolist()) == (list(days), [list(range(14)), list(range(1, 15))])
    assert [(column.name, column.known) for column in panel.columns] == [("price", True)]
    assert panel.columns[0].dense()[1].tolist() == [4] * 7 + [5] * 7 + [6] * 7


@pytest.mark.parametrize(
    ("content", "ids", "target"),
    [
        ("day,price,qty\n2024-01-01,2,3\n2024-01-02,2,4\nTotal,,7\n", [], [[3, 4]]),
        ("item,Jan-24,Feb-24\na,1,2\nb,3,4\n", ["item"], [[1, 2], [3, 4]]),
        ("sku,weekly_sales,week\na,45000,202413\na,46000,202414\n", ["sku"], [[45000, 46000]]),
    ],
)
def test_one_series_a_column_for_each_date_and_numbered_weeks_get_a_task_that_loads(tmp_path, content, ids, target):
    (tmp_path / "sales.csv").write_text(content)
    spec = proposed(tmp_path, [tmp_path / "sales.csv"])
    assert (spec.id, load_panel(spec).target.tolist()) == (ids, target)
