"""Forecasts that were made earlier, by anyone, against the sales that followed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gnban_rdl.api import inputs, steps
from gnban_rdl.api.actuals import open_actuals, reaching_back
from gnban_rdl.api.delivery import deliver_comparison, output
from gnban_rdl.api.forecast_files import Filed, read_forecasts
from gnban_rdl.api.forecast_names import OURS, Forecasts, named_tables
from gnban_rdl.api.one_table import columns_of
from gnban_rdl.api.opening import Data, Task
from gnban_rdl.api.results import Result
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.scoring.outcome import Outcome

KEPT_CELLS = 20_000_000  # of history, for the report on all the origins together; each keeps at least a year


def score(
    forecasts: Forecasts,
    actual: Task,
    data: Data = None,
    *,
    column: str | None = None,
    horizon: int | None = None,
    max_error: float | None = None,
    max_bias: float | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    **keys: Any,
) -> Result:
    """Score forecasts side by side, as a backtest would. Those from one origin are compared on the rows they share.

    Args:
        forecasts: a forecast, a list of them, or a dict of them by name. Each is a frame, a file, an output folder,
            or a folder that holds one of those for each night.
        actual: the sales, as one table or as a task. Scaled errors and baselines need their history too.
        data: where that task's tables are, as in `fit`.
        column: the column of a table that holds the forecast. By default `forecast`, or the only one that can be.
        horizon: score only so many steps of each forecast.
        max_error: a limit on `ntae`, in percent, for the first forecast at its latest origin.
        max_bias: the same for `bias`, in either direction. The result's `breaches` name the limits that are passed.
        out: a folder for the tables and the report. By default nothing is written.
        csv: also write the forecasts as CSV.
        **keys: keys of a task file, such as `id`, `time` and `target`, that say how to read the sales. By default
            they come from the model in an output folder, or else from the columns that the tables share.

    Example:
        result = gnban.score({"ours": "nights", "present": "erp.csv"}, "sales.csv", max_error=40)
        result.over_time()
    """
    if horizon is not None and horizon < 1:
        raise GnbanError("The horizon to score is at least 1.")
    if not (tables := named_tables(forecasts)):
        raise GnbanError("There is no forecast to score.")
    files = [Path(table).resolve() for _, table in tables if isinstance(table, str | Path)]
    if out is not None and Path(out, OURS).resolve() in files:
        raise GnbanError(f"The scores would replace the forecast in {out}. Choose another --out.")
    with output(out) as folder:
        source = open_actuals(actual, data, [table for _, table in tables], column, keys)
        spec, panel = source.spec, source.panel()
        inputs.warn(panel.findings)
        if column and not any(column in columns_of(table) for _, table in tables):
            raise GnbanError(f"No forecast has a column {column!r}.")
        sold = panel.history(panel.origin, 0)
        filed = [one for name, table in tables for one in read_forecasts(name, table, spec, sold, column)]
        lacking = max(0, -min(one.origin for one in filed))  # steps from the first origin to the first sale
        read = f"Scored {spec.target} by {', '.join([*spec.id, spec.time])}."
        earlier = replace(reaching_back(panel, lacking, spec), notes=(*panel.notes, read))
        kept = max(panel.step.year, KEPT_CELLS // (len(panel) * len({one.origin for one in filed})))
        runs = []
        for origin, rivals in groupby(sorted(filed, key=lambda one: one.origin), lambda one: one.origin):
            scored = _compared(list(rivals), spec, earlier, origin + lacking, horizon, baselines=not lacking)
            runs += _shortened(scored, kept)
        own = [run for run in runs if run.model == filed[0].name]
        if not own:
            first, last = map(panel.step.written, (panel.dates[0], panel.origin))
            raise GnbanError(f"The sales run from {first} to {last}, and hold nothing that {filed[0].name} forecast.")
        breaches = _breaches(own[-1], {"ntae": max_error, "bias": max_bias})
        return deliver_comparison(runs, filed[0].name, folder, csv, breaches=breaches)


def _compared(
    rivals: Sequence[Filed], spec: TaskSpec, panel: Panel, origin: int, horizon: int | None, baselines: bool
) -> list[Outcome]:
    """The forecasts from one origin, scored where all have a value. Nothing if none of those sales are known yet."""
    if origin >= panel.observed - 1:
        return []
    day = panel.dates[origin]
    for place, one in enumerate(rivals):
        if twin := next((other for other in rivals[:place] if other.name == one.name), None):
            raise GnbanError(
                f"{twin.where} and {one.where} are both {one.name!r} from {panel.step.written(day)}: "
                "keep one, or give them as forecasts of their own."
            )
    series = reduce(np.intersect1d, [one.series for one in rivals])
    ahead = min(horizon or np.inf, *(one.values[None].shape[1] for one in rivals))
    values = [{q: v[one.series.searchsorted(series), : int(ahead)] for q, v in one.values.items()} for one in rivals]
    shared = np.all([np.isfinite(own[None]) for own in values], axis=0)
    actual = np.full(shared.shape, np.nan, np.float32)
    sold = panel.target[series, origin + 1 : origin + 1 + shared.shape[1]]
    actual[:, : sold.shape[1]] = sold
    gaps = np.count_nonzero(~shared & ~np.isnan(actual))
    actual[~shared] = np.nan
    if np.isnan(actual).all():
        return []

    started = ~np.isnan(panel.target[:, : origin + 1 + shared.shape[1]]).all(axis=1)
    started[series] = False
    left_out = {"not_in_every_forecast": int(started.sum())}
    notes = [f"{one.strangers:,} rows of {one.name} are of series without sales." for one in rivals if one.strangers]
    notes += [f"{gaps:,} actuals are not scored, as a forecast has no value for them."] if gaps else []
    history = panel.select(series).history(day, shared.shape[1])
    selection = steps.Selection(spec, [replace(history, notes=(*history.notes, *notes))], actual, left_out)
    outcomes = [
        steps.outcome_of(selection, one.name, _prediction(own)) for one, own in zip(rivals, values, strict=True)
    ]
    return steps.score(selection, *outcomes, baselines=baselines)


def _shortened(runs: list[Outcome], kept: int) -> list[Outcome]:
    """One origin's runs with so many steps of history, as each night would otherwise hold on to a copy of it all."""
    if not runs or (history := runs[0].history).observed <= kept:
        return runs
    recent = history.since(history.dates[history.observed - kept])
    recent = replace(recent, target=recent.target.copy())
    return [replace(run, history=recent) for run in runs]


def _prediction(values: dict[float | None, np.ndarray]) -> Prediction:
    filled = {level: np.nan_to_num(array, posinf=0, neginf=0) for level, array in values.items()}
    quantiles = {level: filled[level] for level in values if level is not None and np.isfinite(values[level]).any()}
    return Prediction(filled[None], quantiles)


def _breaches(run: Outcome, limits: dict[str, float | None]) -> list[str]:
    scores, subject = run.metrics["scores"][run.model], f"{run.model} from {run.metrics['origin']}"
    return [
        f"{subject} has no {name}, as nothing was sold."
        if scores[name] is None
        else f"{subject} has {name} {scores[name]:.1f}%, and the limit is {limit:g}%."
        for name, limit in limits.items()
        if limit is not None and (scores[name] is None or abs(scores[name]) > limit)
    ]
