"""A planner's table of changes, applied to the known columns and put into words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gnban_rdl.data.future import read_future, with_values
from gnban_rdl.data.panel import Column, History
from gnban_rdl.data.parsing.rows import listed
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.planning.amounts import new_labels, new_numbers
from gnban_rdl.planning.scope import Scope

# A value is far from what a series has had where it lies beyond that range by this share:
# of the nearest price, or in other columns of the range itself.
FAR = 0.25


def changed(spec: TaskSpec, history: History, table: Any) -> tuple[History, tuple[str, ...], tuple[str, ...]]:
    """The history after the changes in `table`, a sentence for each changed column, and any cautions."""
    rows = read_future(spec, table)
    rows.table = "the what-if"
    known = {column.name: column for column in history.columns if column.known}
    if not (given := [name for name in rows.columns if name in known]):
        raise GnbanError(f"The what-if has none of the columns known in advance ({listed(known) or 'none'}).")
    scope = Scope(spec, history, rows)
    for name, values in rows.columns.items():
        if name not in (*known, spec.target) and (values.codes >= 0).any():
            raise GnbanError(f"The what-if gives {name!r}, but only {listed(known)} can be known in advance.")

    for name in given:
        column, codes = known[name], scope.spread(name, rows.columns[name].codes)
        if column.kind == "numerical":
            known[name] = with_values(column, new_numbers(spec, history, column, rows, codes), history)
        else:
            values, labels = new_labels(history, column, rows, codes)
            known[name] = with_values(column, values, history, labels)
    after = history.with_columns(known[name] for name in given)

    changes = tuple(_described(after, *move) for move in _moves(history, after))
    cautions = [
        f"{name} lies far outside what {far.sum():,} of the series have had, so their change is a guess."
        for name, far in unusual(history, after).items()
    ]
    if scope.outside:
        cautions.append(f"The horizon leaves out {scope.outside:,} of the what-if's rows.")
    return after, changes, tuple(cautions if changes else [*cautions, "The what-if changes no value."])


def unusual(before: History, after: History) -> dict[str, np.ndarray]:
    """For each column with such values, [series] whether a changed one lies far outside those of the series' past."""
    found, selling = {}, True if after.closed is None else ~after.closed[:, after.observed :]
    for column, _, new, moved in _moves(before, after):
        if column.kind != "numerical":
            continue
        past = column.values[:, np.setdiff1d(column.slot[: after.observed], [-1])]
        low, high = (extreme.reduce(past, axis=1, initial=np.nan)[column.row, None] for extreme in (np.fmin, np.fmax))
        below, above = (low, high) if column.name == after.price else (high - low, high - low)
        far = (moved & selling & ~((low - FAR * below <= new) & (new <= high + FAR * above))).any(1)
        if far.any():
            found[column.name] = far
    return found


def prices(history: History) -> np.ndarray | None:
    """[series, horizon], where the task has a price that is known in advance or never changes."""
    for column in history.columns:
        if column.name == history.price and column.known:
            return column.dense(slice(history.observed, None))
    if history.price in history.static:
        return history.static[[history.price]].to_numpy(np.float32).repeat(history.horizon, axis=1)
    return None


def _moves(before: History, after: History) -> Iterator[tuple[Column, np.ndarray, np.ndarray, np.ndarray]]:
    """Each changed column, and over the horizon its old values, its new ones and where they differ."""
    for earlier, column in zip(before.columns, after.columns, strict=True):
        old, new = (each.dense(slice(after.observed, None)) for each in (earlier, column))
        if (moved := (old != new) & ~np.isnan(new)).any():
            yield column, old, new, moved


def _described(history: History, column: Column, old: np.ndarray, new: np.ndarray, moved: np.ndarray) -> str:
    first, last = map(history.step.written, history.dates[history.observed + np.flatnonzero(moved.any(0))[[0, -1]]])
    when = f"on {first}" if first == last else f"between {first} and {last}"
    old, new = old[moved].astype(float), new[moved].astype(float)
    if column.kind != "numerical":
        what = f"becomes {listed(column.labels[int(code)] for code in np.unique(new))}"
    elif column.name == history.price and (old > 0).all():
        percent = 100 * (new / old - 1)
        what = f"changes by {percent.mean():+.1f}%" + (" on average" if np.ptp(percent.round(1)) else "")
    elif np.isnan(old).any() or not np.ptp(new):
        what = f"becomes {new.mean():,.6g}" + (" on average" if np.ptp(new) else "")
    else:
        what = f"goes from {old.mean():,.4g} to {new.mean():,.4g} on average"
    return f"{column.name} {what} for {moved.any(1).sum():,} series {when}."
