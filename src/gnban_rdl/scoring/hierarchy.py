"""Series summed to the levels of a hierarchy, and the official M5 score of each level."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.scoring import errors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WEIGHT_DAYS = 28
BLOCK = 64  # steps summed at a time, so that the groups' histories are never held whole


def group_numbers(static: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Each series' group, counted from 0 in sorted order. No columns is the total."""
    if unknown := [name for name in columns if name not in static]:
        raise GnbanError(f"Cannot group by {unknown[0]!r}: the static columns are {', '.join(static.columns)}.")
    if not columns:
        return np.zeros(len(static), np.int64)
    return static.groupby(list(columns), dropna=False, observed=True).ngroup().to_numpy()


def summing_matrix(groups: np.ndarray) -> "csr_array":
    """[groups, series], so that `matrix @ values` sums the series of each group."""
    from scipy.sparse import csr_array  # slow to import, and a plain forecast sums nothing

    return csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def sum_known(matrix: "csr_array", values: np.ndarray) -> np.ndarray:
    """The sum of each group's known values; NaN where none is known."""
    unknown = np.isnan(values)
    if not unknown.any():
        return matrix @ values
    return np.where(matrix @ ~unknown > 0, matrix @ np.where(unknown, 0, values), np.nan)


class Hierarchy:
    def __init__(self, history: Panel, levels: Sequence[Sequence[str]], price: str | None) -> None:
        from scipy.sparse import vstack

        self.groups = [group_numbers(history.static, level) for level in levels]
        matrices = list(map(summing_matrix, self.groups))
        bounds = np.cumsum([0, *(matrix.shape[0] for matrix in matrices)])
        self.levels = [
            (" x ".join(level) or "total", slice(*rows)) for level, rows in zip(levels, pairwise(bounds), strict=True)
        ]
        self.matrix = vstack(matrices, format="csr")  # [groups of all levels, series]
        self.weight = self.matrix @ _recent_revenue(history, price)
        self.scale, self.absolute_scale = self._scales(history.recorded)

    def scores(self, actual: np.ndarray, forecast: np.ndarray) -> list[dict[str, object]]:
        forecast = sum_known(self.matrix, np.where(np.isnan(actual), np.nan, forecast))
        actual = sum_known(self.matrix, actual)
        rmsse = np.sqrt(errors.ratio(errors.mean((forecast - actual) ** 2, 1), self.scale))
        return [
            {
                "level": name,
                "groups": rows.stop - rows.start,
                "wrmsse": errors.weighted_mean(rmsse[rows], self.weight[rows]),
                "ntae": errors.ntae(actual[rows], forecast[rows]),
                "undefined": np.isnan(rmsse[rows]).sum(),
            }
            for name, rows in self.levels
        ]

    def _scales(self, target: np.ndarray) -> np.ndarray:
        """[2, groups]: the mean squared and the mean absolute change from its first sale on."""
        squares, sizes, count = np.zeros((3, self.matrix.shape[0]))
        selling = np.zeros(self.matrix.shape[0], bool)
        for first in range(0, target.shape[1] - 1, BLOCK):
            sums = sum_known(self.matrix, np.ascontiguousarray(target[:, first : first + BLOCK + 1]))
            change = np.diff(sums, axis=1)  # [groups, BLOCK]
            counted = ~np.isnan(change)
            waiting = np.flatnonzero(~selling)
            started = np.logical_or.accumulate(sums[waiting, :-1] > 0, axis=1)
            counted[waiting] &= started
            selling[waiting] = started[:, -1]
            change[~counted] = 0
            squares += np.einsum("gt,gt->g", change, change)
            sizes += np.abs(change, out=change).sum(1)
            count += np.count_nonzero(counted, axis=1)
        return errors.ratio(np.stack([squares, sizes]), count)


def _recent_revenue(history: Panel, price: str | None) -> np.ndarray:
    """Each series' sales in the last four weeks: in money where the task names a price, else in units."""
    recent = slice(max(0, history.observed - history.step.within(WEIGHT_DAYS)), history.observed)
    prices = {column.name: column for column in history.columns}
    sales = history.target[:, recent]
    if price in prices:
        sales = sales * prices[price].dense(recent)
    elif price is not None:
        sales = sales * history.static[[price]].to_numpy(np.float32)
    return errors.total(sales, 1)
