"""The rows of a forecast file, ours or anyone's, laid on the calendar of the sales."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gnban_rdl.api.one_table import columns_of
from gnban_rdl.api.opening import Table
from gnban_rdl.data.future import horizon_steps, read_future
from gnban_rdl.data.grid import match
from gnban_rdl.data.panel import History
from gnban_rdl.data.parsing.rows import Rows, listed, lookup
from gnban_rdl.data.parsing.values import as_numbers, require_numbers
from gnban_rdl.data.spec import TaskSpec, max_horizon
from gnban_rdl.errors import GnbanError

DATES = ("date", "ds")
LABELS = ("model", "origin", "cutoff")  # they tell apart the forecasts in one table
QUANTILE = re.compile(r"q(0\.\d+)")


@dataclass(frozen=True)
class Filed:
    """One forecast, from one origin."""

    name: str
    where: str  # for messages
    origin: int  # the position of the step before its first, which may lie before the sales begin
    series: np.ndarray  # [its series] their positions in the panel, sorted
    values: dict[float | None, np.ndarray]  # [its series, steps] by quantile, and the mean under None; NaN for no row
    strangers: int  # how many of its rows are of series that the sales lack


def read_forecasts(name: str, table: Table, spec: TaskSpec, panel: History, column: str | None) -> Iterator[Filed]:
    """The forecasts in one table. A backtest's table has one for each `model` and `origin`."""
    where = str(table) if isinstance(table, str | Path) else f"The forecast {name!r}"
    present = columns_of(table)
    roles = _roles(present, spec, column, where)
    values = {None: roles.pop("")} | {float(q[1]): q[0] for q in map(QUANTILE.fullmatch, present) if q}
    labels = [label for label in LABELS if label in present and label not in roles.values()]
    unread = set(present) - {*roles.values(), *values.values(), *labels}
    rows = read_future(spec.model_copy(update={"ignore": sorted(unread)}), table)
    rows.table = where
    found = {title.strip().casefold(): cells for title, cells in rows.columns.items()}
    rows.columns = {title: found[title.casefold()] for title in (*values.values(), *labels)}
    tags = {label: rows.pop(label) for label in labels}
    read = {level: _numbers(spec, rows, title) for level, title in values.items()}
    rows.columns = {role: found[title.casefold()] for role, title in roles.items()}
    _, series = match(panel.static, {name: rows.columns[name] for name in spec.id}, len(rows))
    step = panel.observed + np.asarray(horizon_steps(spec, panel, rows), np.int64)
    if np.isnan(read[None]).all():
        raise GnbanError(f"{where} holds no forecast: its column {values[None]!r} is empty.")
    if not (series >= 0).any():
        raise GnbanError(f"{where} has no series in common with the sales, going by {listed(spec.id)}.")

    tagged = pd.DataFrame({"": np.zeros(len(series)), **tags})
    several_models = "model" in tags and tagged["model"].nunique() > 1
    for group in tagged.groupby(list(tagged), observed=True, dropna=False, sort=False).indices.values():
        title = str(tags["model"][group[0]]) if several_models else name
        known = group[series[group] >= 0]
        origin, ahead = _ahead(step[group], where, panel)
        own, row = np.unique(series[known], return_inverse=True)
        cell = row * ahead + step[known] - origin - 1
        if len(np.unique(cell)) < len(cell):
            raise GnbanError(
                f"{where} has several rows for one series and {panel.step.noun}. Is an id column missing, "
                "or does it hold several forecasts with no column `origin` or `model` to tell them apart?"
            )
        laid = {level: np.full((len(own), ahead), np.nan, np.float32) for level in read}
        for level, array in laid.items():
            array.flat[cell] = read[level][known]
        yield Filed(title, where, origin, own, laid, len(group) - len(known))


def _roles(present: list[str], spec: TaskSpec, column: str | None, where: str) -> dict[str, str]:
    """The table's column for each id and for the time, and under "" for the forecast."""
    choices = {name: [f"{name}_id", name] if f"{name}_id" not in spec.id else [name] for name in spec.id}
    choices[spec.time] = [spec.time, *DATES]
    spelt = {title.casefold(): title for title in present}
    roles = {}
    for role, names in choices.items():
        if not (found := [spelt[name.casefold()] for name in names if name.casefold() in spelt]):
            raise GnbanError(f"{where} has no column {role!r}: it has {listed(present)}.")
        roles[role] = found[0]
    # Beside another column, one with the target's name holds the actuals.
    rest = [title for title in present if title not in (*roles.values(), *LABELS) and not QUANTILE.fullmatch(title)]
    others = [title for title in rest if title.casefold() != spec.target.casefold()] or rest
    candidates = [title for title in (column, spelt.get("forecast")) if title in rest]
    if not candidates and len(others) != 1:
        raise GnbanError(f"Say with --column which column of {where} is the forecast: it has {listed(rest)}.")
    return roles | {"": (candidates or others)[0]}


def _numbers(spec: TaskSpec, rows: Rows, title: str) -> np.ndarray:
    cells, where = rows.pop(title), rows.where(title)
    numbers = require_numbers(cells.categories, as_numbers(cells.categories, spec, where, rows.may_group), where)
    return lookup(cells, numbers.astype(np.float32), np.nan)


def _ahead(steps: np.ndarray, where: str, panel: History) -> tuple[int, int]:
    """The origin's position and the horizon."""
    distinct = np.unique(steps)
    if len(distinct) > 1 and np.diff(distinct).min() > 1:
        raise GnbanError(f"{where} has longer steps than the sales' {panel.step.plural}. Name its step with --step.")
    if distinct[-1] - distinct[0] >= (limit := max_horizon(panel.step)):
        raise GnbanError(f"{where} spans over {panel.step.span(limit)}, which is the limit. Is a date mistyped?")
    return int(distinct[0]) - 1, int(distinct[-1] - distinct[0]) + 1
