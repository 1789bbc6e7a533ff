"""The paper's model on the stock stack. stock_stack.py runs this in the interpreter that has pyg-lib."""

import json
import sys
import time
from collections.abc import Callable, Iterable
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import torch
from relbench.base import Database, Table
from relbench.modeling.graph import make_pkey_fkey_graph
from relbench.modeling.nn import HeteroGraphSAGE, HeteroTemporalEncoder
from torch import Tensor, nn
from torch_frame import stype
from torch_frame.nn import EmbeddingEncoder, LinearEncoder, MultiCategoricalEmbeddingEncoder, StypeWiseFeatureEncoder
from torch_geometric.data import HeteroData
from torch_geometric.loader import NeighborLoader
from torch_geometric.utils import to_dense_batch

WIDTH, NEIGHBOURS, BATCH, HORIZON, BASES, DAY = 64, 256, 128, 28, 22, 86_400
TO_SERIES, TO_SALES = ("sales", "f2p_series", "itemstore"), ("itemstore", "rev_f2p_series", "sales")
ENCODERS = {
    stype.categorical: EmbeddingEncoder,
    stype.numerical: LinearEncoder,
    stype.multicategorical: MultiCategoricalEmbeddingEncoder,
}
COLUMNS = {
    "itemstore": dict.fromkeys(["item_id", "dept_id", "cat_id", "store_id", "state_id"], stype.categorical),
    "sales": dict.fromkeys(["log_sales", "sell_price", "snap", "weekday", "month"], stype.numerical)
    | dict.fromkeys(["event_name", "event_type"], stype.multicategorical),
}


def windows_per_second(loader: Iterable, step: Callable[[Any], int], seconds: float) -> float:
    """Both sides' stopwatch. It covers the loader, after three batches of warm-up. A step returns its batch's size."""
    batches = chain.from_iterable(repeat(loader))
    for batch in islice(batches, 3):
        step(batch)
    windows, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        windows += step(next(batches))
    return windows / elapsed


def read_m5(folder: Path, start: str, origin: str) -> Database:
    """The paper's two tables, with a sales row for every series and day, sorted by both."""
    wide, calendar, prices = (
        duckdb.read_csv(next(folder.glob(f"{name}.csv*")), na_values=["", "NA"])
        for name in ("sales_train_evaluation", "calendar", "sell_prices")
    )
    series = wide.order("item_id, store_id").df()
    days = calendar.order("date").df()
    days = days[days["date"].between(start, origin)]
    units = series[[f"d_{day + 1}" for day in days.index]].to_numpy(np.float32)
    series = series[list(COLUMNS["itemstore"])].astype(object).assign(series=np.arange(len(series)))
    days = days.assign(date=days["date"].dt.as_unit("ns"), weekday=days["date"].dt.day_of_week)
    for name in ("event_name", "event_type"):
        days[name] = [list(pair.dropna()) for _, pair in days[[f"{name}_1", f"{name}_2"]].iterrows()]
    sales = days[["date", "wm_yr_wk", "weekday", "month", "event_name", "event_type"]]
    sales = series[["series"]].merge(sales, how="cross")
    sales["log_sales"] = np.log1p(units).ravel()
    sales["snap"] = days[list("snap_" + series["state_id"])].to_numpy().T.ravel()
    priced = prices.df().merge(series, on=["item_id", "store_id"])[["series", "wm_yr_wk", "sell_price"]]
    sales = sales.merge(priced, how="left")
    sales["sell_price"] = sales["sell_price"].fillna(sales["sell_price"].mean())
    return Database(
        {"itemstore": Table(series, {}, "series"), "sales": Table(sales, {"series": "itemstore"}, time_col="date")}
    )


