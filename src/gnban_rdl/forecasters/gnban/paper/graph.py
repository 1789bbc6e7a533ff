"""The graph as dense tensors.

Sales nodes are stored by series and step, so the foreign key is a row number and a series' last neighbours are one
slice. Other columns stay at their own grain and are looked up for the sampled nodes only.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch_frame import stype

from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.forecasters.gnban.paper.schema import Feature, Schema

CHUNK = 1024  # series prepared at a time


class Window(NamedTuple):
    """A batch of seeds with their N neighbours, oldest first."""

    codes: Tensor  # [B, static categoricals] -1 where unknown
    numbers: Tensor  # [B, static numbers + text dimensions]
    sales: Tensor  # [B, N] NaN where there is no node
    target: Tensor  # [B, H] NaN where unknown
    numeric: Tensor  # [B, columns, N] z-scores, 0 where missing
    labels: Tensor  # [B, columns, N] rows of `members`
    members: Tensor  # [labels, vocabularies] each label's share in each word; row 0 is "missing"
    usual: Tensor  # [columns] the commonest of `labels`

    def node_numbers(self, sales: Feature) -> Tensor:
        """[B, 1 + columns, N] the z-scores of log1p sales and of the other columns."""
        logs = (self.sales.log1p() - sales.mean) / sales.std
        return torch.cat([logs.nan_to_num_()[:, None], self.numeric], 1)


class Lookup(NamedTuple):
    values: Tensor  # [rows, 1 + slots], where slot 0 is "missing"
    row: Tensor  # [series]
    slot: Tensor  # [N + steps]

    def read(self, series: Tensor, seed: Tensor, past: int) -> Tensor:
        slots = self.slot.unfold(0, past, 1).index_select(0, seed)  # [B, N]
        places = slots.add_(self.row[series, None] * self.values.shape[1])
        return self.values.flatten().index_select(0, places.flatten()).view_as(places)


def with_calendar(history: Panel) -> Panel:
    """The history with the weekday and the month as columns, and the hour where steps are shorter than a day."""
    rows, slots = np.zeros(len(history), np.int64), np.arange(len(history.dates))
    calendar = [
        Column(f"calendar {name}", "numerical", True, np.array([getattr(history.dates, name)], "f4"), rows, slots)
        for name in ("day_of_week", "month", "hour")
    ]
    return replace(history, columns=(*history.columns, *calendar))


class Graph:
    """Holds the given series of a history, in the given order, for windows of `past` neighbours."""

    def __init__(self, history: Panel, schema: Schema, past: int, series: np.ndarray) -> None:
        schema.require(history)
        self.schema, self.past, self.observed, self.dates = schema, past, history.observed, history.dates
        sales = np.full((len(series), past + self.observed + schema.horizon), np.nan, np.float32)
        for first in range(0, len(series), CHUNK):
            chunk = slice(first, first + CHUNK)
            sales[chunk, past : past + self.observed] = history.target[series[chunk]]
        self.sales = torch.from_numpy(sales)  # [series, N + steps]
        self.static = schema.static_frame(history.static.iloc[series])

        columns = {column.name: column for column in history.columns}
        self.numeric = [self._lookup(columns[feature.name], series, feature) for feature in schema.numeric]
        tables = [feature.members(columns[feature.name].labels) for feature in schema.labelled]
        firsts = np.cumsum([1, *map(len, tables)])
        self.labels = [
            self._lookup(columns[feature.name], series, feature, first)
            for feature, first in zip(schema.labelled, firsts, strict=False)
        ]
        self.members = torch.block_diag(torch.zeros(1, 0), *tables)
        self.usual = torch.tensor(
            [lookup.values.flatten().bincount().argmax() for lookup in self.labels], dtype=torch.int32
        )

    def __len__(self) -> int:
        return len(self.sales)

    @property
    def observed_sales(self) -> Tensor:
        return self.sales[:, self.past : self.past + self.observed]

    def window(self, series: Tensor, seed: Tensor) -> Window:
        """Each series' neighbours before its step `seed`, and its sales from there on."""
        past = self.past
        sales = self.sales.unfold(1, past + self.schema.horizon, 1)[series, seed]
        static = self.static[series].feat_dict

        def read(lookups: list[Lookup], dtype: torch.dtype) -> Tensor:
            columns = [lookup.read(series, seed, past) for lookup in lookups]
            return torch.stack(columns, 1) if columns else sales.new_empty(len(seed), 0, past, dtype=dtype)

        return Window(
            codes=static.get(stype.categorical, seed.new_empty(len(seed), 0)),
            numbers=static.get(stype.numerical, sales.new_empty(len(seed), 0)),
            sales=sales[:, :past],
            target=sales[:, past:],
            numeric=read(self.numeric, torch.float32),
            labels=read(self.labels, torch.int32),
            members=self.members,
            usual=self.usual,
        )

    def place(self, device: torch.device) -> None:
        """Move to a GPU if the graph fits in half of its free memory. Otherwise windows stream from the host."""
        size = self.sales.nbytes + sum(lookup.values.nbytes for lookup in self.numeric + self.labels)
        if device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 2:
            for name in ("sales", "static", "members", "usual"):
                setattr(self, name, getattr(self, name).to(device))
            for lookups in (self.numeric, self.labels):
                lookups[:] = [Lookup(*(tensor.to(device) for tensor in lookup)) for lookup in lookups]

    def _lookup(self, column: Column, series: np.ndarray, feature: Feature, first_label: int = 0) -> Lookup:
        rows, row = np.unique(column.row[series], return_inverse=True)
        numerical = feature.stype == stype.numerical
        table = np.zeros((len(rows), 1 + column.values.shape[1]), np.float32 if numerical else np.int32)
        for first in range(0, len(rows), CHUNK):
            values = column.values[rows[first : first + CHUNK]]
            coded = feature.z_scores(values) if numerical else values + first_label
            table[first : first + CHUNK, 1:] = np.nan_to_num(coded)
        slot = pad(torch.from_numpy(column.slot + 1), (self.past, 0))
        return Lookup(torch.from_numpy(table), torch.from_numpy(row), slot)
