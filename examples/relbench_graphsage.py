"""Train RelBench's own HeteroGraphSAGE on one of our tasks. It needs no pyg-lib.

    python examples/relbench_graphsage.py [TASK] [--data DIR] [--epochs 3]

Without a task it trains on a small simulated retailer.
"""

from argparse import ArgumentParser

import numpy as np
import torch
from relbench.modeling.nn import HeteroEncoder, HeteroGraphSAGE, HeteroTemporalEncoder
from torch import Tensor, nn
from torch_geometric.data import HeteroData

import gnban_rdl
from gnban_rdl.forecasters.gnban.paper.hetero import HeteroLoader
from gnban_rdl.relbench_io.task import ForecastTask

WIDTH, NEIGHBOURS, BATCH, LEARNING_RATE = 32, 28, 32, 0.01


class Model(nn.Module):
    def __init__(self, loader: HeteroLoader, horizon: int) -> None:
        super().__init__()
        rows = {"channels": WIDTH, "num_layers": 1}
        self.columns = HeteroEncoder(WIDTH, loader.col_names, loader.col_stats, torch_frame_model_kwargs=rows)
        self.time = HeteroTemporalEncoder(["sales"], WIDTH)
        self.sage = HeteroGraphSAGE(loader.node_types, loader.edge_types, WIDTH, num_layers=1)
        self.head = nn.Linear(WIDTH, horizon)

    def forward(self, batch: HeteroData) -> Tensor:
        """[seeds, horizon] log1p sales."""
        nodes = self.columns(batch.tf_dict)
        nodes["sales"] = (
            nodes["sales"] + self.time(batch["series"].seed_time, batch.time_dict, batch.batch_dict)["sales"]
        )
        return self.head(self.sage(nodes, batch.edge_index_dict)["series"])


def train(task: ForecastTask, epochs: int) -> dict[str, float]:
    """Returns the scores on the test split."""
    torch.manual_seed(0)
    training = task.loader("train", NEIGHBOURS, BATCH, shuffle=True)
    model = Model(training, task.horizon)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    for _ in range(epochs):
        for batch in training:
            labels = batch["series"].y
            known = ~labels.isnan()
            optimiser.zero_grad()
            nn.functional.huber_loss(model(batch)[known], labels[known].log1p()).backward()
            optimiser.step()
    model.eval()
    with torch.no_grad():
        forecast = np.concatenate([model(batch).relu().expm1() for batch in task.loader("test", NEIGHBOURS)])
    return task.evaluate(forecast)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?")
    parser.add_argument("--data")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    if args.task:
        task = gnban_rdl.relbench_task(args.task, args.data)
    else:
        shop = gnban_rdl.simulate(stores=2, items=10, days=364)
        task = gnban_rdl.relbench_task(shop.spec, shop.tables)
    print(train(task, args.epochs))


if __name__ == "__main__":
    main()
