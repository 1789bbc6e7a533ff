"""The graph as dense tensors.

Sales nodes are stored by series and step, so the foreign key is a row number and a series' last neighbours are one
slice. Other columns stay at their own grain and are looked up for the sampled nodes only.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch_frame import stype

from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.graph.groups import GroupMeans, membership
from gnban_rdl.forecasters.gnban.graph.schema import Feature, Schema
from gnban_rdl.forecasters.gnban.graph.seasons import season_table

CHUNK = 1024  # series prepared at a time


class Window(NamedTuple):
    """A batch of seeds with their neighbourhoods. L steps of history, oldest first, then H of horizon."""

    codes: Tensor  # [B, static categoricals] -1 where unknown
    numbers: Tensor  # [B, static numbers + text dimensions]
    sales: Tensor  # [B, 1 + groups, L] the series, then its group nodes; NaN where there is no node
    target: Tensor  # [B, H] NaN where unknown
    numeric: Tensor  # [B, columns, L + H] z-scores, NaN where missing
    labels: Tensor  # [B, columns, L + H] rows of `members`
    members: Tensor  # [labels, vocabularies] each label's share in each word; row 0 is "none"
    seasons: Tensor  # [B, 1 + H, features] from the origin on


class Lookup(NamedTuple):
    values: Tensor  # [rows, 1 + slots], where slot 0 is "missing"
    row: Tensor  # [series]
    slot: Tensor  # [L + steps]
    known: bool

    def read(self, series: Tensor, seed: Tensor, past: int, horizon: int) -> Tensor:
        slots = self.slot.unfold(0, past + horizon, 1)[seed]  # [B, L + H]
        if not self.known:
            slots[:, past:].zero_()
        return self.values.take(slots.add_(self.row[series, None] * self.values.shape[1]))


class Graph:
    """Holds the series `share` of a history from step `start` on; its group nodes are made from all the series."""

    def __init__(
        self, whole: Panel, schema: Schema, past: int, share: np.ndarray, demand_only: bool, start: int = 0
    ) -> None:
        _require_columns(whole, schema)
        history = whole.since(whole.dates[start])
        self.past, self.horizon, self.observed = past, schema.horizon, history.observed
        self.dates = history.dates
        columns = {column.name: column for column in history.columns}

        nodes = membership(history.static, schema.groups)
        means = GroupMeans(nodes.max(initial=-1) + 1, self.observed)
        place = np.full(len(history), -1)
        place[share] = np.arange(len(share))
        sales = np.full((len(share) + len(means.sums), past + len(self.dates)), np.nan, np.float32)
        for first in range(0, len(history), CHUNK):
            chunk = slice(first, first + CHUNK)
            values = _demand(whole.select(chunk), schema, start) if demand_only else history.target[chunk]
            means.add(nodes[chunk], values)
            held = place[chunk] >= 0
            sales[place[chunk][held], past : past + self.observed] = values[held]
        sales[len(share) :, past : past + self.observed] = means.means()
        self.sales = torch.from_numpy(sales)  # [series + group nodes, L + steps]
        self.rows = torch.from_numpy(np.column_stack([place[share], len(share) + nodes[share]]))

        self.codes, self.numbers = _static_tensors(history.static.iloc[share], schema.static)
        self.numeric = [self._lookup(columns[f.name], share, f) for f in schema.numeric]
        tables = [_members(columns[feature.name], feature) for feature in schema.labelled]
        firsts = np.cumsum([1, *map(len, tables)])
        self.labels = [
            self._lookup(columns[f.name], share, f, n) for f, n in zip(schema.labelled, firsts, strict=False)
        ]
        self.members = torch.block_diag(torch.zeros(1, 0), *tables)
        self.seasons = torch.from_numpy(season_table(self.dates, history.step))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def observed_sales(self) -> Tensor:
        return self.sales[: len(self), self.past : self.past + self.observed]

    def window(self, series: Tensor, seed: Tensor) -> Window:
        """The neighbours before step `seed` of each series, and what is known from there on."""
        past, horizon = self.past, self.horizon
        sales = self.sales.unfold(1, past + horizon, 1)[self.rows[series], seed[:, None]]

        def read(lookups: list[Lookup], dtype: torch.dtype) -> Tensor:
            columns = [lookup.read(series, seed, past, horizon) for lookup in lookups]
            return torch.stack(columns, 1) if columns else sales.new_empty(len(seed), 0, past + horizon, dtype=dtype)

        return Window(
            codes=self.codes[series],
            numbers=self.numbers[series],
            sales=sales[..., :past],
            target=sales[:, 0, past:],
            numeric=read(self.numeric, torch.float32),
            labels=read(self.labels, torch.int32),
            members=self.members,
            seasons=self.seasons.unfold(0, 1 + horizon, 1).mT[seed - 1],
        )

    def place(self, device: torch.device) -> None:
        """Move to a GPU if the graph fits in half of its free memory. Otherwise windows stream from the host."""
        size = self.sales.nbytes + sum(lookup.values.nbytes for lookup in self.numeric + self.labels)
        if device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 2:
            for name in ("sales", "rows", "codes", "numbers", "members", "seasons"):
                setattr(self, name, getattr(self, name).to(device))
            for lookups in (self.numeric, self.labels):
                lookups[:] = [Lookup(v.to(device), r.to(device), s.to(device), known) for v, r, s, known in lookups]

    def _lookup(self, column: Column, share: np.ndarray, feature: Feature, first_label: int = 0) -> Lookup:
        rows, row = np.unique(column.row[share], return_inverse=True)
        numerical = feature.stype == stype.numerical
        shape = (len(rows), 1 + column.values.shape[1])
        table = np.full(shape, np.nan, np.float32) if numerical else np.zeros(shape, np.int32)
        for first in range(0, len(rows), CHUNK):
            values = column.values[rows[first : first + CHUNK]]
            coded = feature.z_scores(values) if numerical else np.nan_to_num(values + first_label)
            table[first : first + CHUNK, 1:] = coded
        slot = pad(torch.from_numpy(column.slot + 1), (self.past, 0))
        return Lookup(torch.from_numpy(table), torch.from_numpy(row), slot, feature.known)


def _require_columns(history: Panel, schema: Schema) -> None:
    if history.step != schema.step:
        raise GnbanError(f"The model forecasts by {schema.step}, but this data is by {history.step}.")
    kinds = {column.name: column.kind for column in history.columns}
    absent = [feature.name for feature in schema.static if feature.name not in history.static]
    absent += [f.name for f in schema.numeric + schema.labelled if kinds.get(f.name) != f.stype.value]
    if absent:
        raise GnbanError(
            f"The model was trained with {', '.join(absent)}, which this data lacks or has as another type."
        )


def _demand(history: Panel, schema: Schema, start: int) -> np.ndarray:
    """Sales from `start` on, with NaN where they say nothing about demand: before the first sale, and while closed."""
    sold = history.target > 0
    unknown = np.arange(start, history.observed) < sold.argmax(1)[:, None]
    closed = {feature.name: feature.closed for feature in schema.numeric if feature.closed is not None}
    for column in history.columns:
        if column.name in closed:
            unknown |= column.dense(slice(start, history.observed)) == closed[column.name]
    return np.where(unknown, np.float32("nan"), history.target[:, start:])


def _members(column: Column, feature: Feature) -> Tensor:
    """[labels, vocabulary] the weights with which torch-frame's bag averages a label's words."""
    words = {word: position for position, word in enumerate(feature.vocabulary)}
    table = np.zeros((len(column.labels), len(words)), np.float32)
    for code, label in enumerate(column.labels):
        known = list({words[word] for word in feature.members(label) if word in words})
        table[code, known] = 1 / max(len(known), 1)
    return torch.from_numpy(table)


def _static_tensors(static: pd.DataFrame, features: list[Feature]) -> tuple[Tensor, Tensor]:
    codes, numbers, texts = [np.empty((len(static), 0), np.int64)], [np.empty((len(static), 0), np.float32)], []
    for feature in features:
        values = static[feature.name]
        if feature.stype == stype.categorical:
            codes.append(pd.Index(feature.vocabulary).get_indexer(values.astype(str).where(values.notna())))
        elif feature.embedder:
            from gnban_rdl.forecasters.gnban.text import embed

            texts.append(embed(values.fillna("").tolist(), feature.embedder).astype(np.float32))
        else:
            numbers.append(np.nan_to_num(feature.z_scores(values.to_numpy(np.float64))))
    return torch.from_numpy(np.column_stack(codes)), torch.from_numpy(np.column_stack(numbers + texts))
