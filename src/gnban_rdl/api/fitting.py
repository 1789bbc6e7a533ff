"""The verbs that train one model: forecast, run and fit."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, cast

import pandas as pd

from gnban_rdl.api import inputs, steps
from gnban_rdl.api.choices import split_keywords, untrained, with_quantiles
from gnban_rdl.api.delivery import deliver, output, provenance, write_metrics
from gnban_rdl.api.evaluate import fit_and_predict
from gnban_rdl.api.inputs import Names
from gnban_rdl.api.model import Model
from gnban_rdl.api.one_table import open_table
from gnban_rdl.api.opening import Data, Table, Task, open_source
from gnban_rdl.api.results import Result
from gnban_rdl.api.spark import session_of
from gnban_rdl.api.totals import requested, with_paths
from gnban_rdl.scoring.selection import origins


def forecast(
    table: Table,
    id: Names | None = None,
    time: str | None = None,
    target: str | None = None,
    horizon: int | None = None,
    known: Names = (),
    *,
    future: Table | None = None,
    allow_missing: bool = False,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    per: str | int | None = None,
    samples: int | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    spark: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Train on one table, and forecast the steps after its last.

    Args:
        table: the sales: a pandas or Polars frame, a path or a database's URL. The option `table_name` picks a
            workbook's sheet or a database's table.
        id: the columns that name a series. By default `unique_id`; a table of one series needs none.
        time: the column of dates. By default `ds`.
        target: the column to forecast. By default `y`.
        horizon: how many steps to forecast.
        known: columns known in advance, such as a price. Rows after the last sale hold their future values.
        future: another table of those future values.
        allow_missing: forecast although some future values are missing.
        quantiles: quantiles besides the usual nine, such as `[0.1, 0.9]`.
        by: static columns to sum the forecast by; `[]` is the total.
        per: periods to sum it over: "day", "week", "month", "quarter", "horizon" or a number of steps.
        samples: how many joint paths to draw. They go to `out`; without it, they take the forecast table's place.
        out: a folder for the tables, the model and the report. By default nothing is written.
        csv: also write the tables as CSV.
        spark: a Spark session to run on. A Spark data frame brings its own, and a Spark data frame then comes back.
        **options: any key of a task file, such as `country="DE"`, and the model's options as in `fit`.

    Returns:
        A row for each series and date, or the sums where they were asked for. Its `.plot()` draws it.

    Example:
        gnban.forecast(sales, id=["store", "item"], time="date", target="units", horizon=28, known=["price"])
    """
    if spark := session_of(spark, table, future):
        from gnban_rdl.api.spark import verbs

        options |= {"id": id, "time": time, "target": target, "horizon": horizon, "known": known}
        local = {"samples": samples, "out": out, "csv": csv}
        return cast(Any, verbs.forecast(spark, table, options, future, allow_missing, quantiles, by, per, **local))
    (choices, keys), wanted = split_keywords(options), with_quantiles(quantiles)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with steps.timed(seconds, "load"):
            source = open_table(table, id=id, time=time, target=target, horizon=horizon, known=known, **keys)
            spec, history = source.spec, inputs.latest(source.spec, source.panel(), future)
        inputs.warn(history.findings)
        request = requested(history, by, per, samples, spec.week_start)
        selection = steps.select_future(spec, history)
        if not allow_missing:
            inputs.refuse_missing(spec, selection.history)
        origins(spec, history, last=history.origin)  # refuses a history that is too short
        choices, forecaster = untrained(spec, choices, out)
        outcome = fit_and_predict(selection, forecaster, choices.model, wanted, explain=bool(folder))
        model = Model.of(source, history, choices, forecaster, kept=bool(folder))
        return deliver(steps.with_seconds(outcome, seconds), model, request, folder, csv).forecast


def run(
    task: Task,
    data: Data = None,
    *,
    origin: str | date | None = None,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    per: str | int | None = None,
    samples: int | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    **options: Any,
) -> Result:
    """Train on the data up to an origin, forecast the window after it, and score that beside the baselines.

    Args:
        task: a task or one table, as in `fit`.
        data: where the task's tables are, as in `fit`.
        origin: the last observed step. By default the task's, or else the latest that leaves a window to score.
        quantiles: quantiles besides the usual nine.
        by: static columns to sum the forecast by; `[]` is the total.
        per: periods to sum it over: "day", "week", "month", "quarter", "horizon" or a number of steps.
        samples: how many joint paths to draw. They go to `out`; without it, they take the forecast table's place.
        out: a folder for the tables, the model and the report. By default nothing is written.
        csv: also write the tables as CSV.
        **options: keys of a task file and the model's options, as in `fit`.

    Example:
        gnban.run(sales, id="item", time="date", target="units", horizon=14).scores
    """
    (choices, keys), wanted = split_keywords(options), with_quantiles(quantiles)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with steps.timed(seconds, "load"):
            source = open_source(task, data, **keys)
            panel, [day] = inputs.held_out(source, 1, origin)
        inputs.warn(panel.findings)
        request = requested(panel, by, per, samples, source.spec.week_start)
        selection = steps.select_test(source.spec, panel, day)
        choices, forecaster = untrained(source.spec, choices, out)
        outcome = fit_and_predict(selection, forecaster, choices.model, wanted, explain=bool(folder))
        if source.spec.levels:  # whose quantiles are scored
            outcome = with_paths(outcome, forecaster, choices.seed, request)
        [outcome] = steps.score(selection, steps.with_seconds(outcome, seconds))
        if source.task is not None:
            outcome = steps.score_as_plugin(source.task, outcome)
        model = Model.of(source, selection.history, choices, forecaster, kept=bool(folder))
        return deliver(outcome, model, request, folder, csv)


def fit(task: Task, data: Data = None, *, out: str | Path | None = None, spark: Any = None, **options: Any) -> Model:
    """Train on all the data there is.

    Args:
        task: a task's name, the path of a task file, a dict of its keys or a `TaskSpec`. Or one table, as a frame or
            a path, with `id`, `time`, `target` and `horizon` as in `forecast`.
        data: the folder of the task's files, frames by table name, or one frame or file for its sales table.
            By default the files are where the task says.
        out: a folder to save the model in, under `model/`.
        spark: a Spark session to read the task's tables with. Spark data frames bring their own.
        **options: any key of a task file, which wins over the task's own, and the model's options:
            `model` ("gnban"), `recipe` ("default"), `seed` (42), `device` (a GPU where there is one),
            `settings` (a dict, such as `{"steps": 0}`), `warm_start` (an earlier model's folder to go on from)
            and `progress` (True shows a bar).

    Example:
        model = gnban.fit("task.yaml", out="fitted")
    """
    if spark := session_of(spark, task, data):
        from gnban_rdl.api.spark import verbs

        return verbs.fit(spark, task, data, out, options)
    choices, keys = split_keywords(options)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with steps.timed(seconds, "load"):
            source = open_source(task, data, **keys)
            spec, panel = source.spec, source.panel()
        inputs.warn(panel.findings)
        origins(spec, panel, last=panel.origin)  # refuses a history that is too short
        selection = steps.select_future(spec, panel)
        choices, forecaster = untrained(spec, choices, out)
        with steps.timed(seconds, "fit"):
            forecaster.fit(selection.history)
        model = Model.of(source, selection.history, choices, forecaster)
        if folder:
            model.write(folder.staging / "model")
            made = provenance(choices, forecaster)
            write_metrics(folder, {**steps.facts(selection, choices.model), **made, "seconds": seconds})
        return model
