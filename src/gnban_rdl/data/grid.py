"""Rows placed on a [rows, slots] array, with one rule for the rows that share a cell."""

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import LABEL_SEPARATOR
from gnban_rdl.data.parsing.rows import lookup
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.spec import Rule
from gnban_rdl.errors import GnbanError

MAX_CELLS = 2_000_000_000


def check_size(shape: tuple[int, int], table: str) -> None:
    if shape[0] * shape[1] > MAX_CELLS:
        raise GnbanError(
            f"Table {table!r} spans {shape[0]:,} series by {shape[1]:,} steps, and the limit is {MAX_CELLS:,} cells: "
            "check `id`, or use a longer `step`."
        )


def joined(label: str) -> str:
    """A multicategorical label with its members in order, each once."""
    return LABEL_SEPARATOR.join(sorted({member.strip() for member in label.split(LABEL_SEPARATOR)} - {""}))


class Grid:
    def __init__(self, row: np.ndarray, slot: np.ndarray, shape: tuple[int, int], table: str) -> None:
        check_size(shape, table)
        self.row, self.slot, self.shape = row, slot, shape
        self.cell = row.astype(np.int32) * np.int32(shape[1])
        self.cell += slot
        filled = np.zeros(shape[0] * shape[1], bool)
        filled[self.cell] = True
        self.filled = filled.reshape(shape)
        self.surplus = len(row) - int(np.count_nonzero(filled))  # rows beyond the first of their cell
        self.shared = np.empty(0, np.int64)  # the rows that are not alone in their cell
        if self.surplus:
            count = np.zeros(filled.shape, np.int32)
            np.add.at(count, self.cell, np.int32(1))
            self.shared = np.flatnonzero(count[self.cell] > 1)

    def place(self, values: np.ndarray) -> np.ndarray:
        placed = np.full(self.shape, np.nan, np.float32)
        placed.reshape(-1)[self.cell] = values
        return placed

    def numbers(self, column: pd.Categorical, rule: Rule) -> np.ndarray:
        """The column as float32. Rows that share a cell are combined by `rule`, which skips empty values."""
        values = lookup(column, column.categories.to_numpy(np.float32), np.nan)
        if self.surplus:
            shared = pd.Series(lookup(column[self.shared], column.categories.to_numpy(float), np.nan))
            groups = shared.groupby(self.cell[self.shared], sort=False)
            # Rounding hides the last bits of a sum, which depend on the order of the rows.
            values[self.shared] = groups.transform(rule).where(groups.transform("count") > 0).round(9)
        return self.place(values)

    def united(self, column: pd.Categorical) -> tuple[pd.Categorical, np.ndarray]:
        """The column with the labels that share a cell joined into one, and the rows whose label that changed."""
        pairs = pd.DataFrame({"cell": self.cell[self.shared], "label": column[self.shared]}).dropna().drop_duplicates()
        pairs = pairs.astype({"label": object})
        several = pairs.cell.duplicated(keep=False)
        unions = pairs[several].groupby("cell").label.agg(lambda labels: joined(LABEL_SEPARATOR.join(labels)))
        labels = pd.concat([pairs[~several].set_index("cell").label, unions.astype(object)])
        column = column.add_categories(sorted(set(unions) - set(column.categories)))
        column[self.shared] = labels.reindex(self.cell[self.shared]).to_numpy()
        return column, self.shared[np.isin(self.cell[self.shared], unions.index)]

    def varies(self, column: pd.Categorical, seen: np.ndarray) -> bool:
        """Whether the `seen` rows give any of the grid's rows two values. Empty counts as a value."""
        row, codes = self.row[seen], column.codes[seen]
        last = np.empty(self.shape[0], codes.dtype)
        last[row] = codes
        return bool((last[row] != codes).any())

    def latest(self, column: pd.Categorical, seen: np.ndarray) -> pd.Categorical:
        """For each of the grid's rows, its last value that was seen; where it had not begun, its first."""
        slot, kinds = self.slot.astype(np.int64) + 1, len(column.categories) + 1
        rank = np.where(seen, slot * (column.codes >= 0), -slot) * kinds + column.codes + 1
        best = np.full(self.shape[0], -(self.shape[1] + 1) * kinds)
        np.maximum.at(best, self.row, rank)
        return pd.Categorical.from_codes(best % kinds - 1, column.categories)


def match(series: pd.DataFrame, keys: dict[str, pd.Categorical], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the series' distinct keys. Returns each series' number and each row's, which is -1 where none fits."""
    of_series, of_rows = np.zeros(len(series), np.int64), np.zeros(rows, np.int64)
    for name, column in keys.items():
        codes, distinct = pd.factorize(as_text(series[name]), use_na_sentinel=False)
        found = lookup(column, pd.Index(distinct).get_indexer(pd.Index(as_text(column.categories))), -1)
        of_series, pairs = pd.factorize(of_series * len(distinct) + codes)
        of_rows = pd.Index(pairs).get_indexer(pd.Index(np.where(found < 0, -1, of_rows * len(distinct) + found)))
    return of_series, of_rows
