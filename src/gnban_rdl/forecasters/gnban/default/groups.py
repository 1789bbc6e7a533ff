"""Group nodes: how the series that share a store, a department or an item sold together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

DEPARTMENT_SIZE = 8  # series, on average, for a group's mean to be steadier than its members
KINDS = ("total", "store", "department", "item")  # by what they usually are; any may be absent


def choose_groups(static: pd.DataFrame, ids: list[str]) -> list[list[str] | None]:
    """The columns behind KINDS: none, the two most varied ids, and the finest attribute with sizeable groups."""
    distinct = static.select_dtypes(exclude="floating").nunique().sort_values(kind="stable")
    shared = distinct[(distinct > 1) & (distinct < len(static))]
    keys = [[name] for name in shared.index if name in ids]
    sizeable = [[name] for name in shared.index if name not in ids and shared[name] * DEPARTMENT_SIZE <= len(static)]
    store, item = [None, None, *keys][-2:]
    return [[] if len(static) > 1 else None, store, sizeable[-1] if sizeable else None, item]


def membership(static: pd.DataFrame, groups: list[list[str] | None]) -> np.ndarray:
    """[series, KINDS] each series' group within each kind, or -1."""
    numbers = np.zeros((len(static), len(groups)), np.int64)
    for kind, columns in enumerate(groups):
        if columns != []:
            numbers[:, kind] = -1 if columns is None else static.groupby(columns, dropna=False).ngroup()
    return numbers


def numbered(members: np.ndarray) -> np.ndarray:
    """The groups numbered across all kinds, from 1. Node 0 is empty, and stands for an absent one."""
    firsts = np.cumsum([1, *(members.max(0)[:-1] + 1)])
    return np.where(members >= 0, members + firsts, 0)


def sizes(units: np.ndarray) -> np.ndarray:
    """[series, 1] mean sales."""
    return np.fmax(units, 0).sum(1, keepdims=True) / (units >= 0).sum(1, keepdims=True, dtype=np.float32).clip(1)


@dataclass(frozen=True)
class Groups:
    """Sums over the members, so the groups of several chunks of series add up.

    A member counts against its own size, so that one that comes or goes does not move the group.
    """

    sums: Tensor  # [nodes, 4, steps] the index's numerator and denominator; the members' units and number

    @classmethod
    def empty(cls, nodes: int, steps: int) -> Self:
        return cls(torch.zeros(nodes, 4, steps))

    def add(self, units: np.ndarray, nodes: np.ndarray) -> Self:
        """Add some series' units [series, steps] to their `nodes` [series, KINDS]."""
        root, seen, values = np.sqrt(sizes(units)), (units >= 0).astype(np.float32), np.fmax(units, 0)
        layers = torch.from_numpy(np.stack([values / np.where(root > 0, root, 1), seen * root, values, seen], 1))
        for kind in torch.from_numpy(nodes).T:
            if kind.any():
                self.sums.index_add_(0, kind, layers)
        self.sums[0] = 0
        return self

    def rows(self) -> np.ndarray:
        """[nodes, width] all that is summed."""
        return self.sums.flatten(1).numpy()

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> Self:
        return cls(torch.from_numpy(rows).unflatten(1, (4, -1)))

    def index(self) -> np.ndarray:
        """[nodes, steps] around 1; NaN where no member is known."""
        return (self.sums[:, 0] / self.sums[:, 1]).numpy()
