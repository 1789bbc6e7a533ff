"""From a history to graphs, a chunk of series at a time.

Series meet only in two sets of sums, the neighbourhoods' and the groups'. Everything else reads one series alone.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.default.demand import from_first_sale, is_whole, without_typos
from gnban_rdl.forecasters.gnban.default.effects.baseline import Sales
from gnban_rdl.forecasters.gnban.default.effects.model import Cells, Effects, Logs
from gnban_rdl.forecasters.gnban.default.effects.neighbours import Neighbourhoods
from gnban_rdl.forecasters.gnban.default.effects.terms import NEIGHBOURS
from gnban_rdl.forecasters.gnban.default.graph import Graph, GroupNodes
from gnban_rdl.forecasters.gnban.default.groups import Groups, membership, numbered, sizes
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm
from gnban_rdl.forecasters.gnban.default.schema import Schema

CHUNK_CELLS = 400_000


def as_read(history: History) -> History:
    """As far back as the network looks."""
    return history.since(history.dates[max(0, history.observed - Rhythm.of(history.step).reach(history.step))])


@dataclass
class Prepared:
    """A history as the network reads it. Each stage is worked out when it is first needed."""

    whole: History
    schema: Schema
    effects: Effects

    @cached_property
    def history(self) -> History:
        return as_read(self.whole)

    @cached_property
    def chunks(self) -> list[slice]:
        size = max(1, CHUNK_CELLS // len(self.history.dates))
        return [slice(first, first + size) for first in range(0, len(self.history), size)]

    @cached_property
    def sales(self) -> np.ndarray:
        """[series, observed] with NaN where they say nothing about demand."""
        whole, first, closed = self.whole, self.whole.observed - self.history.observed, self.whole.closed
        sales = np.empty((len(whole), whole.observed - first), np.float32)
        for chunk in self.chunks:
            sales[chunk] = without_typos(from_first_sale(whole.target[chunk])[:, first:], whole.step)
            if closed is not None:
                sales[chunk][closed[chunk, first : whole.observed]] = np.nan
        return sales

    @cached_property
    def whole_units(self) -> np.ndarray:
        return np.concatenate([is_whole(self.sales[chunk]) for chunk in self.chunks])

    @cached_property
    def neighbourhood(self) -> np.ndarray:
        return membership(self.history.static, [self.schema.neighbourhood or []])[:, 0]

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        def of(chunk: slice) -> Neighbourhoods:
            departures = self._departures(self.history.select(chunk), only_shared=True)
            return Neighbourhoods.of(departures, self._weights(chunk), self.neighbourhood[chunk], count)

        count = int(self.neighbourhood.max()) + 1
        return reduce(add, map(of, self.chunks))

    def cells(self, series: slice | np.ndarray) -> Cells:
        history = self.history.select(series)
        departures = self._departures(history)
        shared = departures[:, [NEIGHBOURS in variable.forms for variable in self.schema.variables]]
        if shared.shape[1]:
            shared = self.neighbourhoods.others(shared, self._weights(series), self.neighbourhood[series])
        nodes = torch.from_numpy(self.schema.prior_nodes(history.static))
        sales = Sales.of(torch.from_numpy(self.sales[series]))
        return Cells(history, sales, self.effects.terms(history, departures, shared), nodes)

    @cached_property
    def logs(self) -> Logs:
        """The effects on every series."""
        history, parts = self.history, []
        total = torch.empty(len(history), len(history.dates))
        for chunk in self.chunks:
            found = self.effects.logs(self.cells(chunk))
            total[chunk] = found.total
            parts.append(found._replace(total=total))
        by_factor = {name: torch.cat([part.by_factor[name] for part in parts]) for name in parts[0].by_factor}
        evidence = {name: torch.cat([part.own_evidence[name] for part in parts]) for name in parts[0].own_evidence}
        return Logs(total, by_factor, evidence)

    @cached_property
    def nodes(self) -> np.ndarray:
        return numbered(membership(self.history.static, self.schema.groups))

    @cached_property
    def group_sums(self) -> Groups:
        observed, count = self.history.observed, int(self.nodes.max()) + 1
        groups = Groups.empty(count, observed)
        for chunk in self.chunks:
            groups.add(self.sales[chunk] * (-self.logs.total[chunk, :observed]).exp().numpy(), self.nodes[chunk])
        return groups

    @cached_property
    def groups(self) -> GroupNodes:
        return GroupNodes(self.group_sums, self.history.step, self.history.dates)

    def graph(self, series: slice | np.ndarray) -> Graph:
        logs, words = self.logs.total[series].numpy(), self.schema.attributes.words(self.history.select(series))
        return Graph(self.sales[series], logs, self.nodes[series], self.groups, self.history.dates, words)

    def _departures(self, history: History, only_shared: bool = False) -> Tensor:
        chosen = [variable for variable in self.schema.variables if NEIGHBOURS in variable.forms or not only_shared]
        found = [variable.departures(history) for variable in chosen]
        return torch.stack(found, 1) if found else torch.zeros(len(history), 0, len(history.dates))

    def _weights(self, series: slice | np.ndarray) -> Tensor:
        return torch.from_numpy(np.sqrt(sizes(self.sales[series])))[..., None]
