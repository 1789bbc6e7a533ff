"""The views of an outcome's series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gnban_rdl.report.causes import with_causes
from gnban_rdl.report.drivers import drivers_of
from gnban_rdl.report.record import record
from gnban_rdl.report.views import Context, Views, recent_steps
from gnban_rdl.scoring import errors
from gnban_rdl.scoring.outcome import Outcome

WIDEST = 0.95  # a wider interval flattens the chart
PLANS = ("orders", "elasticity", "what_if")  # tables with a row for each series


def views_of(outcome: Outcome) -> Views:
    history, prediction, scenario = outcome.history, outcome.prediction, outcome.scenario
    drivers = drivers_of(outcome, min(recent_steps(history.step), history.observed))
    context = Context(
        task=outcome.task,
        model=outcome.model,
        target=outcome.target_name,
        step=history.step,
        ids=list(history.keys.columns),
        first=history.step.written(history.dates[0]),
        observed=history.observed,
        ahead=len(outcome.dates),
        intervals=_intervals(sorted(prediction.quantiles)),
        node_lags=[] if prediction.node_lags is None else prediction.node_lags.tolist(),
        categories={name: driver.labels for name, driver in drivers.items() if driver.labels},
        flags=[name for name, driver in drivers.items() if driver.is_flag],
        scenario=list(scenario.changes) if scenario else None,
        cautions=list(scenario.cautions) if scenario else [],
    )
    attributes = history.static.drop(columns=context.ids, errors="ignore").select_dtypes(exclude="floating")
    labels = pd.concat([history.keys, attributes], axis=1).astype("string").fillna("")
    facts = {"rate": errors.mean(history.target[:, -context.recent :], 1)} | record(outcome, context)
    for name in outcome.tables.keys() & PLANS:
        numbers = outcome.tables[name].iloc[:, len(context.ids) :].select_dtypes(["number", "bool"])
        facts |= {f"{name}:{column}": values.to_numpy(float, na_value=np.nan) for column, values in numbers.items()}
    views = with_causes(Views(context, labels, _arrays(outcome, context), facts), drivers)
    return replace(views, arrays={name: array.astype(np.float32, copy=False) for name, array in views.arrays.items()})


def _arrays(outcome: Outcome, context: Context) -> dict[str, np.ndarray]:
    prediction = outcome.prediction
    arrays = {"history": outcome.history.target[:, -context.shown :], "forecast": prediction.mean}
    if outcome.actual is not None:
        arrays |= {"actual": outcome.actual, "compared": np.where(np.isnan(outcome.actual), np.nan, prediction.mean)}
    if outcome.scenario:
        arrays["before"] = outcome.scenario.before
    arrays |= {f"quantile:{level}": prediction.quantiles[level] for pair in context.intervals for level in pair}
    arrays |= {f"part:{name}": values for name, values in prediction.parts.items()}
    arrays |= {f"effect:{name}": values for name, values in prediction.effects.items()}
    return arrays | {f"attention:{name}": values for name, values in prediction.attention.items()}


def _intervals(levels: list[float]) -> list[list[float]]:
    """The widest central interval that can be drawn, and the narrowest."""
    rounded = {round(level, 6): level for level in levels}
    pairs = [[low, rounded[high]] for low in levels if (high := round(1 - low, 6)) in rounded and low < high]
    pairs = [pair for pair in pairs if round(pair[1] - pair[0], 6) <= WIDEST] or pairs[-1:]
    return pairs[:1] + pairs[1:][-1:]
