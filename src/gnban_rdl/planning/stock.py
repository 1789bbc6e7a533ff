"""The stock table, and the numbers of an ordering policy for each series."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.future import read_future
from gnban_rdl.data.grid import match
from gnban_rdl.data.panel import History
from gnban_rdl.data.parsing.rows import Rows, listed, lookup
from gnban_rdl.data.parsing.values import as_numbers, require_numbers
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError, GnbanWarning
from gnban_rdl.planning.orders import Policy

COUNTS = ("on_hand", "on_order", "pack_size")
LOWEST_PERCENT = 50  # a service level from here on is in percent


class Stock:
    """The numbers that are known of each series: from its row of the stock table, or from a static column."""

    def __init__(self, spec: TaskSpec, history: History, table: Any = None) -> None:
        self.spec, self.history = spec, history
        self.rows = Rows("the stock table", {})
        if table is not None:
            self.rows = read_future(spec.model_copy(update={"ignore": []}), table)
            self.rows.table = "the stock table"
            self.row = self._row_of_each_series()
        self.columns = {_plain(name): name for name in self.rows.columns}

    def policy(self, lead_time: float | str, review: float | str, service: float | str) -> Policy:
        """Each argument is a number, or the name of a column."""
        chance = self._setting(service, "service level")
        chance = np.where(chance >= LOWEST_PERCENT, np.round(chance / 100, 9), chance)
        policy = Policy(self._setting(lead_time, "lead time"), self._setting(review, "review period"), chance)
        policy.check(self.history)
        return policy

    def counts(self) -> dict[str, np.ndarray]:
        """`on_hand`, `on_order` and `pack_size`. What is not given is NaN, but nothing is taken to be on order."""
        if _plain("on_hand") not in self.columns:
            raise GnbanError(f"The stock table needs a column on_hand: it has {listed(self.rows.columns)}.")
        unknown = np.full(len(self.history), np.nan)
        on_hand, on_order, pack_size = (
            self._numbers(name) if _plain(name) in self.columns else unknown for name in COUNTS
        )
        self._refuse(on_order < 0, "The stock table has a negative on_order")
        self._refuse(pack_size <= 0, "The stock table has a pack_size of zero or less")
        if (lacking := np.isnan(on_hand)).any():
            message = f"The stock table has no on_hand {self._whose(lacking)}, so the order is left empty."
            warnings.warn(message, GnbanWarning, stacklevel=2)
        return {"on_hand": on_hand, "on_order": np.nan_to_num(on_order), "pack_size": pack_size}

    def _row_of_each_series(self) -> np.ndarray:
        """-1 for none. Rows of other series are no fault: a stock list holds items that never sold."""
        ids = {name: self.rows.pop(name) for name in self.spec.id}
        of_series, of_rows = match(self.history.static, ids, len(next(iter({**ids, **self.rows.columns}.values()))))
        rows = np.flatnonzero(of_rows >= 0)
        if not len(rows):
            raise GnbanError(f"The stock table has no row for any series: are its {listed(ids)} spelt as in the sales?")
        repeated = np.bincount(of_rows[rows], minlength=len(of_series)) > 1
        self._refuse(repeated[of_series], "The stock table has two rows")
        row = np.full(len(of_series), -1)
        row[of_rows[rows]] = rows
        return row[of_series]

    def _setting(self, given: float | str, what: str) -> np.ndarray:
        name = str(given)
        if _plain(name) in self.columns or name in self.history.static:
            values = self._numbers(name)
            self._refuse(np.isnan(values), f"The column {name!r} gives no {what}")
            return values
        number = pd.to_numeric(name.removesuffix("%"), errors="coerce")
        if not np.isfinite(number):
            columns = listed([*self.rows.columns, *self.history.static])
            raise GnbanError(f"The {what} {name!r} is neither a number nor one of the columns {columns}.")
        return np.full(len(self.history), float(number))

    def _numbers(self, name: str) -> np.ndarray:
        if title := self.columns.get(_plain(name)):
            column, where, row = self.rows.columns[title], self.rows.where(title), self.row
        else:
            column, where = pd.Categorical(self.history.static[name]), f"Column {name!r}"
            row = np.arange(len(column))
        numbers = as_numbers(column.categories, self.spec, where, self.rows.may_group)
        return np.append(lookup(column, require_numbers(column.categories, numbers, where), np.nan), np.nan)[row]

    def _refuse(self, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            raise GnbanError(f"{problem} {self._whose(wrong)}.")

    def _whose(self, series: np.ndarray) -> str:
        first = listed(f"{name} {value}" for name, value in self.history.keys.iloc[series.argmax()].items())
        return f"for {first or 'the series'}" + (f" and {series.sum() - 1:,} more series" if series.sum() > 1 else "")


def _plain(name: str) -> str:
    """So that "On hand", OnHand and on_hand are one name."""
    return re.sub(r"[\s_-]", "", name.lower())
