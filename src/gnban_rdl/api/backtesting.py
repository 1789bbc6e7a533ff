"""Several models side by side, each fitted afresh at several origins."""

from datetime import date
from pathlib import Path
from typing import Any

from gnban_rdl.api import inputs, steps
from gnban_rdl.api.choices import split_keywords, untrained
from gnban_rdl.api.delivery import deliver_comparison, output, provenance
from gnban_rdl.api.evaluate import fit_and_predict
from gnban_rdl.api.inputs import Names
from gnban_rdl.api.opening import Data, Task, open_source
from gnban_rdl.api.results import Result
from gnban_rdl.api.totals import with_paths
from gnban_rdl.errors import GnbanError
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.selection import top_rows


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
    """Score models on consecutive windows. Each model is trained afresh for each window.

    Args:
        task: a task or one table, as in `fit`.
        data: where the task's tables are, as in `fit`.
        windows: how many windows to score.
        models: the models' names. The baselines are always scored too.
        origin: the last observed step of the last window. By default as in `run`.
        out: a folder for the tables and the report. By default nothing is written.
        csv: also write the forecasts as CSV.
        **options: keys of a task file and the models' options, as in `fit`.

    Example:
        gnban.backtest(sales, id="item", time="date", target="units", horizon=14, windows=4).summary()
    """
    models = options.pop("model", models)
    if windows < 1 or not models:
        raise GnbanError("A backtest needs at least one window and one model.")
    if options.get("warm_start"):
        raise GnbanError("A backtest fits every model afresh, as an earlier model may have seen the scored days.")
    names = dict.fromkeys([models] if isinstance(models, str) else models)
    contenders, keys = zip(*(split_keywords({**options, "model": name}) for name in names), strict=True)
    with output(out) as folder:
        source = open_source(task, data, **keys[0])
        whole, days = inputs.held_out(source, windows, origin)
        inputs.warn(whole.findings)
        top = top_rows(source.spec, whole, days[0])
        runs: list[Outcome] = []
        for day in days:
            panel = (whole if day == days[0] else source.panel(day)).select(top)
            selection = steps.select_test(source.spec, panel, day)
            selection.left_out["not_top"] = len(whole) - len(panel)
            outcomes: list[Outcome] = []
            for contender in contenders:
                choices, forecaster = untrained(source.spec, contender, out)
                shown = bool(folder) and day == days[-1] and not outcomes  # the report opens on it
                outcome = fit_and_predict(selection, forecaster, choices.model, explain=shown)
                outcome.metrics.update(provenance(choices, forecaster))
                outcomes.append(
                    with_paths(outcome, forecaster, choices.seed) if shown or source.spec.levels else outcome
                )
            runs += steps.score(selection, *outcomes)
        return deliver_comparison(runs, contenders[0].model, folder, csv)
