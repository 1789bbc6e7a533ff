"""A series' neighbours: the other items of its store and category, whose prices and promotions it competes with."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

FEWEST = 8  # series in a typical neighbourhood, for a category to be used


def choose_neighbourhood(static: pd.DataFrame, ids: list[str], store: str | None) -> list[str] | None:
    """The columns that neighbours share. The item is the most varied id that is not the store."""
    distinct = static.select_dtypes(exclude="floating").nunique().sort_values(kind="stable")
    items = [name for name in distinct.index if name in ids and name != store]
    if not items or distinct[items[-1]] < 2:
        return None
    place = [name for name in ids if name != items[-1]]
    for name in distinct.index[::-1]:
        if name not in ids and static.groupby([*place, name], dropna=False).size().median() >= FEWEST:
            of_items = static.groupby(items[-1], dropna=False)[name].nunique().max() == 1
            if of_items:
                return [*place, name]
    return place


@dataclass(frozen=True)
class Neighbourhoods:
    """Sums over the members, weighted by their sales, so those of several chunks of series add up."""

    sums: Tensor  # [neighbourhoods, variables, dates]
    weights: Tensor  # [neighbourhoods, 1, 1]

    @classmethod
    def of(cls, departures: Tensor, weights: Tensor, numbers: np.ndarray, count: int) -> Self:
        """From departures [series, variables, dates] and weights [series, 1, 1]."""
        layers, index = (departures * weights, weights), torch.from_numpy(numbers)
        return cls(*(layer.new_zeros(count, *layer.shape[1:]).index_add_(0, index, layer) for layer in layers))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.sums + other.sums, self.weights + other.weights)

    def rows(self) -> np.ndarray:
        """[neighbourhoods, width] all that is summed."""
        return torch.cat([self.sums.flatten(1), self.weights.flatten(1)], 1).numpy()

    @classmethod
    def from_rows(cls, rows: np.ndarray, dates: int) -> Self:
        return cls(torch.from_numpy(rows[:, :-1]).unflatten(1, (-1, dates)), torch.from_numpy(rows[:, -1:, None]))

    def others(self, departures: Tensor, weights: Tensor, numbers: np.ndarray) -> Tensor:
        """[series, variables, dates] the mean departure of each series' neighbours, without its own."""
        whole = self.weights[numbers]
        alone = whole - weights <= 1e-4 * whole
        return (self.sums[numbers] - departures * weights) * torch.where(alone, 0, 1 / (whole - weights))
