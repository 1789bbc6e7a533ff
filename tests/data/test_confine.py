import pandas as pd
import pytest

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.sources.confine import confined
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

SALES = "item,date,units\na,2024-01-01,3\n"
SERVER = "postgresql://127.0.0.1/shop"


def stored(items="items.csv", **keys):
    return table_spec(None, "item", "date", "units", 1, tables={"sales": "sales.csv", "items": items}, **keys)


@pytest.mark.parametrize("file", ["/srv/a.csv", "../a.csv", "sub/../../a.csv", "..\\a.csv", "C:a.csv", "*/../../*"])
def test_a_file_outside_the_given_folder_is_refused(tmp_path, file):
    for spec in (stored(file), stored(sources={"raw": file}), stored(relbench=file)):
        with pytest.raises(GnbanError, match="outside the data that it was given"):
            confined(spec, tmp_path)


def test_the_stored_folder_counts_only_where_no_data_is_given(tmp_path):
    spec, frame = stored("sub/items.csv", folder="/srv/then"), pd.DataFrame()
    assert confined(spec, None) == (spec, None)
    assert confined(spec, tmp_path)[0].folder is None
    assert confined(spec, {"sales": frame, "items": frame})[0].folder is None
    for some in (frame, {"sales": frame}):
        with pytest.raises(GnbanError, match=r"reads sub/items\.csv"):
            confined(spec, some)


def test_a_saved_model_downloads_nothing():
    assert confined(stored(download={"competition": "shop"}), None)[0].download is None


def test_a_stored_database_is_used_only_where_the_user_names_it(tmp_path):
    for data in (None, tmp_path):
        with pytest.raises(GnbanError, match="reads 'items' from a database: pass its URL"):
            confined(stored(SERVER), data)
    spec, data = confined(stored(SERVER), f"{SERVER}_today")
    assert ({table.url for table in spec.tables.values()}, spec.files(), data) == ({f"{SERVER}_today"}, [], None)


def test_the_users_task_file_says_where_each_table_is(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "lines.csv").write_text(SALES)
    (tmp_path / "tasks/all.csv").write_text("item,size\na,9\n")
    task = tmp_path / "tasks/task.yaml"
    task.write_text("{id: item, time: date, target: units, horizon: 5, tables: {sales: ../lines.csv, items: all.csv}}")
    spec, data = confined(stored("/srv/items.csv", folder="/srv"), task)
    panel = load_panel(spec, data)
    assert (spec.horizon, panel.target.tolist(), panel.static["size"].tolist()) == (1, [[3]], [9])
    with pytest.raises(GnbanError, match="does not say where the table 'raw' is"):
        confined(stored(sources={"raw": "/srv/a.csv"}), task)
