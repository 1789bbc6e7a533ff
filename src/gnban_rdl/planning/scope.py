"""Which series and steps each row of a what-if reaches."""

import re

import numpy as np
import pandas as pd

from gnban_rdl.data.future import horizon_steps
from gnban_rdl.data.grid import match
from gnban_rdl.data.panel import History
from gnban_rdl.data.parsing.rows import Rows, listed, lookup
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

RANGE = r"(?i)\s*\.\.+\s*|\s+(?:to|-)\s+|\s*[\N{EN DASH}\N{EM DASH}]\s*"
ENDS = (("from", "start"), ("to", "end"))  # what the columns of a range's two ends may be called
TWO_PARTS, WEEK = r"\w+\W+\w+", r"(?i)W\d"  # as in 2024-03 and 2024-W12
UNSET = -1


class Scope:
    """A row reaches the series that match its filled key cells, on the steps of its date or range.

    The columns that say so are taken out of `rows`.
    """

    def __init__(self, spec: TaskSpec, history: History, rows: Rows) -> None:
        self.spec, self.history, self.count = spec, history, len(rows)
        keys = {name: rows.columns.pop(name) for name in history.static if name in rows.columns}
        self.keys = {name: keys[name] for name in spec.id} if spec.id and set(spec.id) <= set(keys) else keys
        if any((column.codes < 0).any() for column in self.keys.values()):
            self.keys = keys
        first, last = self._ends(rows)
        self.dated = (first.codes >= 0) | (last.codes >= 0)
        starts, stops = self._steps(first, last)
        if (backwards := np.flatnonzero(stops <= starts)).size:
            raise GnbanError(f"The what-if runs from {first[backwards[0]]} to {last[backwards[0]]}, which is earlier.")
        self.starts, self.stops = np.clip([starts, stops], 0, history.horizon).astype(int)
        self.outside = int(np.count_nonzero(self.starts == self.stops))
        if self.outside == self.count:
            ends = map(history.step.written, history.dates[[history.observed, -1]])
            raise GnbanError("The what-if has no row in the horizon, {} to {}.".format(*ends))

    def spread(self, name: str, codes: np.ndarray) -> np.ndarray:
        """[series, horizon] the code of the row that decides each cell, or UNSET. The row that names the most wins."""
        filled = np.column_stack([self.dated, *(column.codes >= 0 for column in self.keys.values())])
        patterns = filled @ (1 << np.arange(filled.shape[1]))
        patterns = np.where((codes != UNSET) & (self.starts < self.stops), patterns, UNSET)
        decided, named = np.full((2, len(self.history), self.history.horizon), UNSET)
        for pattern in sorted(set(np.unique(patterns).tolist()) - {UNSET}, key=int.bit_count):
            rows = np.flatnonzero(patterns == pattern)
            given, clash = self._placed(rows, codes)
            reached = given != UNSET
            if clash or (reached & (named == pattern.bit_count()) & (given != decided)).any():
                raise GnbanError(
                    f"The what-if gives several values of {name!r} for one series and {self.history.step}."
                )
            decided[reached], named[reached] = given[reached], pattern.bit_count()
        return decided

    def _placed(self, rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, bool]:
        """Rows that fill the same key cells as [series, horizon], and whether two of them disagree."""
        keys = {name: column[rows] for name, column in self.keys.items() if column.codes[rows[0]] >= 0}
        of_series, of_rows = match(self.history.static, keys, len(rows))
        if (strangers := of_rows < 0).any():
            named = listed(f"{name} {column[strangers.argmax()]}" for name, column in keys.items())
            raise GnbanError(f"The what-if names {named}, which is no series of the data.")
        lengths = self.stops[rows] - self.starts[rows]
        steps = np.arange(lengths.sum()) + np.repeat(self.stops[rows] - lengths.cumsum(), lengths)
        cells, values = (of_rows.repeat(lengths), steps), codes[rows].repeat(lengths)
        grid = np.full((of_series.max() + 1, self.history.horizon), UNSET)
        grid[cells] = values
        return grid[of_series], bool((grid[cells] != values).any())

    def _ends(self, rows: Rows) -> list[pd.Categorical]:
        """Each row's first and last date as text, empty where it has none."""
        empty = pd.Categorical.from_codes(np.full(self.count, UNSET), [])
        taken = {column.name for column in self.history.columns} | {self.spec.time}
        titles = {name.strip().lower().removesuffix("date").rstrip(" _"): name for name in set(rows.columns) - taken}
        columns = [next((rows.pop(titles[word]) for word in words if word in titles), empty) for words in ENDS]
        dates = rows.columns.pop(self.spec.time, empty)
        parts = [text if len(text) == 2 else text[:1] * 2 for text in as_text(dates.categories).str.split(RANGE, n=1)]
        ends = []
        for side, column in enumerate(columns):
            of_date = lookup(dates, np.array([part[side] or None for part in parts], object), None)
            own = lookup(column, as_text(column.categories).to_numpy(object), None)
            ends.append(pd.Categorical(np.where(column.codes >= 0, own, of_date)))
        return ends

    def _steps(self, first: pd.Categorical, last: pd.Categorical) -> tuple[np.ndarray, np.ndarray]:
        """Counted from the first of the horizon. The ends are read together, since 13/04 says what 01/04 means."""
        dates = pd.Index([*first.categories, *last.categories])
        self._refuse_long_dates(dates)
        rows = Rows("the what-if", {self.spec.time: pd.Categorical(dates)})
        steps = np.array(horizon_steps(self.spec, self.history, rows) if len(dates) else [], float)
        of_first, of_last = np.split(steps, [len(first.categories)])
        return lookup(first, of_first, -np.inf), lookup(last, of_last, np.inf) + self._length(last)

    def _refuse_long_dates(self, dates: pd.Index) -> None:
        """A month or a week would be read as its first step alone."""
        step = self.history.step
        for date in dates:
            fits = step.months or (step.weeks and re.search(WEEK, date))
            if re.fullmatch(TWO_PARTS, date) and not fits:
                raise GnbanError(f"The what-if's {date} is no single {step.noun}: write it as a range, first..last.")

    def _length(self, dates: pd.Categorical) -> np.ndarray:
        """In steps: a date with no time of day stands for all its hours."""
        timed = lookup(dates, as_text(dates.categories).str.contains(":").to_numpy(bool), True)
        return np.where(timed, 1, self.history.step.within(1))
