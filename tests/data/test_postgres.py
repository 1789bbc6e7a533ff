"""Against a real server. .ci/run starts one, and names it in GNBAN_TEST_POSTGRES and its password in PGPASSWORD."""

import os
import traceback
import uuid

import pytest
from adbc_driver_postgresql import dbapi

import gnban_rdl as gnban
from gnban_rdl.data import cache
from gnban_rdl.data.load import load_panel
from gnban_rdl.data.propose import propose
from gnban_rdl.data.spec import read_spec, table_spec
from gnban_rdl.errors import GnbanError

SERVER = os.environ.get("GNBAN_TEST_POSTGRES")
SHOP = """
    create table sales (item char(5), code numeric(13), date date, units numeric(8, 3), price money, key uuid);
    insert into sales select '007', 4006381333931, day::date, extract(day from day) * 1.25, 2.5, null
    from generate_series(date '2024-01-01', '2024-01-03', '1 day') day;
    create table items as select '007' as item, array['tea', 'hot'] as tags;
    create schema "Other"; create view "Other"."a""b" as select item, date, 1 as units from sales;
    create function spoil() returns int language sql as 'delete from sales; select 1';
    create view "Other".spoiling as select item, date, spoil() as units from sales
"""


def execute(url, statements):
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.executescript(statements)


@pytest.fixture(scope="module")
def url():
    if not SERVER:
        assert not os.environ.get("CI"), "CI must start PostgreSQL"
        pytest.skip("GNBAN_TEST_POSTGRES names no server")
    name = f"shop_{uuid.uuid4().hex}"
    execute(f"{SERVER}/postgres", f"create database {name}")
    execute(f"{SERVER}/{name}", SHOP)
    yield f"{SERVER}/{name}"
    execute(f"{SERVER}/postgres", f"drop database {name} with (force)")


def read(url, id="item", **options):
    return load_panel(table_spec(url, id, "date", "units", 1, **options))


def test_tables_are_read_with_their_types_and_joined(url):
    panel = read(None, ["item", "code"], tables={"sales": url, "items": url})
    assert (panel.keys.to_numpy().tolist(), panel.target.tolist()) == ([["007", 4006381333931]], [[1.25, 2.5, 3.75]])
    assert panel.static[["price", "tags"]].to_numpy().tolist() == [[2.5, "hot|tea"]]
    assert read(url, table='Other.a"b').target.tolist() == [[1, 1, 1]]


def test_nothing_on_the_server_can_be_changed(url):
    with pytest.raises(GnbanError, match="read-only transaction"):
        read(url, table="Other.spoiling")
    with pytest.raises(GnbanError, match="has no table 'sales; drop table sales': set `table` to one of items, sales"):
        read(url, table="sales; drop table sales")
    assert read(url).target.sum() == 7.5


def test_a_proposal_for_a_database_loads(url, tmp_path):
    (tmp_path / "task.yaml").write_text(propose([url]))
    assert load_panel(read_spec(tmp_path / "task.yaml")).target.tolist() == [[1.25, 2.5, 3.75]]


def test_a_model_forecasts_from_the_database_that_the_user_names_and_nothing_holds_the_password(
    url, tmp_path, monkeypatch
):
    monkeypatch.setattr(cache, "MIN_INPUT_BYTES", 0)
    gnban.fit(table_spec(url, "item", "date", "units", 1), model="mean", out=tmp_path / "fitted")
    with pytest.raises(GnbanError, match="pass its URL"):
        gnban.predict(tmp_path / "fitted")
    assert gnban.predict(tmp_path / "fitted", url, out=tmp_path / "tonight")["forecast"].tolist() == [2.5]
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert written and not any(os.environ["PGPASSWORD"].encode() in content for content in written)
    assert not list(cache.root().rglob("panel-*"))  # nothing says whether a server's rows have changed


def test_a_wrong_password_is_named_but_not_shown(url, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", wrong := uuid.uuid4().hex)
    with pytest.raises(GnbanError, match=r"password authentication failed.*Set PGPASSWORD") as refusal:
        read(url)
    assert wrong not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    "form", ["postgresql://me:{}@127.0.0.1/shop", "postgres://127.0.0.1/shop?password={}", "mysql://me:{}@127.0.0.1/a"]
)
def test_a_password_in_a_url_is_refused_and_not_shown(form):
    secret = uuid.uuid4().hex
    for use in (read, lambda url: propose([url]), lambda url: gnban.forecast(url, "item", "date", "units", 1)):
        with pytest.raises(GnbanError, match=r"PGPASSWORD|starts with postgresql") as refusal:
            use(form.format(secret))
        assert secret not in "".join(traceback.format_exception(refusal.value))
