"""A panel as relational tables, with every column at its own grain. A long table is made a piece at a time."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from relbench.base import Table

from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, Panel
from gnban_rdl.data.sources.relbench_folder import KNOWN_AT
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.step import Step

PIECE = 100_000  # cells


@dataclass(frozen=True)
class LazyTable:
    """As RelBench's `Table`. The pieces are in time order, so that a cut in time keeps the row numbers."""

    pieces: Callable[[], Iterator[pd.DataFrame]]
    fkeys: dict[str, str]
    pkey: str | None = None
    time: str | None = None

    def whole(self) -> Table:
        return Table(pd.concat(self.pieces(), ignore_index=True), self.fkeys, self.pkey, self.time)


def cuts(length: int, width: int) -> Iterator[slice]:
    """Slices of `length` things, each of which takes `width` cells, that make one piece each. There is at least one."""
    size = max(1, PIECE // max(1, width))
    return (slice(first, first + size) for first in range(0, max(1, length), size))


class Tables(dict[str, LazyTable]):
    def __init__(self, spec: TaskSpec, panel: Panel) -> None:
        self.spec, self.panel = spec, panel
        self.dates = panel.dates.as_unit("ns")  # RelBench reads every time as nanoseconds
        self.series = pd.DataFrame({"series_id": np.arange(len(panel))})
        for name, values in (dict(panel.static.items()) | dict(panel.keys.items())).items():
            _add(self.series, str(name), values.to_numpy())
        self["series"] = _short(self.series)
        self["calendar"] = _short(pd.DataFrame({"step_id": np.arange(len(self.dates)), "date": self.dates}))
        self["sales"] = LazyTable(self._sales, {"series_id": "series", "step_id": "calendar"}, time="date")
        for column in panel.columns:
            self._add_column(column)

    def _sales(self) -> Iterator[pd.DataFrame]:
        for steps in cuts(self.panel.observed, len(self.panel)):
            target = self.panel.target[:, steps].T
            known = ~np.isnan(target)
            step, series = np.nonzero(known)
            step += steps.start
            frame = pd.DataFrame({"series_id": series, "step_id": step, "date": self.dates[step]})
            _add(frame, self.spec.target, target[known])
            yield frame

    def _add_column(self, column: Column) -> None:
        rows, group = np.unique(column.row, return_inverse=True)
        rows = column.row if len(rows) == len(group) else rows
        if not any(len(piece) for piece in self._column(column, rows, None)):
            return
        keys, key = {"step_id": "calendar"}, None
        if len(rows) > 1:
            key, parent = ("series_id", "series") if len(rows) == len(group) else self._link(group, column.name)
            keys[key] = parent
        self[self._table_name(column.name)] = LazyTable(partial(self._column, column, rows, key), keys, time=KNOWN_AT)

    def _column(self, column: Column, rows: np.ndarray, key: str | None) -> Iterator[pd.DataFrame]:
        covered = np.flatnonzero(column.slot >= 0)
        # A run of steps that read one slot, such as a price's week, is one row.
        first = covered[np.diff(column.slot, prepend=-1)[covered] != 0]
        last = covered[np.diff(column.slot, append=-1)[covered] != 0]
        known_at = self._one_horizon_earlier()[first] if column.known else self.dates[last]
        starts = _whole_periods(self.dates[first])
        for runs in cuts(len(first), len(rows)):
            values = column.values[np.ix_(rows, column.slot[first[runs]])].T
            known = ~np.isnan(values)
            run, owner = np.nonzero(known)
            run += runs.start
            frame = pd.DataFrame({"step_id": first[run], "date": starts[run], KNOWN_AT: known_at[run]})
            if key:
                frame.insert(0, key, owner)
            _add(frame, column.name, _decode(column, values[known]))
            yield frame

    def _one_horizon_earlier(self) -> pd.DatetimeIndex:
        return self.dates - self.spec.horizon * self.panel.step.calendar(self.dates[0], 1).freq

    def _link(self, group: np.ndarray, column: str) -> tuple[str, str]:
        """Add a table of the groups of series that share a column, such as the stores. Returns its key and its name."""
        links = self["series"].fkeys
        for key, parent in links.items():
            if np.array_equal(self.series[key], group):
                return key, parent
        codes = pd.factorize(group)[0]
        alike = (name for name, values in self.series.items() if np.array_equal(pd.factorize(values)[0], codes))
        parent = self._table_name(f"{next(alike, column)}_group")
        key = _add(self.series, f"{parent}_id", group)
        links[key] = parent
        self[parent] = _short(pd.DataFrame({key: np.arange(group.max() + 1)}))
        return key, parent

    def _table_name(self, name: str) -> str:
        """A free name that can also be a file's and a PyG node type's."""
        return _free(re.sub(r"[^a-z0-9]+", "_", name.lower())[:60].strip("_") or "column", self)


def _short(frame: pd.DataFrame) -> LazyTable:
    """A table in one piece, whose first column is its key."""
    return LazyTable(lambda: iter([frame]), {}, pkey=frame.columns[0])


def _whole_periods(starts: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The panel may begin in the middle of a column's week or month, which is still dated by its first day."""
    for step in Step if len(starts) > 2 else ():
        later = step.calendar(starts[1], len(starts) - 1)
        if later.as_unit("ns").equals(starts[1:]):
            return starts[1:].insert(0, starts[1] - later.freq)
    return starts


def _decode(column: Column, values: np.ndarray) -> np.ndarray:
    if column.kind == "numerical":
        return values
    several = column.kind == "multicategorical"
    labels = [list(filter(None, label.split(LABEL_SEPARATOR))) if several else label for label in column.labels]
    return pd.Series(labels, dtype=object).to_numpy()[values.astype(int)]


def _add(frame: pd.DataFrame, name: str, values: np.ndarray) -> str:
    """Add a column under a name that is still free. Text stays `object`, which torch-frame needs."""
    name = _free(name, frame.columns)
    frame[name] = pd.Series(values, dtype=values.dtype)
    return name


def _free(name: str, taken: Container[str]) -> str:
    return _free(f"{name}_2", taken) if name in taken else name
