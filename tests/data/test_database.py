import gzip
import shutil
import sqlite3
from contextlib import closing
from unittest.mock import ANY

import duckdb
import pandas as pd
import py7zr
import pytest

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.load import load_panel
from gnban_rdl.data.parsing.rows import read_rows
from gnban_rdl.data.sources.database import connect
from gnban_rdl.data.sources.files import task_files
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

CLEAN = "item,date,units,price\n007,2024-01-12,1.5,2.25\n007,2024-01-13,3,2.5\nb,2024-01-13,4,1\n"
VARIANTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "a byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "bare carriage returns": CLEAN.replace("\n", "\r"),
    "other letter case": CLEAN.replace("item,date,units,price", "ITEM,Date , Units,Price"),
    "empty rows": CLEAN.replace("\nb", "\n\n,,,\nb") + "\n\n",
    "a title": "Sales, January\n\n" + CLEAN,
    "a title padded by a spreadsheet": "Sales,,,\r\n,,,\r\n" + CLEAN.replace("\n", "\r\n"),
    "a separator at each line's end": CLEAN.replace("\n", ",\n"),
    "Windows-1252": CLEAN.replace("2.5\n", "2.5 €\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "an underlined header": CLEAN.replace("price\n", "price\n----,----,-----,-----\n"),
    "a line of spaces": CLEAN.replace("\nb", "\n  \nb"),
    "the header again": CLEAN.replace("\nb", "\n\ufeffitem,date,units,price\nb"),
    "a title as wide as the table": "Sales,by,day,2024\n" + CLEAN,
    "a row of totals": CLEAN + "Total,,8.5,\n",
    "a total under the dates": CLEAN + ",Summe,8.5,\n",
    "a total without a word": CLEAN + ",,8.5,\n",
    "subtotals": CLEAN.replace("\nb", "\n007 Total,,4.5,\nb"),
    "a count of rows": CLEAN + "(3 rows affected)\n",
    "notes below the table": CLEAN + "\nExported on Monday\n",
    "notes in a spreadsheet": CLEAN + ",,,\nExported on Monday,,,\n",
    "day-first dates": CLEAN.replace("2024-01-12", "12/01/2024").replace("2024-01-13", "13/01/2024"),
}


def read(path, **options):
    return load_panel(table_spec(path, "item", "date", "units", 1, **options))


def write(path):
    frame = pd.DataFrame({"item": "a", "date": pd.date_range("2024-01-01", periods=300), "units": range(300), "z": "z"})
    plain = path.with_name("plain.csv")
    frame.to_csv(plain, index=False)
    if path.suffix == ".7z":
        with py7zr.SevenZipFile(path, "w") as archive:
            archive.write(plain, "sales.csv")
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("sales", connection, index=False)
    elif path.suffix == ".duckdb":
        with duckdb.connect(path) as connection:
            connection.from_df(frame).create("sales")
    else:
        frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_files_panel(load, variant):
    clean = load(CLEAN, known="price")
    assert clean.target[0].tolist() == [1.5, 3]
    assert load(VARIANTS[variant], known="price").fingerprint == clean.fingerprint


def test_a_decimal_and_a_leading_zero_after_30000_rows_are_read_correctly(load):
    panel = load("item,date,units\n" + "123,2024-01-01,1\n" * 30_001 + "00123,2024-01-01,2.5\n")
    assert dict(zip(panel.keys["item"], panel.target[:, 0], strict=True)) == {"123": 30_001, "00123": 2.5}


@pytest.mark.parametrize(
    "name", [f"s.{end}" for end in ("csv", "csv.gz", "csv.7z", "csv.zip", "parquet", "duckdb", "db", "xlsx")]
)
def test_every_format_is_read_whole_and_refused_in_one_line_when_cut_off(tmp_path, name):
    path = write(tmp_path / name)
    assert read(path).target.tolist() == [list(range(300))]
    content = path.read_bytes()
    for size in (len(content) // 2 + 3, 20, 0):
        path.write_bytes(content[:size])
        with pytest.raises(GnbanError, match=r"s\.(csv|parquet|duckdb|db|xlsx)|no rows") as refusal:
            read(path)
        assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-6], "sales.csv, line 4, has 2 of the header's 4 fields"),
        (CLEAN + 'c,2024-01-13,1,"2', "sales.csv.* quote that is not closed"),
        (CLEAN + "c,2024-01-13,1,5,2,5\n", "unquoted separator"),
        (b"ARROW1\0\0\xff\x81\x04\n", "^sales.csv is not text, a workbook"),
        (CLEAN + "c\n", "line 5, has 1 of the header's 4 fields"),
        (CLEAN + "c,,1,2\n", "'date' of sales is empty in 1 of its rows"),
        (CLEAN.replace("007", "4.00638E+12"), "'item' of sales holds 4.00638E.12, a code that lost its last digits"),
        ("item\tdate\tunits\na\t2024-01-01\t1.251\na\t2024-01-02\t980\n", "decimal mark is unclear"),
        ("item,date,units\na,2024-01-01,1.250\na,2024-01-02,980\n", "decimal mark is unclear"),
        pytest.param(CLEAN + "c" * 2_100_000, "longer than the limit", id="a long line"),
        (CLEAN.replace("price", "Units"), "2 columns called 'units'"),
        (CLEAN.replace("units", "qty"), "no column 'units' in sales: the columns are item, date, qty, price"),
    ],
)
def test_a_broken_file_gets_a_message_that_names_the_cause(load, content, message):
    with pytest.raises(GnbanError, match=message):
        load(content)


