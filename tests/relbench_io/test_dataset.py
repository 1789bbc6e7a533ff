import pandas as pd
import pytest
from relbench.modeling.graph import make_pkey_fkey_graph
from torch_frame import stype

from gnban_rdl.relbench_io.dataset import ForecastDataset


@pytest.fixture
def db(spec, panel):
    return ForecastDataset(spec, panel).get_db()


def test_sales_and_series_stop_at_the_origin(db):
    assert db.table_dict["sales"].max_timestamp == pd.Timestamp("2024-02-01")
    assert len(db.table_dict["sales"]) == 32 + 32 + 22
    assert db.table_dict["series"].df["item"].tolist() == ["a", "b", "c"]


def test_known_columns_are_kept_over_the_horizon_and_no_further(db):
    assert db.table_dict["event"].df["event"].tolist() == [["fair"], ["fair", "match"]]
    assert db.table_dict["price"].df.query("series_id == 1")["price"].tolist() == [6, 7, 8, 9, 10]


def test_past_only_week_that_straddles_the_origin_is_hidden(db):
    assert db.table_dict["foot_fall"].df["../Foot fall"].tolist() == [0, 6, 1, 7, 2, 8, 3, 9]


def test_column_shared_by_a_store_hangs_on_a_table_of_stores(db):
    assert db.table_dict["foot_fall"].fkey_col_to_pkey_table["store_group_id"] == "store_group"
    assert db.table_dict["series"].df["store_group_id"].tolist() == [0, 0, 1]
    assert len(db.table_dict["store_group"]) == 2


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_stock_graph_has_the_right_times_and_event_names(db):
    types = {name: {} for name in db.table_dict} | {"event": {"event": stype.multicategorical}}
    graph, stats = make_pkey_fkey_graph(db, types)
    assert graph["sales"].time[0] == 1_704_067_200
    assert next(iter(stats["event"]["event"].values())) == (["fair", "match"], [2, 1])
