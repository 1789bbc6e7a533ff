"""The sales that `score` compares forecasts with, and how to read them when the caller does not say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gnban_rdl.api.forecast_files import DATES, LABELS
from gnban_rdl.api.forecast_names import OURS
from gnban_rdl.api.one_table import columns_of, open_table
from gnban_rdl.api.opening import Data, Table, is_task, open_source, open_stored
from gnban_rdl.api.registry import Source
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.sources.files import is_table
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.storage.model_folder import holds_model, read_model

# What a model's task says that holds for any table of its sales.
READING = {"id", "time", "target", "step", "week_start", "missing", "repeats", "timezone", "date_format", "decimal"}
MAX_STEPS_BACK = 10_000


def open_actuals(
    actual: Any, data: Data, forecasts: Sequence[Table], column: str | None, keys: Mapping[str, Any]
) -> Source:
    keys = {name: value for name, value in keys.items() if value is not None}
    if is_task(actual):
        return open_source(actual, data, **keys)
    stored = _stored_task(forecasts)
    if stored and _serves(stored, actual) and not keys.keys() & {"id", "time", "target", "table_name"}:
        return open_stored(stored, actual, **keys)
    columns = columns_of(actual, keys)
    if stored and {*stored.id, stored.time, stored.target} <= set(columns):
        keys = stored.model_dump(include={*READING, "start"}) | keys
    else:
        keys = _shared_names(columns, columns_of(forecasts[0]), column, keys)
    return open_table(actual, **{"horizon": 1, **keys})


def _stored_task(forecasts: Sequence[Table]) -> TaskSpec | None:
    """The task of the last output folder that holds a model."""
    folders = [path.parent for path in forecasts if isinstance(path, Path) and path.name == OURS]
    folder = next(filter(holds_model, reversed(folders)), None)
    return TaskSpec.model_validate(read_model(folder)[0]["task"]) if folder else None


def _serves(spec: TaskSpec, actual: Any) -> bool:
    """Whether `actual` holds all that the task reads."""
    if isinstance(actual, str | Path) and Path(actual).is_dir() and not is_table(Path(actual)):
        return True
    return len(spec.tables) == 1 and not spec.sql and set(spec.columns()) <= set(columns_of(actual))


def _shared_names(sales: list[str], forecast: list[str], column: str | None, keys: dict[str, Any]) -> dict[str, Any]:
    """The ids are the columns that both tables have, and the target is the one that is left."""
    theirs = [name.casefold() for name in forecast]
    time = keys.get("time") or next((name for name in sales if name.casefold() in DATES), None)
    others = {name.casefold(): name for name in sales if name != time}
    if set(theirs) <= {*others, *DATES, *LABELS, str(time).casefold()}:  # the forecast has the target's name
        targets = [others[name] for name in theirs if name in others][-1:]
    else:
        targets = ["y"] if "y" in sales else [title for name, title in others.items() if name not in theirs]
    target = keys.get("target") or (targets[0] if len(targets) == 1 else None)
    ids = [title for name, title in others.items() if name in theirs and title not in (target, column)]
    return {"id": ids, "time": time, "target": target} | keys


def reaching_back(panel: Panel, steps: int, spec: TaskSpec) -> Panel:
    """The panel with so many unknown steps in front, for sales that begin after a forecast's origin."""
    if not steps:
        return panel
    if steps > MAX_STEPS_BACK:
        raise GnbanError(f"A forecast begins {panel.step.span(steps)} before the sales do. Is a date mistyped?")
    target = panel.target
    if spec.missing == "zero":  # with no history, a series' first row is only its first sale
        target = np.where(np.logical_and.accumulate(np.isnan(target), axis=1), 0, target)
    one_step = panel.step.calendar(panel.dates[0], 1).freq
    dates = panel.step.calendar(panel.dates[0] - steps * one_step, steps + len(panel.dates))
    columns = [replace(column, slot=np.pad(column.slot, (steps, 0), constant_values=-1)) for column in panel.columns]
    target = np.pad(target, ((0, 0), (steps, 0)), constant_values=np.nan)
    return replace(panel, dates=dates, target=target, columns=tuple(columns), feeds=None)
