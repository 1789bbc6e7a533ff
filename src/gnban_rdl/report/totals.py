"""Sums over the static columns, small enough for the page however many series there are."""

from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.report.packing import pack_array, pack_labels
from gnban_rdl.report.split import Split
from gnban_rdl.report.views import Views
from gnban_rdl.scoring.hierarchy import sum_known, summing_matrix

MOST_CELLS = 4000  # in one cube
MOST_VALUES = 700_000  # in all cubes: under 4 MB of the page even if nothing compresses


def pack_cubes(views: Views, shares: Split | None) -> list[dict[str, Any]]:
    """A cube holds a sum for each combination of its columns' values; the page adds up the cells that it needs.

    The first cube takes columns from the coarsest on while they fit. Each one left out starts another.
    """
    values = _summands(views, shares)
    room = MOST_VALUES // sum(array.shape[1] for array in values.values())
    codes = {column: pd.factorize(labels)[0] for column, labels in views.labels.items()}
    sizes = {column: code.max() + 1 for column, code in codes.items()}
    # A column with a value for each series has nothing to sum.
    columns = [column for column in sorted(sizes, key=sizes.__getitem__) if 1 < sizes[column] < len(views)]
    cubes: list[dict[str, Any]] = []
    starts: list[list[str]] = [[], *([column] for column in columns)]
    for start in starts:
        if start and (sizes[start[0]] > min(room, MOST_CELLS) or any(start[0] in cube["columns"] for cube in cubes)):
            continue
        cell = np.zeros(len(views), dtype=np.int64)
        chosen: list[str] = []
        for column in dict.fromkeys(start + columns):
            finer = pd.factorize(cell * sizes[column] + codes[column])[0]
            if finer.max() < min(room, MOST_CELLS):
                cell, chosen = finer, [*chosen, column]
        room -= cell.max() + 1
        matrix = summing_matrix(cell)
        members = views.labels.iloc[np.unique(cell, return_index=True)[1]]
        cubes.append(
            {
                "count": matrix.shape[0],
                "columns": chosen,
                "labels": [pack_labels(members[column]) for column in chosen],
                "sums": {name: pack_array(sum_known(matrix, array)) for name, array in values.items()},
            }
        )
    return cubes


def _summands(views: Views, shares: Split | None) -> dict[str, np.ndarray]:
    """Each is [series, width]."""
    values = views.named("history", "forecast", "actual")
    totals = {"series": np.ones(len(views)), "recent": views.recent()}
    if "actual" in values:
        totals["bias"] = np.nansum(values["forecast"] - values["actual"], axis=1)
        totals["unknown"] = np.isnan(values["actual"]).sum(axis=1)
    values |= {name: total[:, None] for name, total in totals.items()}
    if shares:
        units = [shares.level, *(part.units for part in shares.parts)]
        values["units"] = np.stack([array.sum(axis=1) for array in units], axis=1)
    return values
