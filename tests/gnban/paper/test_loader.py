import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from panels import column, make_panel, shop_panel
from torch_geometric.loader import NeighborLoader

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.graph import Graph
from gnban_rdl.forecasters.gnban.paper.loader import Seeds, WindowLoader
from gnban_rdl.forecasters.gnban.paper.schema import Schema


def graph_of(panel, past):
    everyone = np.arange(len(panel))
    schema = Schema.learn(panel, everyone)
    return Graph(panel, schema, past, everyone), schema


def window_at(graph, series, time):
    return graph.window(torch.tensor([series]), torch.tensor([time]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(starts=st.lists(st.integers(0, 30), min_size=1, max_size=4), past=st.integers(1, 40), batch=st.integers(1, 50))
def test_any_seed_gets_the_last_sales_strictly_before_it(starts, past, batch):
    sales = [(s, day, 100 * s + day + 1) for s, start in enumerate(starts) for day in range(start, 30)]
    target = np.full((len(starts), 30), np.nan)
    for series, day, units in sales:
        target[series, day] = units
    graph, _ = graph_of(make_panel(target), past)
    seeds = [(series, time) for series in range(len(starts)) for time in range(1, 31)]

    loader = WindowLoader(graph, Seeds(*torch.tensor(seeds).T), batch)
    sampled = torch.cat([window.sales for window in loader])

    assert isinstance(loader, NeighborLoader)
    for (series, time), nodes in zip(seeds, sampled, strict=True):
        expected = [units for s, day, units in sales if s == series and day < time][-past:]
        assert nodes[~nodes.isnan()].tolist() == expected


def test_weekly_price_is_read_on_each_of_its_days():
    price = column("price", [[1, 3, 5]], 1, every=7)
    graph, _ = graph_of(make_panel(np.ones((1, 14)), columns=[price]), past=9)
    # Mean 2 and deviation 1 come from the two observed weeks alone.
    assert window_at(graph, 0, 14).numeric[0, 0].tolist() == [-1] * 2 + [1] * 7


def test_event_first_seen_after_training_falls_in_the_unknown_slot():
    event = column("event", [0, 1, 0, 2, 1], 1, kind="multicategorical", labels=("", "fair", "eclipse"))
    panel = make_panel(np.ones((1, 4)), horizon=1, columns=[event])
    _, schema = graph_of(panel.history(panel.dates[2], 1), past=3)
    window = window_at(Graph(panel, schema, 3, np.arange(1)), 0, 4)
    assert schema.labelled[0].vocabulary == ["fair"]
    assert window.members[window.labels[0, 0]].tolist() == [[1], [0], [0]]


def test_graph_of_a_share_holds_only_its_series():
    panel = shop_panel()
    whole, schema = graph_of(panel, past=20)
    part = Graph(panel, schema, 20, np.array([4, 2]))
    assert len(part.sales) == 2
    for field in ("codes", "numbers", "sales", "target", "numeric", "labels"):
        torch.testing.assert_close(getattr(window_at(part, 0, 90), field), getattr(window_at(whole, 4, 90), field))


def test_column_named_in_log1p_is_read_on_that_scale():
    visits = column("visits", np.expm1([0, 0, 1, 3, 3, 5]), 1)
    panel = make_panel(np.ones((1, 6)), horizon=0, columns=[visits])
    graph = Graph(panel, Schema.learn(panel, np.arange(1), ["visits"]), 6, np.arange(1))
    np.testing.assert_allclose(window_at(graph, 0, 6).numeric[0, 0] * (10 / 3) ** 0.5, [-2, -2, -1, 1, 1, 3], atol=1e-5)
    with pytest.raises(GnbanError, match="'vists' is not a column"):
        Schema.learn(panel, np.arange(1), ["vists"])
