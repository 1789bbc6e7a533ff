"""What a format-1 model knows of the columns, and a history as the windows that it reads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_frame import stype

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.format1.seasons import season_table
from gnban_rdl.forecasters.gnban.paper import schema as shared

CHUNK = 1024  # series at a time
LOWEST_LOG = 10  # deviations below the mean


class Feature(shared.Feature):
    known: bool
    logged: bool
    within: float  # the spread within a series, as a share of `std`
    closed: float | None  # the value of a known flag under which nothing sells

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        if self.logged:
            values = np.log(np.maximum(values, np.exp(self.mean - LOWEST_LOG * self.std)))
        return super().z_scores(values)


class Schema(shared.Schema):
    static: Sequence[Feature]
    numeric: Sequence[Feature]  # the known ones first
    labelled: Sequence[Feature]  # likewise
    cells: int  # series times steps in training
    unit: float  # a small sale
    groups: list[list[str]]  # the static columns that define each kind of group node


class Window(NamedTuple):
    """L steps of history, oldest first, then H of horizon."""

    codes: Tensor  # [B, static categoricals] -1 where unknown
    numbers: Tensor  # [B, static numbers + text dimensions]
    sales: Tensor  # [B, 1 + groups, L] the series, then its group nodes; NaN where there is no node
    numeric: Tensor  # [B, columns, L + H] z-scores, NaN where missing
    labels: Tensor  # [B, columns, L + H] rows of `members`
    members: Tensor  # [labels, vocabularies] each label's share in each word; row 0 is "missing"
    seasons: Tensor  # [B, 1 + H, features] from the origin on


def windows(history: History, schema: Schema, past: int) -> Iterator[Window]:
    """Every series' window at the origin, a chunk at a time."""
    schema.require(history)
    chunks = [slice(first, first + CHUNK) for first in range(0, len(history), CHUNK)]
    start, steps = max(0, history.observed - past), past + schema.horizon
    sales = torch.cat([_filled(_demand(history.select(chunk), schema, start), past) for chunk in chunks])
    groups = [_group_means(history, names, sales) for names in schema.groups]
    static = schema.static_frame(history.static)
    labels = {column.name: column.labels for column in history.columns}
    tables = [feature.members(labels[feature.name]) for feature in schema.labelled]
    firsts = np.cumsum([1, *map(len, tables)])
    seasons = torch.from_numpy(season_table(history.dates[history.observed - 1 :], history.step))

    for chunk in chunks:
        values = {column.name: column.dense(slice(start, None)) for column in history.select(chunk).columns}
        numeric = [feature.z_scores(values[feature.name]) for feature in schema.numeric]
        codes = [values[feature.name] + first for feature, first in zip(schema.labelled, firsts, strict=False)]
        size, attributes = len(sales[chunk]), static[chunk].feat_dict
        shape = (-1, size, len(history.dates) - start)
        yield Window(
            codes=attributes.get(stype.categorical, torch.empty(size, 0, dtype=torch.long)),
            numbers=attributes.get(stype.numerical, torch.empty(size, 0)),
            sales=torch.stack([sales[chunk], *(means[node[chunk]] for means, node in groups)], 1),
            numeric=_filled(np.reshape(numeric, shape), steps).transpose(0, 1),
            labels=_filled(np.reshape(codes, shape), steps).nan_to_num().long().transpose(0, 1),
            members=torch.block_diag(torch.zeros(1, 0), *tables),
            seasons=seasons.expand(size, -1, -1),
        )


def _filled(values: np.ndarray, steps: int) -> Tensor:
    """With NaN before the history's start."""
    padded = torch.full((*values.shape[:-1], steps), torch.nan)
    padded[..., steps - values.shape[-1] :] = torch.from_numpy(values)
    return padded


def _demand(history: History, schema: Schema, start: int) -> np.ndarray:
    """Sales from `start` on, with NaN where they say nothing about demand: before the first sale, and while closed."""
    unknown = np.arange(start, history.observed) < (history.target > 0).argmax(1)[:, None]
    closed = {feature.name: feature.closed for feature in schema.numeric if feature.closed is not None}
    for column in history.columns:
        if column.name in closed:
            unknown |= column.dense(slice(start, history.observed)) == closed[column.name]
    return np.where(unknown, np.float32("nan"), history.target[:, start:])


def _group_means(history: History, names: list[str], sales: Tensor) -> tuple[Tensor, Tensor]:
    """The mean sales [groups, L] of the series that agree in these columns, and each series' group."""
    node = torch.zeros(len(history), dtype=torch.long)
    if names:
        node = torch.tensor(history.static.groupby(names, dropna=False).ngroup().to_numpy())
    sums, counts = torch.zeros(2, int(node.max()) + 1, sales.shape[1], dtype=torch.float64)
    for nodes, chunk in zip(node.split(CHUNK), sales.split(CHUNK), strict=True):
        sums.index_add_(0, nodes, chunk.nan_to_num().double())
        counts.index_add_(0, nodes, (chunk >= 0).double())
    return (sums / counts).float(), node
