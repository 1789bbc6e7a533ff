"""The verbs of a nightly job: write the future rows to fill in, and forecast with a fitted model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from gnban_rdl.api import inputs, steps
from gnban_rdl.api.choices import with_quantiles
from gnban_rdl.api.delivery import deliver, output
from gnban_rdl.api.inputs import Names
from gnban_rdl.api.model import Model
from gnban_rdl.api.opening import Data, Table, Task, open_source
from gnban_rdl.api.results import Result
from gnban_rdl.api.spark import session_of
from gnban_rdl.api.totals import requested
from gnban_rdl.api.what_if import change_table
from gnban_rdl.data.future import future_rows, missing_rows
from gnban_rdl.errors import GnbanError
from gnban_rdl.scoring.outcome import Outcome, Scenario
from gnban_rdl.storage.model_folder import holds_model
from gnban_rdl.storage.tables import write_table


def predict(
    model: Model | str | Path,
    data: Data = None,
    *,
    future: Table | None = None,
    what_if: Table | None = None,
    allow_missing: bool = False,
    allow_changed: bool = False,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    per: str | int | None = None,
    samples: int | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    device: str | None = None,
    spark: Any = None,
) -> pd.DataFrame:
    """Forecast the steps after the end of the data with a fitted model.

    Args:
        model: what `fit` returned, or the folder that it wrote.
        data: the newest data, given as in `fit`. By default it is read from where it was then.
        future: a table of the known columns' values over the horizon.
        what_if: a table of changes to those values. The forecast then has a column `change`.
        allow_missing: forecast although some future values are missing.
        allow_changed: forecast although the data is older than the model, or in other units.
        quantiles: quantiles besides the usual nine.
        by: static columns to sum the forecast by; `[]` is the total.
        per: periods to sum it over: "day", "week", "month", "quarter", "horizon" or a number of steps.
        samples: how many joint paths to draw. They go to `out`; without it, they take the forecast table's place.
        out: a folder for the tables and the report. By default nothing is written.
        csv: also write the tables as CSV.
        device: "cpu" or "cuda", for a model that is read from a folder. By default a GPU where there is one.
        spark: a Spark session to run on. Spark data frames bring their own, and a Spark data frame then comes back.

    Returns:
        A row for each series and date, or the sums where they were asked for. Its `.plot()` draws it.

    Example:
        gnban.predict("fitted/model", "exports/tonight", out="tonight")
    """
    if spark := session_of(spark, model.data if data is None and isinstance(model, Model) else data, future):
        from gnban_rdl.api.spark import verbs

        model, local = (
            opened(model, data, future, device),
            {"what_if": what_if, "samples": samples, "out": out, "csv": csv},
        )
        return cast(Any, verbs.predict(spark, model, allow_missing, allow_changed, quantiles, by, per, **local))
    return forecast_with(
        model,
        data,
        future=future,
        what_if=what_if,
        allow_missing=allow_missing,
        allow_changed=allow_changed,
        quantiles=quantiles,
        by=by,
        per=per,
        samples=samples,
        out=out,
        csv=csv,
        device=device,
    ).forecast


def forecast_with(
    model: Model | str | Path,
    data: Data = None,
    *,
    tables: Callable[[Model, Outcome], dict[str, pd.DataFrame]] = lambda model, outcome: {},
    future: Table | None = None,
    what_if: Table | None = None,
    allow_missing: bool = False,
    allow_changed: bool = False,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    per: str | int | None = None,
    samples: int | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    device: str | None = None,
) -> Result:
    """All of `predict`, for the verbs that build on it. What `tables` makes joins the outcome's and the folder's."""
    wanted = with_quantiles(quantiles)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with steps.timed(seconds, "load"):
            model = opened(model, data, future, device)
            spec, history = model.spec, model.history
        drift = model.drift(allow_changed)
        inputs.warn((*history.findings, *drift))
        request = requested(history, by, per, samples, spec.week_start)
        selection = steps.select_future(spec, history)
        if not allow_missing:
            inputs.refuse_missing(spec, selection.history)
        selection, scenario = (selection, None) if what_if is None else model.scenario(what_if)
        if drift:
            findings = (*selection.history.findings, *drift)
            selection = replace(selection, histories=[replace(selection.history, findings=findings)])
        outcome = steps.predict(selection, model.forecaster, model.options.model, wanted, explain=bool(folder))
        if scenario:
            outcome = _beside_the_unchanged(outcome, scenario)
        outcome = replace(outcome, tables={**outcome.tables, **tables(model, outcome)})
        return deliver(steps.with_seconds(outcome, seconds), model, request, folder, csv)


def _beside_the_unchanged(outcome: Outcome, scenario: Scenario) -> Outcome:
    table = partial(change_table, scenario.history, outcome.history, scenario.before, outcome.prediction.mean)
    [total] = table(by=[]).to_dict("records")
    metrics = {**outcome.metrics, "what_if": {"changes": scenario.changes, "cautions": scenario.cautions, **total}}
    return replace(outcome, scenario=scenario, tables={"what_if": table()}, metrics=metrics)


def future(
    task: Task | Model, data: Data = None, *, missing: bool = False, out: str | Path | None = None, **keys: Any
) -> pd.DataFrame:
    """The rows after the end of the data, with the known columns to fill in.

    Args:
        task: a model or its folder; or a task or one table, as in `fit`.
        data: where the tables are, as in `fit`.
        missing: return only the rows that lack a value.
        out: a .csv or .parquet file to write the rows to.
        **keys: keys of a task file, as in `fit`.

    Example:
        plan = gnban.future("fitted/model").assign(promotion=0)
        gnban.predict("fitted/model", future=plan)
    """
    if isinstance(task, Model) or (isinstance(task, str | Path) and holds_model(Path(task))):
        if given := [name for name, value in keys.items() if value is not None]:
            raise GnbanError(f"A model keeps the task that it was fitted on, so it takes no {given[0]!r}.")
        model = opened(task, data, None, "cpu")
        spec, panel = model.spec, model.history
    else:
        source = open_source(task, data, **keys)
        spec, panel = source.spec, inputs.latest(source.spec, source.panel())
    inputs.warn(panel.findings)
    rows = (missing_rows if missing else future_rows)(spec, steps.select_future(spec, panel).history)
    if out is not None:
        write_table(rows, Path(out))
    return rows


def opened(model: Model | str | Path, data: Data, future: Table | None, device: str | None) -> Model:
    """The model, set to forecast from `data`."""
    if not isinstance(model, Model):
        return Model.load(model, data, future, device)
    if data is None and future is None:
        return model
    return replace(model, data=model.data if data is None else data, future=future)
