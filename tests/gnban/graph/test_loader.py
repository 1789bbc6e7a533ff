import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from panels import column, make_panel, shop_panel
from torch_geometric.loader import NeighborLoader

from gnban_rdl.forecasters.gnban.graph.graph import Graph
from gnban_rdl.forecasters.gnban.graph.loader import WindowLoader
from gnban_rdl.forecasters.gnban.graph.schema import Schema

CPU = torch.device("cpu")


def graph_of(panel, past, groups=(), demand_only=False):
    everyone = np.arange(len(panel))
    schema = Schema.learn(panel, everyone, paper=not demand_only)
    schema.groups = list(groups)
    return Graph(panel, schema, past, everyone, demand_only), schema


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

    loader = WindowLoader(graph, *torch.tensor(seeds).T, batch, CPU)
    sampled = torch.cat([window.sales[:, 0] for window in loader])

    assert isinstance(loader, NeighborLoader)
    for (series, time), nodes in zip(seeds, sampled, strict=True):
        expected = [units for s, day, units in sales if s == series and day < time][-past:]
        assert nodes[~nodes.isnan()].tolist() == expected


def test_past_only_column_is_blank_over_a_training_horizon_and_known_one_is_not():
    graph, schema = graph_of(shop_panel(), past=10)
    ahead = window_at(graph, 1, 50).numeric[0, :, 10:]
    blank = {feature.name: bool(values.isnan().all()) for feature, values in zip(schema.numeric, ahead, strict=True)}
    assert blank == {"price": False, "promo": False, "footfall": True}


def test_weekly_price_is_read_on_each_of_its_days():
    price = column("price", [[1, 3, 5]], 1, every=7)
    graph, _ = graph_of(make_panel(np.ones((1, 14)), columns=[price]), past=9)
    # Mean 2 and deviation 1 come from the two observed weeks alone.
    assert window_at(graph, 0, 14).numeric[0, 0].tolist() == [-1] * 2 + [1] * 7 + [3] * 7


def test_event_first_seen_after_the_origin_falls_in_the_unknown_slot():
    event = column("event", [0, 1, 0, 2, 1], 1, kind="multicategorical", labels=("", "fair", "eclipse"))
    graph, schema = graph_of(make_panel(np.ones((1, 3)), horizon=2, columns=[event]), past=1)
    window = window_at(graph, 0, 3)
    assert schema.labelled[0].vocabulary == ["fair"]
    assert window.members[window.labels[0, 0]].tolist() == [[0], [0], [1]]


def test_group_node_averages_only_the_members_that_have_launched():
    panel = make_panel([[0, 0, 4, 0], [2, 6, 8, 2], [1, 1, np.nan, 1]], static={"region": ["a", "a", "b"]})
    graph, _ = graph_of(panel, past=4, groups=[[], ["region"]], demand_only=True)
    expected = [[np.nan, np.nan, 4, 0], [1.5, 3.5, 6, 1], [2, 6, 6, 1]]
    np.testing.assert_array_equal(window_at(graph, 0, 4).sales[0], expected)


def test_graph_of_a_share_holds_only_its_series_and_the_groups_of_all():
    panel = shop_panel()
    whole, schema = graph_of(panel, past=20, groups=[[]])
    part = Graph(panel, schema, 20, np.array([4, 2]), demand_only=False)
    assert len(part.sales) == 3
    torch.testing.assert_close(window_at(part, 0, 90), window_at(whole, 4, 90), equal_nan=True)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(past=st.integers(1, 100), pause=st.integers(1, 100))
def test_graph_of_the_last_steps_gives_the_same_last_window(past, pause):
    panel = shop_panel()
    panel.target[1, -pause:] = 0  # zeros after a sale are demand, even if the graph starts among them
    whole, schema = graph_of(panel, past, groups=[[]], demand_only=True)
    recent = Graph(panel, schema, past, np.arange(len(panel)), demand_only=True, start=panel.observed - past)
    for series in (0, 1):
        expected = window_at(whole, series, whole.observed)
        torch.testing.assert_close(window_at(recent, series, past), expected, equal_nan=True)


def test_column_that_keeps_its_value_for_weeks_is_lasting_and_a_single_day_is_not():
    days = np.arange(107)
    columns = [column("price", 2 + days // 21 % 2, 2), column("holiday", days % 10 == 0, 2)]
    _, schema = graph_of(make_panel(np.ones((2, 100)), columns=columns), past=7, demand_only=True)
    assert {feature.name: feature.lasting for feature in schema.numeric} == {"price": True, "holiday": False}