def test_a_missing_file_is_named_and_a_compressed_copy_is_found(tmp_path):
    with pytest.raises(GnbanError, match=r"no file sales\.csv in"):
        read(tmp_path / "sales.csv")
    (tmp_path / "sales.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert len(read(tmp_path / "sales.csv")) == 2


def test_quotes_in_names_values_and_paths_stay_text(tmp_path):
    key, value = "it\"em'); drop table sales; --", 'O\'Neil "x"); --'
    path = tmp_path / "it's [1] a=b" / "sales*.csv"
    path.parent.mkdir()
    pd.DataFrame({key: [value], "date": "2024-01-01", "units": 3}).to_csv(path, index=False)
    shutil.copy(path, path.with_name("sales2.csv"))
    panel = load_panel(table_spec(path, key, "date", "units", 1))
    assert (panel.keys.to_dict("list"), panel.target.tolist()) == ({key: [value]}, [[3]])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_accents_far_down_a_file_keep_their_spelling_through_sql(tmp_path, encoding, pack):
    text = "item,date,units\r\n" + "a,2024-01-01,1\r\n" * 5_000 + "Café crème,2024-01-01,2\n"
    (tmp_path / ("s.csv" if pack is bytes else "s.csv.gz")).write_bytes(pack(text.encode(encoding)))
    sql = "create table sales as select item, date, sum(units::int) as units from raw group by all"
    panel = load_panel(table_spec(None, "item", "date", "units", 1, sources={"raw": "s.csv"}, sql=sql), tmp_path)
    assert dict(zip(panel.keys["item"], panel.target[:, 0], strict=True)) == {"a": 5_000, "Café crème": 2}


def test_dropped_totals_are_a_finding_and_an_item_called_total_is_not(tmp_path):
    (tmp_path / "s.csv").write_text(CLEAN + "Total Care,2024-01-13,1,1\nTotal,,9.5,\n")
    spec = table_spec(tmp_path / "s.csv", "item", "date", "units", 1)
    with connect(spec, task_files(spec, tmp_path, {}), {}) as database:
        rows = read_rows(database, spec, "sales")
    assert list(rows.columns["item"]) == ["007", "007", "b", "Total Care"]
    assert rows.findings == [Finding("totals_row", 1, ANY, "they are left out", ("Total 9.5",))]


def test_a_long_value_and_a_tab_separated_fraction_beside_prices_are_read(load):
    panel = load(f"item\tdate\tunits\tprice\tnote\na\t2024-01-01\t1.251\t2.50\t{'x' * 200_000}\n")
    assert panel.target.tolist() == [[pytest.approx(1.251)]]


def test_half_precision_is_read_from_frames_and_files(tmp_path, load):
    frame = pd.DataFrame({"item": "a", "date": ["2024-01-01"], "units": 1.5}).astype({"units": "float16"})
    frame.to_parquet(tmp_path / "s.parquet")
    assert load(frame).target.tolist() == read(tmp_path / "s.parquet").target.tolist() == [[1.5]]


def test_a_file_of_one_of_the_tasks_columns_is_not_split_at_its_commas(tmp_path):
    (tmp_path / "s.csv").write_text("Price\n-12,5%\n1,5\n")
    spec = table_spec(tmp_path / "s.csv", "item", "date", "units", 1, known="price")
    with connect(spec, task_files(spec, tmp_path, {}), {}) as database:
        assert list(read_rows(database, spec, "sales").columns["price"]) == ["-12,5%", "1,5"]
