"""What was read, column by column."""

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from gnban_rdl.data.columns import NO_LABEL
from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.data.parsing.rows import listed
from gnban_rdl.data.spec import TaskSpec


def describe(spec: TaskSpec, panel: Panel) -> pd.DataFrame:
    """A row for each column: its role, its kind, what it varies by, its values and the share that is missing."""
    step = panel.step
    span = f"{step.written(panel.dates[0])} to {step.written(panel.origin)} ({step.span(panel.observed)})"
    every = f"{len(panel):,} series by {panel.step}"
    rows = [
        *(_static(panel, name, "id") for name in spec.id),
        (spec.time, "time", "date", panel.step.name, span, 0.0),
        (spec.target, "target", "numerical", every, _range(panel.target), np.isnan(panel.target).mean()),
        *(_static(panel, name, "static") for name in panel.static if name not in spec.id),
        *(_timed(panel, column) for column in sorted(panel.columns, key=lambda column: not column.known)),
    ]
    table = pd.DataFrame(rows, columns=["column", "role", "kind", "grain", "values", "missing"])
    return table.astype({"missing": float}).round({"missing": 3})


def _static(panel: Panel, name: str, role: str) -> tuple:
    values = panel.static[name]
    if is_float_dtype(values):
        return name, role, "numerical", "series", _range(values.to_numpy()), values.isna().mean()
    kind = "text" if name in panel.texts else "categorical"
    return name, role, kind, "series", listed(values.unique(), 2), (values == NO_LABEL).mean()


def _timed(panel: Panel, column: Column) -> tuple:
    slots = column.slot[: panel.observed]
    slots = slots[slots >= 0]
    # Count at the column's own grain, with each cell weighed by the series and steps that read it.
    readers = np.bincount(slots, minlength=column.values.shape[1])
    present = np.einsum("rs,s->r", ~np.isnan(column.values), readers)[column.row].sum()
    steps_a_slot = len(slots) / max(1, len(set(slots)))
    step = panel.step.name if steps_a_slot < 1.5 else panel.step.span(round(steps_a_slot))
    groups = len(column.values)
    grain = step if groups == 1 else f"{groups:,} {'series' if groups == len(panel) else 'groups'} by {step}"
    values = _range(column.values) if column.kind == "numerical" else listed(column.labels, 2)
    role = "known" if column.known else "past-only"
    return column.name, role, column.kind, grain, values, 1 - present / panel.target.size


def _range(values: np.ndarray) -> str:
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return "" if np.isnan(low) else f"{low:,.7g} to {high:,.7g}"
