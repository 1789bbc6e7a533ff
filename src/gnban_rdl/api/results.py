"""What the verbs return, and how it shows itself in a notebook."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Self

import pandas as pd

from gnban_rdl.data.findings import Finding
from gnban_rdl.scoring.outcome import Outcome

SCORES = (
    "wrmsse_vol",
    "wrmsse_uw",
    "wrmsse_m5",
    "wspl_m5",
    "bias",
    "ntae",
    "win_rate",
    "mape_p90",
    "mape_variance",
    "pinball",
)
HEADLINE = ("wrmsse_vol", "wrmsse_uw", "wrmsse_m5", "wspl_m5", "ntae", "bias", "win_rate", "pinball", "coverage_95")


@dataclass(frozen=True, repr=False)
class Result:
    """A scored forecast, as `run`, `backtest` and `score` return it.

    Attributes:
        forecast: a row for each series and date, with `actual`.
        scores: a row for each model and origin, the baselines included.
        by_level: the errors at each level of the hierarchy, for each model and origin.
        by_step: the errors at each step ahead, for each model and origin.
        metrics: the content of metrics.json.

    Example:
        result = gnban.backtest("task.yaml", models=["gnban", "mean"])
        result.summary()
        result.plot()
    """

    forecast: pd.DataFrame
    scores: pd.DataFrame
    by_level: pd.DataFrame
    by_step: pd.DataFrame
    metrics: dict[str, Any]
    outcome: Outcome  # the arrays behind the tables

    @classmethod
    def of(cls, forecast: pd.DataFrame, outcome: Outcome, metrics: dict[str, Any]) -> Self:
        runs = metrics.get("runs", [metrics])
        scored = {(model, run["origin"]): scores for run in runs for model, scores in run["scores"].items()}

        def table(rows: Callable[[Mapping[str, Any]], Iterable[Mapping[str, Any]]]) -> pd.DataFrame:
            return pd.DataFrame(
                {"model": model, "origin": pd.Timestamp(origin), **row}
                for (model, origin), scores in scored.items()
                for row in rows(scores)
            )

        by_level, by_step = table(lambda s: s["by_level"]), table(lambda s: s["by_step"])
        return cls(forecast, table(lambda s: [_single_numbers(s)]), by_level, by_step, metrics, outcome)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What was wrong with the data, and what was done about it."""
        return self.outcome.history.findings

    @property
    def breaches(self) -> list[str]:
        """The limits given to `score` that were passed, a sentence each."""
        return self.metrics.get("breaches", [])

    def over_time(self) -> pd.DataFrame:
        """Each forecast's error and bias at each origin, and on how many `steps` with known sales they rest."""
        rows = [
            {
                "model": run["model"],
                "origin": pd.Timestamp(run["origin"]),
                "steps": sum(step["ntae"] is not None for step in scores["by_step"]),
                **{name: _single_numbers(scores)[name] for name in ("ntae", "bias", "wrmsse_vol")},
            }
            for run in self.metrics.get("runs", [self.metrics])
            for scores in [run["scores"][run["model"]]]
        ]
        return pd.DataFrame(rows)

    def summary(self) -> pd.DataFrame:
        """Each model's mean over the origins. A score that is undefined at one origin has no mean."""
        return self.scores.drop(columns="origin").groupby("model", sort=False).agg(lambda s: s.mean(skipna=False))

    def headline(self) -> pd.DataFrame:
        """The main scores of `summary`, rounded for reading."""
        digits = {name: 4 if name.startswith(("wrmsse", "wspl", "pinball")) else 2 for name in HEADLINE}
        return self.summary()[list(HEADLINE)].dropna(axis=1, how="all").round(digits)

    def plot(self, series: Mapping[str, object] | None = None) -> Any:
        """The forecast beside what happened, as a figure that a notebook shows and that `.save(path)` writes.

        Args:
            series: the ids of one series, such as `{"store": "a", "item": "x"}`. By default all are shown.
        """
        return _figure(self.outcome, series)

    def __repr__(self) -> str:
        return repr(self.headline())

    def _repr_html_(self) -> str:
        history, origins = self.outcome.history, self.scores["origin"]
        dates = " to ".join(dict.fromkeys(map(history.step.written, (origins.min(), origins.max()))))
        scope = f"{len(history):,} series, {history.step.span(history.horizon)} ahead of {dates}"
        lines = [f"{self.outcome.task}: {scope}.", *map(str, self.findings)]
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + self.headline().to_html(na_rep="")


class _ForecastPlot(pd.plotting.PlotAccessor):
    def __init__(self, table: pd.DataFrame, outcome: Outcome) -> None:
        super().__init__(table)
        self._outcome = outcome

    def __call__(self, *args: Any, **options: Any) -> Any:
        """The forecast with its history and intervals; `series=` takes the ids of one. Other arguments are pandas'."""
        ours = options.keys() <= {"series"} and all(isinstance(arg, Mapping) for arg in args)
        return _figure(self._outcome, *args, **options) if ours else super().__call__(*args, **options)


def plottable(table: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The same plain frame, whose own `.plot()` now draws the forecast. Frames made from it are as pandas has them."""
    vars(table)["plot"] = _ForecastPlot(table, outcome)
    return table


def _figure(outcome: Outcome, series: Mapping[str, object] | None = None) -> Any:
    from gnban_rdl import report

    return report.figure(outcome, series)


def _single_numbers(scores: Mapping[str, Any]) -> dict[str, float]:
    values = {
        **{name: scores[name] for name in SCORES},
        "coverage_95": scores["coverage"].get("95"),
        "undefined": scores["undefined"]["rmsse"],
    }
    return {name: float("nan") if value is None else value for name, value in values.items()}
