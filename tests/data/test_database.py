import gzip
import shutil

import duckdb
import pandas as pd
import py7zr
import pytest

from gnban_rdl.data.load import load_panel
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


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.csv.7z", "s.csv.zip", "s.parquet", "s.duckdb"])
def test_every_format_is_read_whole_and_refused_in_one_line_when_cut_off(tmp_path, name):
    path = write(tmp_path / name)
    assert read(path).target.tolist() == [list(range(300))]
    content = path.read_bytes()
    for size in (len(content) // 2 + 3, 20, 0):
        path.write_bytes(content[:size])
        with pytest.raises(GnbanError, match=r"s\.(csv|parquet|duckdb)|no rows") as refusal:
            read(path)
        assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-6], "sales.csv, line 4, has 2 of the header's 4 fields"),
        (CLEAN + 'c,2024-01-13,1,"2', "sales.csv.* quote that is not closed"),
        (CLEAN + "c,2024-01-13,1,5,2,5\n", "unquoted separator"),
        (CLEAN.replace("\n", "\r\n", 1), "line end"),
        (CLEAN.replace("b", "é").encode("latin-1"), "not UTF-8"),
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
