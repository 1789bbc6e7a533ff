"""The steps in a row at one origin, for any forecaster."""

from dataclasses import replace

import pandas as pd

from gnban_rdl.api import steps
from gnban_rdl.api.steps import Selection
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.forecasters.names import is_gnban
from gnban_rdl.forecasters.protocol import QUANTILES, Forecaster, Options
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.selection import origins


def task_options(spec: TaskSpec, options: Options) -> Options:
    """`options` with what the task says to the model. The user's own settings win."""
    paper = spec.paper if options.recipe == "paper" and is_gnban(options.model) else {}
    return replace(options, start=str(spec.start) if spec.start else None, settings={**paper, **options.settings})


def evaluate(
    spec: TaskSpec,
    panel: Panel,
    forecaster: Forecaster,
    origin: pd.Timestamp | None = None,
    *,
    name: str | None = None,
    quantiles: tuple[float, ...] = QUANTILES,
    explain: bool = False,
) -> Outcome:
    """Fit up to `origin` (by default the task's), forecast, and score the steps that the panel holds.

    `outcome.metrics["scores"][outcome.model]` has the scores; there are none from the panel's last observed step.
    """
    [origin] = origins(spec, panel, last=origin)
    scored = origin < panel.origin
    selection = steps.select_test(spec, panel, origin) if scored else steps.select_future(spec, panel)
    outcome = fit_and_predict(selection, forecaster, name or type(forecaster).__name__.lower(), quantiles, explain)
    return steps.score(selection, outcome)[0] if scored else outcome


def fit_and_predict(
    selection: Selection,
    forecaster: Forecaster,
    name: str,
    quantiles: tuple[float, ...] = QUANTILES,
    explain: bool = False,
) -> Outcome:
    seconds: dict[str, float] = {}
    with steps.timed(seconds, "fit"):
        forecaster.fit(selection.history)
    return steps.with_seconds(steps.predict(selection, forecaster, name, quantiles, explain), seconds)
