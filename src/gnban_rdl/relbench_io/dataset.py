"""A panel as a RelBench database, with every column in a table at its own grain."""

import re
from collections.abc import Container

import numpy as np
import pandas as pd
from relbench.base import Database, Dataset, Table

from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, Panel, calendar
from gnban_rdl.data.sources.relbench_folder import KNOWN_AT
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.scoring.selection import origins, started_series, top_series


class ForecastDataset(Dataset):
    """The tables `series`, `calendar` and `sales`, and one for each other column that varies in time.

    RelBench hides a row until its time. So those tables are timed by `known_at`, the step from which a forecast may
    use the row, and `get_db()` and temporal samplers keep exactly the horizon's known values.
    """

    def __init__(self, spec: TaskSpec, panel: Panel) -> None:
        self.spec = spec
        self.val_timestamp, self.test_timestamp = origins(spec, panel, 2)
        self.panel = started_series(top_series(spec, panel, self.test_timestamp), self.test_timestamp)
        self.dates = panel.dates.as_unit("ns")  # RelBench reads every time as nanoseconds

    def __repr__(self) -> str:
        return f"ForecastDataset({self.spec.name!r})"

    def make_db(self) -> Database:
        panel = self.panel
        step, series = np.nonzero(~np.isnan(panel.target.T))  # in time order, so that a cut keeps the row numbers
        sales = pd.DataFrame({"series_id": series, "step_id": step, "date": self.dates[step]})
        _add(sales, self.spec.target, panel.target[series, step])
        entities = pd.DataFrame({"series_id": np.arange(len(panel))})
        for name, values in (dict(panel.static.items()) | dict(panel.keys.items())).items():
            _add(entities, str(name), values.to_numpy())
        steps = pd.DataFrame({"step_id": np.arange(len(self.dates)), "date": self.dates})
        tables = {
            "series": Table(entities, {}, pkey_col="series_id"),
            "calendar": Table(steps, {}, pkey_col="step_id"),
            "sales": Table(sales, {"series_id": "series", "step_id": "calendar"}, time_col="date"),
        }
        for column in panel.columns:
            table = self._column_table(column, tables)
            if len(table):
                tables[_table_name(column.name, tables)] = table
        return Database(tables)

    def _column_table(self, column: Column, tables: dict[str, Table]) -> Table:
        rows, group = np.unique(column.row, return_inverse=True)
        covered = np.flatnonzero(column.slot >= 0)
        # A run of steps that read one slot, such as a price's week, is one row.
        first = covered[np.diff(column.slot, prepend=-1)[covered] != 0]
        last = covered[np.diff(column.slot, append=-1)[covered] != 0]
        values = column.values[np.ix_(column.row if len(rows) == len(group) else rows, column.slot[first])]
        run, owner = np.nonzero(~np.isnan(values.T))
        known_at = self._one_horizon_earlier()[first] if column.known else self.dates[last]
        starts = _whole_periods(self.dates[first])
        frame = pd.DataFrame({"step_id": first[run], "date": starts[run], KNOWN_AT: known_at[run]})
        keys = {"step_id": "calendar"}
        if len(rows) > 1 and len(frame):
            key, parent = ("series_id", "series") if len(rows) == len(group) else _link(group, column.name, tables)
            frame.insert(0, key, owner)
            keys[key] = parent
        _add(frame, column.name, _decode(column, values[owner, run]))
        return Table(frame, keys, time_col=KNOWN_AT)

    def _one_horizon_earlier(self) -> pd.DatetimeIndex:
        one_step = calendar(self.dates[0], 1, self.panel.step).freq
        return self.dates - self.spec.horizon * one_step


def _whole_periods(starts: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The panel may begin in the middle of a column's week or month, which is still dated by its first day."""
    for period in ("7D", "MS") if len(starts) > 2 else ():
        whole = pd.date_range(end=starts[-1], periods=len(starts), freq=period, unit="ns")
        if whole[1:].equals(starts[1:]):
            return whole
    return starts


def _link(group: np.ndarray, column: str, tables: dict[str, Table]) -> tuple[str, str]:
    """Add a table of the groups of series that share a column, such as the stores. Returns its key and its name."""
    series = tables["series"]
    for key, parent in series.fkey_col_to_pkey_table.items():
        if np.array_equal(series.df[key], group):
            return key, parent
    codes = pd.factorize(group)[0]
    alike = (name for name, values in series.df.items() if np.array_equal(pd.factorize(values)[0], codes))
    parent = _table_name(f"{next(alike, column)}_group", tables)
    key = _add(series.df, f"{parent}_id", group)
    series.fkey_col_to_pkey_table[key] = parent
    tables[parent] = Table(pd.DataFrame({key: np.arange(group.max() + 1)}), {}, pkey_col=key)
    return key, parent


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


def _table_name(name: str, tables: dict[str, Table]) -> str:
    """A free name that can also be a file's and a PyG node type's."""
    return _free(re.sub(r"[^a-z0-9]+", "_", name.lower())[:60].strip("_") or "column", tables)


def _free(name: str, taken: Container[str]) -> str:
    return _free(f"{name}_2", taken) if name in taken else name
