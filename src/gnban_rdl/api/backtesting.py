"""Several models side by side, each fitted afresh at several origins."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from gnban_rdl.api import inputs
from gnban_rdl.api.evaluate import evaluate
from gnban_rdl.api.fitting import untrained
from gnban_rdl.api.inputs import Data, Names, Task
from gnban_rdl.api.results import Result, output, provenance, write_metrics, write_report, write_tables
from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.selection import top_rows
from gnban_rdl.storage.tables import forecast_table, write_table


def backtest(
    task: Task,
    data: Data = None,
    *,
    windows: int = 3,
    models: Names = "gnban",
    origin: str | date | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    **options: Any,
) -> Result:
    """Score `models` on `windows` consecutive windows, of which the last follows `origin`."""
    if ranks.world() > 1:
        raise GnbanError("backtest does not run under torchrun. Use `run` with each --origin.")
    if windows < 1 or not models:
        raise GnbanError("A backtest needs at least one window and one model.")
    if options.get("warm_start"):
        raise GnbanError("A backtest fits every model afresh, as an earlier model may have seen the scored days.")
    models = options.pop("model", models)
    names = dict.fromkeys([models] if isinstance(models, str) else models)
    contenders = [inputs.model_options({**options, "model": name}) for name in names]
    with output(out) as folder:
        source = inputs.open_source(task, data)
        whole, days = inputs.held_out(source, windows, origin)
        top = top_rows(source.spec, whole, days[0])
        runs, tables = [], []
        for day in days:
            panel = (whole if day == days[0] else source.panel(day)).select(top)
            outcomes: list[Outcome] = []
            for contender in contenders:
                choices, forecaster = untrained(source.spec, contender, folder)
                shown = bool(folder) and day == days[-1] and not outcomes
                outcome = evaluate(source.spec, panel, forecaster, day, name=choices.model, explain=shown)
                outcome.metrics["left_out"]["not_top"] = len(whole) - len(panel)
                outcome.metrics.update(provenance(choices, forecaster))
                outcomes.append(outcome)
                runs.append(outcome.metrics)
                tables.append(forecast_table(outcome, labels={"model": choices.model, "origin": day}))
        result = Result.of(pd.concat(tables, ignore_index=True), runs, {"task": source.spec.name, "runs": runs})
        if folder:
            write_tables(folder, {"forecast": result.forecast}, csv)
            for name in ("scores", "by_level", "by_step"):
                write_table(getattr(result, name), folder.staging / f"{name}.csv")
            write_report(folder, _side_by_side(*outcomes))
            write_metrics(folder, result.metrics)
        return result


def _side_by_side(first: Outcome, *others: Outcome) -> Outcome:
    """The first model's outcome, with the others among its baselines."""
    means = {other.model: other.prediction.mean for other in others}
    scores = {other.model: other.metrics["scores"][other.model] for other in (first, *others)}
    metrics = {**first.metrics, "scores": {**scores, **first.metrics["scores"]}}
    return replace(first, baselines={**means, **first.baselines}, metrics=metrics)
