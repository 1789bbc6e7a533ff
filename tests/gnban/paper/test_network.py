"""The fast path against the paper's equations, written out with torch-frame's encoders and PyG's SAGEConv."""

import numpy as np
import pytest
import torch
from panels import shop_panel
from relbench.modeling.nn import HeteroGraphSAGE, HeteroTemporalEncoder
from torch.nn.functional import huber_loss, softplus
from torch_frame import stype
from torch_frame.data import MultiNestedTensor
from torch_geometric.nn import PositionalEncoding

from gnban_rdl.forecasters.gnban.paper.forecaster import Paper
from gnban_rdl.forecasters.gnban.paper.hetero import TO_SALES, TO_SERIES, HeteroLoader
from gnban_rdl.forecasters.gnban.paper.loader import Seeds
from gnban_rdl.forecasters.protocol import Options

NEIGHBOURS = 32
SEEDS = [(1, 100), (2, 5), (0, 75), (0, 70), (5, 133)]  # series 0 starts on day 70


def literal_forecast(network, panel, series, seed):
    """One window, from the panel's raw values: a node per sale, an edge per foreign key."""
    schema, encoder, head = network.schema, network.encoder, getattr(network, "attention", None)
    raw = {column.name: column.dense()[series] for column in panel.columns}
    raw |= {"calendar day_of_week": panel.dates.day_of_week.to_numpy(), "calendar month": panel.dates.month.to_numpy()}
    days = [day for day in range(max(seed - NEIGHBOURS, 0), seed) if not np.isnan(panel.target[series, day])]

    shop, region, area = schema.static
    attributes = panel.static.iloc[series]
    codes = torch.tensor([[shop.vocabulary.index(attributes.shop), region.vocabulary.index(attributes.region)]])
    size = torch.tensor([[(attributes.area - area.mean) / area.std]], dtype=torch.float32)
    x_v = network.series.categories(codes).sum(1) + network.series.numbers(size).sum(1)

    x_u = torch.zeros(0, 64)
    if days:
        numbers = [(np.log1p(panel.target[series, days]) - schema.sales.mean) / schema.sales.std]
        numbers += [(raw[feature.name][days] - feature.mean) / feature.std for feature in schema.numeric]
        [event], labels = schema.labelled, panel.columns[-1].labels
        words = [[event.vocabulary.index(w) for w in labels[int(raw["event"][d])].split("|") if w] for d in days]
        bags = MultiNestedTensor.from_tensor_mat([[torch.tensor(bag or [-1])] for bag in words])
        x_u = encoder.numbers(torch.tensor(np.column_stack(numbers), dtype=torch.float32)).sum(1)
        x_u = x_u + encoder.labels(bags).sum(1) + encoder.lag(PositionalEncoding(64)(seed - torch.tensor(days)))

    edges = torch.stack([torch.arange(len(days)), torch.zeros(len(days), dtype=torch.long)])
    z = encoder.series_norm(encoder.to_series((x_u, x_v), edges).relu())[0]
    if head is None:
        return softplus(network.direct(z))
    context = encoder.sales_norm(encoder.to_sales((x_v, x_u), edges.flip(0)).relu())

    t = torch.arange(1, panel.horizon + 1)
    periods = (7, 7 / 2, 7 / 3, 14, 28)
    bases = [(t / panel.horizon) ** k for k in range(4)]
    bases += [wave(2 * torch.pi * t / period) for wave in (torch.sin, torch.cos) for period in periods]
    bases += list(network.generic_bases.T)
    keys, values = head.key(context), head.value(context)
    queries = head.queries + head.condition(z).reshape(-1, 64)
    total = 0
    for k, basis in enumerate(bases):
        query = queries[(k >= 4) + (k >= 14) if head.shared else k]
        retrieved = torch.softmax(query @ keys.T / 8, 0) @ values
        total = total + (head.weight[k] @ head.norm(retrieved) + head.bias[k]) * basis
    return softplus(total)