class StockGnban(nn.Module):
    def __init__(self, graph: HeteroData, stats: dict[str, Any]) -> None:
        super().__init__()
        self.encoders = nn.ModuleDict()
        for node in graph.node_types:
            names = graph[node].tf.col_names_dict
            self.encoders[node] = StypeWiseFeatureEncoder(WIDTH, stats[node], names, {s: ENCODERS[s]() for s in names})
        self.time = HeteroTemporalEncoder(["sales"], WIDTH)
        self.sage = HeteroGraphSAGE(graph.node_types, graph.edge_types, WIDTH, num_layers=1)
        self.queries, self.readout = (nn.Parameter(torch.randn(BASES, WIDTH) * 0.1) for _ in range(2))
        self.bias = nn.Parameter(torch.zeros(BASES))
        self.condition = nn.Linear(WIDTH, BASES * WIDTH, bias=False)
        self.keys, self.values = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.norm = nn.LayerNorm(WIDTH)
        steps = torch.arange(1, HORIZON + 1)
        angle = 2 * torch.pi * steps / torch.tensor([7, 7 / 2, 7 / 3, 14, 28])[:, None]
        self.fixed = torch.cat([(steps / HORIZON) ** torch.arange(4)[:, None], angle.sin(), angle.cos()])  # [14, H]
        self.generic = nn.Parameter(torch.randn(BASES - len(self.fixed), HORIZON) * 0.1)

    def forward(self, batch: HeteroData) -> Tensor:
        x = {node: encoder(batch[node].tf)[0].sum(1) for node, encoder in self.encoders.items()}  # [nodes, d]
        x["sales"] = x["sales"] + self.time(batch["itemstore"].seed_time, batch.time_dict, batch.batch_dict)["sales"]
        edges = batch[TO_SERIES].edge_index
        x = self.sage(x, {TO_SERIES: edges, TO_SALES: edges.flip(0)})
        seeds = x["itemstore"]  # [B, d]
        context, present = to_dense_batch(x["sales"], batch["sales"].batch, batch_size=len(seeds))  # [B, N, d]
        queries = self.queries + self.condition(seeds).view(-1, BASES, WIDTH)  # [B, K, d]
        scores = queries @ self.keys(context).mT / WIDTH**0.5  # [B, K, N]
        weights = scores.masked_fill(~present[:, None], -torch.inf).softmax(-1).nan_to_num(0)
        coefficients = (self.norm(weights @ self.values(context)) * self.readout).sum(-1) + self.bias  # [B, K]
        return nn.functional.softplus(coefficients @ torch.cat([self.fixed, self.generic]))  # [B, H]


def main(job: dict[str, Any]) -> dict[str, Any]:
    torch.manual_seed(0)
    started = time.perf_counter()
    db = read_m5(Path(job["folder"]), job["start"], job["origin"])
    read = time.perf_counter()
    graph, stats = make_pkey_fkey_graph(db, COLUMNS)
    graph_seconds = time.perf_counter() - read
    first_day = pd.Timestamp(job["start"])
    entities = db.table_dict["itemstore"].df
    log_sales = torch.tensor(db.table_dict["sales"].df["log_sales"].to_numpy()).view(len(entities), -1)

    def loader(series: Tensor, day: Tensor, shuffle: bool = False) -> NeighborLoader:
        return NeighborLoader(
            graph,
            num_neighbors=[NEIGHBOURS],
            input_nodes=("itemstore", series),
            input_time=int(first_day.timestamp()) + day * DAY - 1,  # pyg-lib keeps time <= seed; the paper needs <
            time_attr="time",
            temporal_strategy="last",
            batch_size=BATCH,
            shuffle=shuffle,
        )

    observed = log_sales.shape[1]
    mondays = torch.arange(7 - first_day.weekday(), observed - 2 * HORIZON + 1, 7)
    targets = log_sales.unfold(1, HORIZON, 1)
    series, week = ((targets[:, mondays] > 0).sum(-1) * 2 >= HORIZON).nonzero().T
    training = loader(series, mondays[week], shuffle=True)
    next(iter(training))
    first_batch = time.perf_counter() - started

    model = StockGnban(graph, stats)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)

    def train(batch: HeteroData) -> int:
        seed = batch["itemstore"].input_id
        optimizer.zero_grad()
        nn.functional.huber_loss(model(batch), targets[series[seed], mondays[week[seed]]]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return len(seed)

    train_rate = windows_per_second(training, train, job["seconds"])
    model.eval()
    everything = loader(torch.arange(len(entities)), torch.full((len(entities),), observed))
    with torch.no_grad():
        predict_rate = windows_per_second(everything, lambda batch: len(model(batch).expm1()), job["seconds"])

    names = pd.MultiIndex.from_frame(entities[["item_id", "store_id"]])
    asked = names.get_indexer([(item, store) for item, store, _ in job["seeds"]])
    neighbours = []
    for batch in loader(torch.tensor(asked), torch.tensor([day for *_, day in job["seeds"]])):
        for seed in range(batch["itemstore"].batch_size):
            nodes = batch["sales"].n_id[batch["sales"].batch == seed].sort().values
            units = log_sales.flatten()[nodes].expm1().round().long()
            neighbours.append(torch.stack([nodes % observed, units], 1).tolist())
    return {
        "torch": torch.__version__,
        "threads": torch.get_num_threads(),
        "make_pkey_fkey_graph": graph_seconds,
        "first_batch": first_batch,
        "train": train_rate,
        "predict": predict_rate,
        "neighbours": neighbours,
    }


if __name__ == "__main__":
    print(json.dumps(main(json.load(sys.stdin))))
