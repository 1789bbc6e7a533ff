"""The verbs that train one model: forecast, run and fit."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from gnban_rdl.api import inputs
from gnban_rdl.api.evaluate import evaluate, facts, task_options, timed
from gnban_rdl.api.inputs import Data, Names, Table, Task
from gnban_rdl.api.model import Model
from gnban_rdl.api.results import Result, deliver, output, provenance, write_metrics
from gnban_rdl.data.spec import TaskSpec, table_spec
from gnban_rdl.forecasters.names import model_class
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.selection import origins, top_series
from gnban_rdl.storage.folder import Folder


def forecast(
    table: Table,
    id: Names,
    time: str,
    target: str,
    horizon: int,
    known: Names = (),
    *,
    future: Table | None = None,
    allow_missing: bool = False,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Train on one table (a file, or a pandas or Polars frame) and forecast the `horizon` steps after its last.

    `options` are the model's (model, recipe, seed, device, settings, warm_start, progress) and a task file's keys.
    """
    choices = inputs.model_options({name: options.pop(name) for name in inputs.CHOICES if name in options})
    wanted = inputs.with_quantiles(quantiles)
    file, data = (table, None) if isinstance(table, str | Path) else (None, table)
    spec = table_spec(file, id, time, target, horizon, known, **options)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with timed(seconds, "load"):
            source = inputs.open_source(spec, data)
            history = inputs.latest(spec, source.panel(), future)
        groups = inputs.grouping(history, by)
        if not allow_missing:
            inputs.refuse_missing(spec, history)
        choices, forecaster = untrained(spec, choices, folder)
        outcome = evaluate(
            spec, history, forecaster, history.origin, name=choices.model, quantiles=wanted, explain=bool(folder)
        )
        model = Model.of(source, history, choices, forecaster, data)
        return deliver(outcome, model, folder, groups, csv, seconds).forecast


def run(
    task: Task,
    data: Data = None,
    *,
    origin: str | date | None = None,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    **options: Any,
) -> Result:
    """Train on the data up to `origin`, forecast the window after it, and score that beside the baselines."""
    choices, wanted = inputs.model_options(options), inputs.with_quantiles(quantiles)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with timed(seconds, "load"):
            source = inputs.open_source(task, data)
            panel, [day] = inputs.held_out(source, 1, origin)
        groups = inputs.grouping(panel, by)
        choices, forecaster = untrained(source.spec, choices, folder)
        outcome = evaluate(
            source.spec, panel, forecaster, day, name=choices.model, quantiles=wanted, explain=bool(folder)
        )
        model = Model.of(source, panel, choices, forecaster, data)
        return deliver(outcome, model, folder, groups, csv, seconds)


def fit(task: Task, data: Data = None, *, out: str | Path | None = None, **options: Any) -> Model:
    """Train on all the data there is. With `warm_start`, an earlier model's folder, go on from that model."""
    choices = inputs.model_options(options)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with timed(seconds, "load"):
            source = inputs.open_source(task, data)
            spec, panel = source.spec, source.panel()
        [origin] = origins(spec, panel, last=panel.origin)
        history = top_series(spec, panel, origin).history(origin, spec.horizon)
        choices, forecaster = untrained(spec, choices, folder)
        with timed(seconds, "fit"):
            forecaster.fit(history)
        model = Model.of(source, panel, choices, forecaster, data)
        if folder and ranks.rank() == 0:
            model.write(folder.staging / "model")
            made = provenance(choices, forecaster)
            write_metrics(folder, {**facts(spec, choices.model, history), **made, "seconds": seconds})
        return model


def untrained(spec: TaskSpec, choices: Options, folder: Folder | None) -> tuple[Options, Forecaster]:
    options = replace(task_options(spec, choices), checkpoints=folder.checkpoints if folder else None)
    return options, model_class(options.model)(options)
