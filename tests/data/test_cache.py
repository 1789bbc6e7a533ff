import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gnban_rdl.data import cache, load
from gnban_rdl.data.load import load_panel, pin_roles
from gnban_rdl.data.spec import table_spec


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_INPUT_BYTES", 0)
    (tmp_path / "sales.csv").write_text("item,date,units,event,size\n7,2024-01-01,1,x,2\n7,2024-01-02,2,,2\n")
    return table_spec(tmp_path / "sales.csv", "item", "date", "units", 1, known="event")


def entries():
    return sorted((cache.root() / "panels").glob("*"))


def test_a_second_load_gives_the_same_panel_without_reading_the_files(spec, monkeypatch):
    first = load_panel(spec)
    monkeypatch.setattr("gnban_rdl.data.load.connect", None)
    second = load_panel(spec)
    pd.testing.assert_frame_equal(second.keys, first.keys)
    pd.testing.assert_frame_equal(second.static, first.static)
    assert_array_equal(second.target, [[1, 2]])
    assert_array_equal(second.columns[0].dense(), first.columns[0].dense())
    assert second.columns[0].labels == ("none", "x")
    assert (list(second.dates), second.fingerprint) == (list(first.dates), first.fingerprint)


def test_an_edit_that_keeps_the_files_size_and_date_is_noticed(spec):
    path = spec.folder / "sales.csv"
    before, stat = load_panel(spec), path.stat()
    path.write_text(path.read_text().replace("01,1", "01,9"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = load_panel(spec)
    assert after.target.tolist() == [[9, 2]]
    assert after.fingerprint != before.fingerprint


def test_another_task_sql_origin_or_version_gets_its_own_entry(spec, monkeypatch):
    load_panel(spec)
    load_panel(spec.model_copy(update={"missing": "unknown"}))
    load_panel(spec.model_copy(update={"sql": "select 1"}))
    load_panel(spec, origin=pd.Timestamp("2024-01-01"))
    monkeypatch.setattr(cache, "version", lambda name: "99")
    load_panel(spec)
    assert len(entries()) == 5


@pytest.mark.parametrize("name", ["*.npy", "panel.json", "*.parquet"])
def test_a_damaged_entry_is_built_again(spec, name):
    load_panel(spec)
    path = min(entries()[0].glob(name))
    path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    assert load_panel(spec).target.tolist() == [[1, 2]]
    assert cache.read(entries()[0]) is not None


def test_runs_at_once_read_the_files_once_and_share_one_entry(spec, monkeypatch):
    connect = Mock(wraps=load.connect)
    monkeypatch.setattr(load, "connect", connect)
    with ThreadPoolExecutor(4) as pool:
        assert [panel.target.tolist() for panel in pool.map(load_panel, [spec] * 4)] == [[[1, 2]]] * 4
    assert (connect.call_count, len(entries())) == (1, 1)


def test_old_entries_are_pruned(spec, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    for horizon in (1, 2, 3):
        load_panel(spec.model_copy(update={"horizon": horizon}))
    assert len(entries()) == 2


def test_a_cache_that_cannot_be_written_does_not_stop_the_load(spec):
    cache.root().write_text("a file where the folder should be")
    assert load_panel(spec).target.tolist() == [[1, 2]]


def test_a_models_task_finds_what_its_fit_prepared(spec, monkeypatch):
    fitted = load_panel(spec)
    monkeypatch.setattr(load, "connect", None)
    pinned = pin_roles(spec, fitted).model_copy(update={"folder": None, "name": "tonight"})
    assert load_panel(pinned, spec.folder).fingerprint == fitted.fingerprint


def test_a_new_file_in_a_glob_and_rows_in_sqlites_log_are_noticed(spec):
    many = table_spec(spec.folder / "sales*.csv", "item", "date", "units", 1)
    load_panel(many)
    (spec.folder / "sales2.csv").write_text("item,date,units\n7,2024-01-03,3\n")
    assert load_panel(many).target.tolist() == [[1, 2, 3]]

    with closing(sqlite3.connect(spec.folder / "shop.db", isolation_level=None)) as connection:
        connection.executescript("pragma journal_mode = wal; create table sales (item, date, units)")
        for units in (1, 2):
            connection.execute("insert into sales values (7, ?, ?)", [f"2024-01-0{units}", units])
            assert load_panel(table_spec(spec.folder / "shop.db", "item", "date", "units", 1)).target[0, -1] == units
