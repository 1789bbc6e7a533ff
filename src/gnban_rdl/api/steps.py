"""The steps around a model's `fit`: select what it may see, predict, and score."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import History, Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.predictions import end_to_end, predicted
from gnban_rdl.forecasters.protocol import QUANTILES, Forecaster, Options, Prediction
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.scorer import Scorer
from gnban_rdl.scoring.selection import top_series


@dataclass(frozen=True)
class Selection:
    """The series and steps to forecast."""

    spec: TaskSpec
    histories: list[History]  # one for each window of the task; their horizons lie end to end
    actual: np.ndarray | None = None  # [series, dates], NaN where unknown; None for the future
    left_out: dict[str, int] = field(default_factory=dict)  # how many series, by reason

    @property
    def history(self) -> History:
        """What a model may learn from."""
        return self.histories[0]

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.histories[-1].dates[self.history.observed :]


def select_future(spec: TaskSpec, panel: Panel) -> Selection:
    """The horizon after the last observed step."""
    top = top_series(spec, panel, panel.origin)
    left_out = {"not_started": 0, "not_top": len(panel) - len(top)}
    history = (
        top if isinstance(top, History) and top.horizon == spec.horizon else top.history(panel.origin, spec.horizon)
    )
    return Selection(spec, [history], left_out=left_out)


def select_test(spec: TaskSpec, panel: Panel, origin: pd.Timestamp) -> Selection:
    """The test split of the task's RelBench `EntityTask`, which starts after `origin`."""
    from gnban_rdl.relbench_io.dataset import ForecastDataset  # RelBench is slow to import, and only scores need it
    from gnban_rdl.relbench_io.task import ForecastTask

    task = ForecastTask(ForecastDataset(spec, panel, origin))
    return Selection(spec, task.histories("test"), task.labels("test"), task.dataset.left_out)


def predict(
    selection: Selection,
    forecaster: Forecaster,
    name: str,
    quantiles: tuple[float, ...] = QUANTILES,
    explain: bool = False,
) -> Outcome:
    """A fitted model's forecast of every window. `explain` adds the attention weights of the first."""
    seconds: dict[str, float] = {}
    with timed(seconds, "predict"):
        prediction = _forecast(selection, forecaster, quantiles, explain)
    if not np.isfinite(prediction.mean).all():
        raise GnbanError(f"The model {name} gave forecasts that are not finite numbers.")
    return with_seconds(outcome_of(selection, name, prediction), seconds)


def outcome_of(selection: Selection, name: str, prediction: Prediction) -> Outcome:
    spec, history = selection.spec, selection.history
    metrics = {**facts(selection, name), "seconds": {}, "scores": {}}
    return Outcome(spec.name, name, spec.target, history, selection.dates, prediction, selection.actual, {}, metrics)


def score(selection: Selection, *outcomes: Outcome, baselines: bool = True) -> list[Outcome]:
    """Forecasts of one selection, each with its own scores first, then the other forecasts' and the baselines'."""
    spec, seconds = selection.spec, dict[str, float]()
    assert selection.actual is not None, "the future cannot be scored"
    with timed(seconds, "score"):
        rules = _baselines(selection) if baselines else {}
        persistence = rules["naive"].mean if rules else None
        scorer = Scorer(
            selection.history,
            selection.actual,
            persistence,
            spec.start,
            spec.levels,
            selection.history.price,
        )
        own = {outcome.model: outcome.prediction for outcome in outcomes}
        predictions = own | {name: rule for name, rule in rules.items() if name not in own}
        paths = {outcome.model: outcome.paths for outcome in outcomes}
        scores = {name: scorer.scores(prediction, paths.get(name)) for name, prediction in predictions.items()}

    def scored(outcome: Outcome) -> Outcome:
        rivals = {name: rival.mean for name, rival in predictions.items() if name != outcome.model or name in rules}
        metrics = {**outcome.metrics, "scores": {outcome.model: scores[outcome.model], **scores}}
        return with_seconds(replace(outcome, baselines=rivals, metrics=metrics), seconds)

    return list(map(scored, outcomes))


def score_as_plugin(task: Any, outcome: Outcome) -> Outcome:
    """With a prediction for each test row of a plugin's own `EntityTask`, and that task's scores of them."""
    from gnban_rdl.relbench_io.adopt import score_own

    if (own := score_own(task, outcome.history.keys, outcome.dates, outcome.prediction.mean)) is None:
        return outcome
    rows, scores = own
    return replace(
        outcome, tables={**outcome.tables, "relbench": rows}, metrics={**outcome.metrics, "relbench": scores}
    )


def facts(selection: Selection, model: str) -> dict[str, Any]:
    """What metrics.json says of the data."""
    history = selection.history
    return {
        "task": selection.spec.name,
        "model": model,
        "origin": history.step.written(history.origin),
        "horizon": history.horizon,
        "step": history.step,
        "windows": len(selection.histories),
        "series": len(history),
        "left_out": selection.left_out,
        "fingerprint": history.fingerprint,
        "notes": list(history.notes),
        "findings": list(map(asdict, history.findings)),
    }


@contextmanager
def timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    start = perf_counter()
    yield
    seconds[stage] = round(perf_counter() - start, 3)


def with_seconds(outcome: Outcome, seconds: Mapping[str, float]) -> Outcome:
    return replace(outcome, metrics={**outcome.metrics, "seconds": {**outcome.metrics["seconds"], **seconds}})


def _forecast(
    selection: Selection, forecaster: Forecaster, quantiles: tuple[float, ...] = (), explain: bool = False
) -> Prediction:
    windows = selection.histories
    return end_to_end(
        [predicted(forecaster, window, quantiles, explain and window is windows[0]) for window in windows]
    )


def _baselines(selection: Selection) -> dict[str, Prediction]:
    names = ["seasonal-naive", "naive", "mean"]
    if selection.history.observed > selection.history.step.year:
        names.append("last-year")
    return {rule.model: _forecast(selection, forecaster_class(rule)(rule)) for rule in map(Options, names)}
