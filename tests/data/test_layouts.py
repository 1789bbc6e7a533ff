"""Workbooks, a column for each date, and tables in many files: each must give the plain table's panel."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

DAYS = pd.date_range("2024-01-12", periods=3)
SALES = pd.MultiIndex.from_product([[1, 2], ["007", "a b/c"], DAYS], names=["store", "item", "date"]).to_frame(False)
SALES["units"] = [0.5 * number for number in range(12)]
WIDE = SALES.pivot(index=["store", "item"], columns="date", values="units")


def read(source, frames=None, **options):
    return load_panel(table_spec(source, ["store", "item"], "date", "units", 1, **options), frames=frames)


def assert_is_the_sales(panel):
    assert panel.keys.to_numpy().tolist() == [[1, "007"], [1, "a b/c"], [2, "007"], [2, "a b/c"]]
    assert (list(panel.dates), list(panel.static), panel.columns) == (list(DAYS), ["store", "item"], ())
    assert panel.target.ravel().tolist() == SALES["units"].tolist()


def write_book(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)
    return path


def test_of_a_workbooks_sheets_the_one_with_the_tasks_columns_is_read(tmp_path):
    notes = pd.DataFrame({"note": ["x"], "by": "y"})
    assert_is_the_sales(read(write_book(tmp_path / "a.xlsx", Notes=notes, Data=SALES)))
    twice = write_book(tmp_path / "b.xlsx", Old=SALES.assign(units=1), New=SALES)
    with pytest.raises(GnbanError, match=r"set `table` to one of its own \(Old, New\)"):
        read(twice)
    assert_is_the_sales(read(twice, table="new"))


def test_ids_that_are_merged_down_over_their_rows_belong_to_each(tmp_path):
    SALES.set_index(["store", "item", "date"]).to_excel(tmp_path / "a.xlsx")
    assert_is_the_sales(read(tmp_path / "a.xlsx"))


def test_text_that_is_called_a_workbook_is_read(tmp_path):
    SALES.to_csv(tmp_path / "a.xls", sep="\t", index=False)
    assert_is_the_sales(read(tmp_path / "a.xls"))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%a %d %b %y"])
def test_a_column_for_each_date_is_read_without_its_totals(tmp_path, form):
    wide = WIDE.rename(columns=lambda day: day.strftime(form)).assign(Total=WIDE.sum(axis=1))
    wide.to_csv(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open("a") as file:
        file.write("Total,,9,11,13,33\n")
    assert_is_the_sales(read(tmp_path / "a.csv"))


def test_a_pivot_table_is_read_from_a_frame_and_from_a_workbook(tmp_path):
    WIDE.to_excel(tmp_path / "a.xlsx")
    assert_is_the_sales(read(tmp_path / "a.xlsx"))
    assert_is_the_sales(read(None, {"sales": WIDE}))


def test_an_empty_cell_under_a_date_is_no_row_and_another_table_gives_the_column_of_its_name(load):
    sales = "item,2024-01,2024-02,2024-03,2024-04\na,1,,3,\nb,,2,4,\n"
    panel = load(sales, {"price": "item,2024-03,2024-04\na,5,6\nb,7,8\n"}, known="price")
    assert_array_equal(panel.target, [[1, 0, 3], [float("nan"), 2, 4]])
    assert panel.columns[0].dense()[:, 2:].tolist() == [[5, 6], [7, 8]]


@pytest.mark.parametrize("partitions", [["store"], ["item", "store"], ["date"]])
@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet"])
def test_hive_partitions_become_columns(tmp_path, partitions, pattern):
    folder = tmp_path / "region=north" / "sales"
    SALES.assign(date=SALES["date"].dt.date).to_parquet(folder, partition_cols=partitions)
    for marker in ("_SUCCESS", ".part-0.crc"):
        (folder / marker).write_text("not data")
    assert_is_the_sales(read(folder / pattern))


def test_a_glob_joins_files_by_the_names_of_their_columns(tmp_path):
    SALES[:5].to_csv(tmp_path / "sales-1.csv", index=False)
    SALES[5:].iloc[:, ::-1].to_csv(tmp_path / "sales-2.csv", index=False, sep=";", encoding="utf-16")
    SALES[:5].to_parquet(tmp_path / "sales-1.parquet", index=False)
    SALES[5:].iloc[:, ::-1].to_parquet(tmp_path / "sales-2.parquet", index=False)
    assert_is_the_sales(read(tmp_path / "sales-*.csv"))
    assert_is_the_sales(read(tmp_path / "sales-?.parquet"))
    with pytest.raises(GnbanError, match="files that cannot be one table"):
        read(tmp_path)
    with pytest.raises(GnbanError, match=r"There is no file \*\.pq"):
        read(tmp_path / "*.pq")


def test_a_delta_table_is_refused_since_its_files_hold_deleted_rows(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    SALES.to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(GnbanError, match="is a Delta table"):
        read(tmp_path)


def test_sqlite_is_read_by_path_or_url_whatever_the_types_of_its_cells(tmp_path):
    path = tmp_path / "my shop?.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute('create table "till ""lines"(store, item, date, units)')
        rows = [(s, item, str(day), units if s == 1 else str(units)) for s, item, day, units in SALES.to_numpy()]
        connection.executemany('insert into "till ""lines" values (?, ?, ?, ?)', rows)
    before = path.read_bytes()
    assert_is_the_sales(read(path))
    assert_is_the_sales(read(f"sqlite:///{path}", table='till "lines'))
    with pytest.raises(GnbanError, match="has no table 'other'"):
        read(path, table="other")
    assert (list(tmp_path.glob("*.db*")), path.read_bytes()) == ([path], before)
