"""From what a caller passes to a task's data and a model's options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gnban_rdl.api.registry import Source, open_task
from gnban_rdl.data.future import missing_rows, with_future
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import GNBAN, MODELS, model_class
from gnban_rdl.forecasters.protocol import QUANTILES, Options
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.hierarchy import group_numbers
from gnban_rdl.scoring.selection import origins, top_series

Task: TypeAlias = str | Path | TaskSpec
Table: TypeAlias = str | Path | pd.DataFrame  # a Polars frame does as well
Data: TypeAlias = Table | Mapping[str, pd.DataFrame] | None
Names: TypeAlias = str | Sequence[str]

CHOICES = ("model", "recipe", "seed", "device", "settings", "warm_start", "progress")
LISTED = 3  # missing rows in a message


def open_source(task: Task, data: Data) -> Source:
    """`data` is the folder of the task's files, or a file or frame for its sales table, or frames by table name."""
    if data is None:
        return open_task(task)
    if not isinstance(data, str | Path):
        source = open_task(task)
        frames = data if isinstance(data, Mapping) else {source.spec.sales: data}
        return replace(source, frames={**(source.frames or {}), **frames})
    path = Path(data).absolute()
    if not path.exists():
        raise GnbanError(f"There is no file or folder {data}.")
    if path.is_dir():
        return open_task(task, path)
    source = open_task(task, path.parent)
    spec = source.spec
    if len(spec.tables) != 1 or spec.sql:
        raise GnbanError(f"The task {spec.name} reads several tables, so its data is a folder, not the file {data}.")
    tables = {spec.sales: spec.tables[spec.sales].model_copy(update={"file": path.name})}
    return replace(source, spec=spec.model_copy(update={"tables": tables}))


def held_out(source: Source, count: int = 1, last: str | date | None = None) -> tuple[Panel, list[pd.Timestamp]]:
    """The panel and `count` origins to score, with the columns' roles inferred from the data up to the first."""
    try:
        end = pd.Timestamp(date.fromisoformat(last) if isinstance(last, str) else last or source.spec.origin)
    except ValueError:
        raise GnbanError(f"The origin {last!r} is not a date such as 2016-04-24.") from None
    given = None if pd.isna(end) else end
    panel = source.panel(given)
    days = origins(source.spec, panel, count, given)
    if days[-1] == panel.origin:
        raise GnbanError(f"The data ends on {panel.origin:%Y-%m-%d}, so the origin must be earlier to score anything.")
    return panel if days[0] == given else source.panel(days[0]), days


def latest(spec: TaskSpec, panel: Panel, future: Table | None) -> Panel:
    """All the history there is, with the known columns filled in from `future`."""
    history = panel.history(panel.origin, spec.horizon)
    return history if future is None else changed(spec, history, future)


def changed(spec: TaskSpec, history: Panel, table: Table) -> Panel:
    return with_future(spec, history, Path(table) if isinstance(table, str) else table)


def refuse_missing(spec: TaskSpec, history: Panel) -> None:
    """A forecast that silently lacks its prices or opening days would be wrong."""
    missing = missing_rows(spec, top_series(spec, history, history.origin))
    if len(missing):
        first = missing.head(LISTED).iloc[:, : len(spec.id) + 1].astype(str)
        rows = "; ".join(" ".join(map(str, row)) for row in first.itertuples(index=False))
        raise GnbanError(
            f"{len(missing):,} future rows lack a known value: {rows}{'; ...' if len(missing) > LISTED else '.'} "
            "Add them to the data or to a --future table (`gnban future` writes it), or pass --allow-missing."
        )


def model_options(choices: Mapping[str, Any]) -> Options:
    if unknown := [name for name in choices if name not in CHOICES]:
        raise GnbanError(f"There is no option {unknown[0]!r}. The model's options are {', '.join(CHOICES)}.")
    options = Options(**{name: value for name, value in choices.items() if value is not None})
    if options.recipe not in ("default", "paper"):
        raise GnbanError(f"There is no recipe {options.recipe!r}. The recipes are default and paper.")
    if not 0 <= options.seed < 2**32:
        raise GnbanError(f"The seed must be from 0 to {2**32 - 1}.")
    model_class(options.model)
    if MODELS[options.model] != GNBAN and (options.warm_start or ranks.world() > 1):
        feature = "start from an earlier model" if options.warm_start else "run under torchrun"
        raise GnbanError(f"The model {options.model} cannot {feature}.")
    warm_start = Path(options.warm_start) if options.warm_start else None
    return replace(options, warm_start=warm_start, progress=options.progress and ranks.rank() == 0)


def with_quantiles(others: Sequence[float]) -> tuple[float, ...]:
    if wrong := [quantile for quantile in others if not 0 < quantile < 1]:
        raise GnbanError(f"A quantile lies between 0 and 1, and {wrong[0]} does not.")
    return tuple(sorted({*QUANTILES, *map(float, others)}))


def grouping(panel: Panel, by: Names | None) -> list[str] | None:
    """`by` as a list, checked before any time is spent on training."""
    if by is None:
        return None
    names = list(dict.fromkeys([by] if isinstance(by, str) else by))
    group_numbers(panel.static.head(0), names)
    return names
