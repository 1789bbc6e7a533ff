"""Group nodes: the mean sales of the series that share an item, a store or a department."""

import numpy as np
import pandas as pd
from scipy import sparse

from gnban_rdl.data.panel import Panel

DEPARTMENT_SIZE = 8  # series, on average, for a group's mean to be steadier than its members


def choose_groups(history: Panel) -> list[list[str]]:
    """The total, the two most varied ids, and the finest attribute that still makes sizeable groups; coarsest first."""
    distinct = history.static.select_dtypes(exclude="floating").nunique().sort_values(kind="stable")
    shared = distinct[(distinct > 1) & (distinct < len(history))]
    ids = [name for name in shared.index if name in history.keys]
    attributes = [name for name in shared.index if name not in ids and shared[name] * DEPARTMENT_SIZE <= len(history)]
    return [[], *([name] for name in shared.index if name in ids[-2:] + attributes[-1:])]


def membership(static: pd.DataFrame, groups: list[list[str]]) -> np.ndarray:
    """[series, kinds of group] each series' group nodes, numbered across all kinds."""
    nodes = np.zeros((len(static), len(groups)), np.int64)
    for kind, columns in enumerate(groups):
        first = nodes.max(initial=0) + 1 if kind else 0
        nodes[:, kind] = first + (static.groupby(columns, dropna=False).ngroup() if columns else 0)
    return nodes


class GroupMeans:
    """Adds up the series a chunk at a time."""

    def __init__(self, nodes: int, steps: int) -> None:
        self.sums = np.zeros((nodes, steps))
        self.counts = np.zeros((nodes, steps), np.float32)

    def add(self, nodes: np.ndarray, sales: np.ndarray) -> None:
        touched, position = np.unique(nodes, return_inverse=True)
        series = np.repeat(np.arange(len(nodes)), nodes.shape[1])
        edges = sparse.csr_array(
            (np.ones(nodes.size, np.float32), (position.ravel(), series)), (len(touched), len(nodes))
        )
        self.sums[touched] += edges @ np.fmax(sales, 0, dtype=np.float64)
        self.counts[touched] += edges @ (sales >= 0).astype(np.float32)

    def means(self) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return (self.sums / self.counts).astype(np.float32)
