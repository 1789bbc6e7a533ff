"""A task's split as batches of the graph, for models made of RelBench's layers."""

import numpy as np
import pandas as pd
import torch
from relbench.base import EntityTask
from relbench.modeling.graph import get_node_train_table_input

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.graph import Graph, with_calendar
from gnban_rdl.forecasters.gnban.paper.hetero import HeteroLoader
from gnban_rdl.forecasters.gnban.paper.loader import Seeds
from gnban_rdl.forecasters.gnban.paper.schema import Schema


def split_loader(task: EntityTask, split: str, neighbours: int, batch_size: int, shuffle: bool) -> HeteroLoader:
    """The graph ends at the split's last origin, so it holds nothing that its labels should not see."""
    panel, table = task.dataset.panel, task.get_table(split)
    if min(neighbours, batch_size, len(table)) < 1:
        raise GnbanError(f"A loader needs a neighbour, a batch size and a row; the {split} split has {len(table)}.")
    series = np.arange(len(panel))
    schema = Schema.learn(with_calendar(panel.history(task.timestamps("val")[0], task.horizon)), series)
    origins = pd.DatetimeIndex(table.df[task.time_col])
    graph = Graph(with_calendar(panel.history(origins.max(), task.horizon)), schema, neighbours, series)
    inputs = get_node_train_table_input(table, task)
    seeds = Seeds(inputs.nodes[1], torch.from_numpy(panel.dates.get_indexer(origins) + 1))
    return HeteroLoader(graph, seeds, batch_size, shuffle, None if inputs.target is None else inputs.target.float())
