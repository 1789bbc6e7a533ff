import numpy as np
import pandas as pd
import pytest
import yaml

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.sources.relbench_folder import folder_origin
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.export import export
from gnban_rdl.simulator.demo import simulate

DAYS = pd.date_range("2024-01-01", periods=3)
TABLES = {
    "lines": (
        {"line": range(5), "article": [0, 0, 0, 1, 1], "buyer": [0, 1, 0, 1, 1], "at": DAYS[[0, 0, 2, 1, 2]], "n": 2},
        {"pkey": "line", "time_col": "at", "fkeys": {"article": "articles", "buyer": "buyers"}},
    ),
    "articles": ({"id": [0, 1], "maker": [1, 0]}, {"pkey": "id", "fkeys": {"maker": "makers"}}),
    "makers": ({"id": [0, 1], "land": ["Peru", "Mali"]}, {"pkey": "id"}),
    "buyers": ({"id": [0, 1], "age": [30, 40]}, {"pkey": "id"}),
    "weather": ({"when": DAYS, "rain": [3, 0, 7]}, {"time_col": "when"}),
}


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "shop" / "db").mkdir(parents=True)
    for name, (columns, _) in TABLES.items():
        pd.DataFrame(columns).to_parquet(tmp_path / "shop" / "db" / f"{name}.parquet")
    manifest = {"tables": {name: keys for name, (_, keys) in TABLES.items()}}
    (tmp_path / "shop" / "manifest.yaml").write_text(yaml.safe_dump(manifest))
    return TaskSpec(folder=tmp_path, relbench="shop", sales="lines", id="article", time="at", target="n", horizon=1)


def test_tables_about_the_series_and_the_days_join_and_the_buyers_do_not(spec):
    panel = load_panel(spec)
    np.testing.assert_array_equal(panel.target, [[4, 0, 2], [np.nan, 2, 2]])
    assert panel.static.to_dict("list") == {"article": ["0", "1"], "maker": ["1", "0"], "land": ["Mali", "Peru"]}
    assert {column.name: column.dense()[0].tolist() for column in panel.columns} == {"rain": [3, 0, 7]}


@pytest.mark.parametrize(
    ("instant", "hour", "origin"),
    [
        ("2024-01-02", 0, DAYS[1]),
        ("2024-01-02", 12, DAYS[0]),
        ("2024-01-02 18:00", 12, DAYS[1]),
        ("2024-02-01", 0, None),
    ],
)
def test_the_folders_test_timestamp_gives_the_last_day_that_is_over(spec, instant, hour, origin):
    lines = pd.DataFrame(TABLES["lines"][0])
    lines.assign(at=lines["at"] + pd.Timedelta(hours=hour)).to_parquet(spec.folder / "shop" / "db" / "lines.parquet")
    with (spec.folder / "shop" / "manifest.yaml").open("a") as manifest:
        manifest.write(f"test_timestamp: {instant}\n")
    assert folder_origin(spec, spec.folder, load_panel(spec)) == origin


def test_missing_table_is_named(spec):
    (spec.folder / "shop" / "db" / "makers.parquet").unlink()
    with pytest.raises(GnbanError, match=r"makers\.parquet"):
        load_panel(spec)


def test_unknown_sales_table_gets_the_list_of_tables(spec):
    with pytest.raises(GnbanError, match=r"Set `sales`.*lines"):
        load_panel(spec.model_copy(update={"sales": "sales"}))


def test_export_that_starts_in_mid_week_reads_back_with_every_value_on_its_own_day(tmp_path):
    retailer = simulate(stores=2, items=3, days=120)
    panel = retailer.panel().since(retailer.dates[3])
    export(retailer.spec, panel, tmp_path / "out")
    roles = {"id": "series_id", "time": "date", "target": "units", "known": retailer.spec.known}
    again = load_panel(TaskSpec(folder=tmp_path, relbench="out", horizon=28, missing="unknown", **roles))
    np.testing.assert_array_equal(again.target, panel.target)
    np.testing.assert_equal({c.name: c.dense() for c in again.columns}, {c.name: c.dense() for c in panel.columns})
