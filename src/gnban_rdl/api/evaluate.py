"""Fit, forecast and score at one origin, with any forecaster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import YEAR, Panel, calendar
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import GNBAN, MODELS, model_class
from gnban_rdl.forecasters.protocol import QUANTILES, Forecaster, Options, Prediction
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.scorer import Scorer
from gnban_rdl.scoring.selection import origins, started_series, top_series


def task_options(spec: TaskSpec, options: Options) -> Options:
    """`options` with what the task says to the model. The user's own settings win."""
    paper = spec.paper if options.recipe == "paper" and MODELS.get(options.model) == GNBAN else {}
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
    fit: bool = True,
) -> Outcome:
    """Forecast from `origin` (by default the task's) and score the steps that the panel holds.

    `outcome.metrics["scores"][outcome.model]` has the scores; there are none from the panel's last observed step.
    Under torchrun rank 0 gets the whole outcome, and any other rank its own share, unscored.
    """
    name = name or type(forecaster).__name__.lower()
    if fit or origin is None:
        [origin] = origins(spec, panel, last=origin)
    top = top_series(spec, panel, origin)
    scored = origin < panel.origin
    chosen = started_series(top, origin) if scored else top
    rolling = panel.dates[panel.position(origin) : panel.observed : spec.horizon][: spec.windows]
    histories = [chosen.history(day, spec.horizon) for day in rolling]
    history = histories[0]

    seconds: dict[str, float] = {}
    if fit:
        with timed(seconds, "fit"):
            forecaster.fit(history)
    with timed(seconds, "predict"):
        prediction = _join([forecaster.predict(h, quantiles, explain and h is history) for h in histories], axis=1)
    if not np.isfinite(prediction.mean).all():
        raise GnbanError(f"The model {name} gave forecasts that are not finite numbers.")
    prediction = _join(ranks.gather(prediction), axis=0)

    steps = slice(history.observed, history.observed + len(histories) * spec.horizon)
    dates = calendar(panel.dates[0], steps.stop, panel.step)[steps]
    actual = None
    if scored:
        actual = chosen.target[:, steps]
        actual = np.pad(actual, ((0, 0), (0, len(dates) - actual.shape[1])), constant_values=np.nan)
    if ranks.rank() > 0:
        mine = ranks.share(len(history))
        actual = None if actual is None else actual[mine]
        return Outcome(spec.name, name, spec.target, history.select(mine), dates, prediction, actual)

    baselines, scores = _baselines(histories), {}
    if actual is not None:
        with timed(seconds, "score"):
            scorer = Scorer(history, actual, baselines["naive"], spec.start, spec.levels, spec.price)
            rivals = {rival: Prediction(mean) for rival, mean in baselines.items() if rival != name}
            scores = {model: scorer.scores(forecast) for model, forecast in {name: prediction, **rivals}.items()}
    metrics = {
        **facts(spec, name, history),
        "windows": len(histories),
        "left_out": {"not_started": len(top) - len(chosen), "not_top": len(panel) - len(top)},
        "seconds": seconds,
        "scores": scores,
    }
    return Outcome(spec.name, name, spec.target, history, dates, prediction, actual, baselines, metrics)


def facts(spec: TaskSpec, model: str, history: Panel) -> dict[str, Any]:
    """What metrics.json says of the data."""
    return {
        "task": spec.name,
        "model": model,
        "origin": f"{history.origin:%Y-%m-%d}",
        "horizon": spec.horizon,
        "step": history.step,
        "series": len(history),
        "fingerprint": history.fingerprint,
        "notes": list(history.notes),
    }


@contextmanager
def timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = perf_counter()
    yield
    seconds[stage] = round(perf_counter() - start, 3)


def _baselines(histories: list[Panel]) -> dict[str, np.ndarray]:
    names = ["seasonal-naive", "naive", "mean"]
    if histories[0].observed > YEAR[histories[0].step]:
        names.append("last-year")
    models = {name: model_class(name)(Options(name)) for name in names}
    return {name: np.hstack([model.predict(history).mean for history in histories]) for name, model in models.items()}


def _join(pieces: list[Prediction], axis: int) -> Prediction:
    """One prediction from shares of the series (axis 0) or from windows (axis 1; attention is the first one's)."""
    if len(pieces) == 1:
        return pieces[0]

    def joined(field: str) -> dict:
        names = getattr(pieces[0], field)
        return {name: np.concatenate([getattr(piece, field)[name] for piece in pieces], axis) for name in names}

    return replace(
        pieces[0],
        mean=np.concatenate([piece.mean for piece in pieces], axis),
        quantiles=joined("quantiles"),
        parts=joined("parts"),
        effects=joined("effects"),
        attention=joined("attention") if axis == 0 else pieces[0].attention,
    )
