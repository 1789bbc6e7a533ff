import duckdb
import pandas as pd
import pytest

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

SALES = pd.DataFrame({"item": "a", "date": ["2024-01-01", "2024-01-02"], "units": [3, 5]})
SOURCES = {"raw": "raw.csv", "typed": "raw.parquet", "stored": "raw.duckdb"}


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    SALES.to_csv(folder / "raw.csv", index=False)
    SALES.to_parquet(folder / "raw.parquet")
    with duckdb.connect(folder / "raw.duckdb") as connection:
        connection.from_df(SALES).create("stored")
    return folder


def run(folder, sql):
    return load_panel(table_spec(None, "item", "date", "units", 1, sources=SOURCES, sql=sql), folder)


@pytest.mark.parametrize(
    "statement",
    [
        "copy (select 1) to '{shop}/raw.csv' (use_tmp_file false)",
        "copy (select 1) to '{shop}/raw.duckdb' (use_tmp_file false)",
        "copy (select 1) to '{shop}/raw.duckdb.wal' (use_tmp_file false)",
        "copy (select 1) to 'task://0/raw.csv' (use_tmp_file false)",
        "copy (select 1) to 'task://0/raw.csv'",
        "with written as (copy (select 1) to '{shop}/raw.parquet' (use_tmp_file false)) select 1",
        "copy (select 1) to 'new.csv'",
        "attach '{shop}/new.duckdb'",
        "attach 'task://2/raw.duckdb' as again; create table again.extra as select 1",
        "set secret_directory = '{shop}'; create persistent secret kept (type http)",
        "export database '{shop}'",
        "set enable_external_access = true",
        "reset disabled_filesystems",
        "set temp_directory = '{shop}'",
        "call enable_logging(storage = 'file', storage_path = '{shop}/log.csv'); select write_log('x')",
        "set enable_profiling = json; set profiling_output = '{shop}/profile.json'; select 1",
        "set log_query_path = '{shop}/raw.csv'",
    ],
)
def test_sql_can_write_nothing(shop, monkeypatch, statement):
    monkeypatch.chdir(shop)
    before = {path: path.read_bytes() for path in shop.iterdir()}
    with pytest.raises(GnbanError) as refusal:
        run(shop, statement.format(shop=shop) + "; create view sales as from raw")
    assert {path: path.read_bytes() for path in shop.iterdir()} == before
    assert "\n" not in str(refusal.value)


def test_sql_makes_macros_tables_and_views_from_every_kind_of_source(shop):
    sql = """
        create macro twice(x) as 2 * x::int;
        set variable extra = 1;
        create table lines as select item, date, twice(units) as units from raw;
        insert into lines from typed;
        update lines set units = units + getvariable('extra');
        create view sales as select item, date, sum(units) as units from (from lines union all from stored) group by all
    """
    assert run(shop, sql).target.tolist() == [[14, 22]]


def test_sql_reads_no_file_that_the_task_does_not_name(shop):
    SALES.to_csv(shop / "other.csv", index=False)
    with pytest.raises(GnbanError, match="under `sources`"):
        run(shop, f"create view sales as from '{shop / 'other.csv'}'")


def test_a_column_that_sql_lacks_is_named(shop):
    with pytest.raises(GnbanError, match="needs a column 'qty'"):
        run(shop, "create view sales as select item, date, qty from raw")


def test_the_rows_that_a_duckdb_file_still_has_in_its_log_are_read(shop):
    with duckdb.connect(shop / "raw.duckdb") as connection:
        connection.execute("pragma disable_checkpoint_on_shutdown; insert into stored values ('a', '2024-01-03', 7)")
    assert (shop / "raw.duckdb.wal").exists()
    assert run(shop, "create view sales as from stored").target.tolist() == [[3, 5, 7]]