def untrained(model="gnban", **settings):
    """A network with random weights everywhere, and the graph of the whole panel."""
    panel, paper = (
        shop_panel(),
        Paper(Options(model, "paper", device="cpu", settings={"neighbours": NEIGHBOURS, **settings})),
    )
    paper.prepare(panel)
    with torch.no_grad():
        for name, weights in paper.network.named_parameters():
            weights[1 if ".emb" in name else 0 :].add_(torch.randn_like(weights[1 if ".emb" in name else 0 :]) * 0.1)
    return panel, paper.network, paper._graph(paper._as_read(panel), np.arange(len(panel)))


@pytest.mark.parametrize(
    ("model", "as_on_gpu"), [("gnban", False), ("gnban", True), ("gnban-3q", False), ("base-graph", False)]
)
def test_full_short_and_empty_histories_give_the_literal_outputs_and_gradients(model, as_on_gpu, monkeypatch):
    torch.manual_seed(0)
    (panel, network, graph), seeds = untrained(model), SEEDS
    window = graph.window(*torch.tensor(seeds).T)
    monkeypatch.setattr(torch.Tensor, "is_cpu", not as_on_gpu)

    literal = torch.stack([literal_forecast(network, panel, *seed) for seed in seeds])
    target = torch.tensor(np.log1p([panel.target[series, day : day + 7] for series, day in seeds]))
    torch.testing.assert_close(network.forecast(window).log_sales, literal, rtol=1e-4, atol=1e-4)

    weights = list(network.parameters())
    fast = torch.autograd.grad(network(window), weights)
    slow = torch.autograd.grad(huber_loss(literal, target), weights, allow_unused=True, materialize_grads=True)
    for (name, _), ours, theirs in zip(network.named_parameters(), fast, slow, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4, msg=name)


def test_with_the_norm_first_the_encoder_is_relbenchs_on_the_hetero_batch():
    _, network, graph = untrained(norm_first=True)
    encoder, seeds = network.encoder, Seeds(*torch.tensor(SEEDS).T)
    [batch] = loader = HeteroLoader(graph, seeds, len(SEEDS))
    time, sage = (
        HeteroTemporalEncoder(["sales"], 64),
        HeteroGraphSAGE(loader.node_types, loader.edge_types, 64, num_layers=1),
    )
    [convs], [norms] = sage.convs, sage.norms
    pairs = {
        time.lin_dict["sales"]: encoder.lag,
        norms["series"]: encoder.series_norm,
        norms["sales"]: encoder.sales_norm,
    }
    for theirs, ours in (
        pairs | {convs.convs[TO_SERIES]: encoder.to_series, convs.convs[TO_SALES]: encoder.to_sales}
    ).items():
        theirs.load_state_dict(ours.state_dict())

    series, sales = batch["series"].tf.feat_dict, batch["sales"].tf.feat_dict
    x_v = network.series.categories(series[stype.categorical]).sum(1) + network.series.numbers(
        series[stype.numerical]
    ).sum(1)
    x_u = encoder.numbers(sales[stype.numerical]).sum(1) + encoder.labels(sales[stype.multicategorical]).sum(1)
    x_u = x_u + time(batch["series"].seed_time, batch.time_dict, batch.batch_dict)["sales"]
    expected = sage({"series": x_v, "sales": x_u}, batch.edge_index_dict)

    window = graph.window(*seeds)
    summary, context = encoder(network.series(window), window)
    found = {"series": summary, "sales": context.values[context.present]}
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_paper_parts_add_up_before_the_softplus():
    panel = shop_panel()
    gnban = Paper(Options(recipe="paper", settings={"epochs": 2, "precision": "float32"}))
    gnban.fit(panel)
    prediction = gnban.predict(panel)
    assert list(prediction.parts) == ["trend", "seasonal", "generic"]
    np.testing.assert_allclose(prediction.mean, np.exp(sum(prediction.parts.values())), rtol=1e-4)  # expm1(softplus(x))
