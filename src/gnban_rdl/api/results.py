"""What the verbs return, and what they put in an output folder."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gnban_rdl.api.model import Model
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.folder import Folder, writing
from gnban_rdl.storage.tables import forecast_table, totals_table, write_table

SCORES = ("wrmsse_vol", "wrmsse_uw", "wrmsse_m5", "bias", "ntae", "win_rate", "mape_p90", "mape_variance", "pinball")


@dataclass(frozen=True, repr=False)
class Result:
    """A scored forecast. The score tables have a row for each model and origin."""

    forecast: pd.DataFrame
    scores: pd.DataFrame
    by_level: pd.DataFrame
    by_step: pd.DataFrame
    metrics: dict[str, Any]  # the content of metrics.json

    @classmethod
    def of(cls, forecast: pd.DataFrame, runs: Sequence[Mapping[str, Any]], metrics: dict[str, Any]) -> Self:
        scored = {(model, run["origin"]): s for run in runs for model, s in run.get("scores", {}).items()}

        def table(rows: Any) -> pd.DataFrame:
            return pd.DataFrame(
                {"model": model, "origin": pd.Timestamp(origin), **row}
                for (model, origin), scores in scored.items()
                for row in rows(scores)
            )

        by_level, by_step = table(lambda s: s["by_level"]), table(lambda s: s["by_step"])
        return cls(forecast, table(lambda s: [_headline(s)]), by_level, by_step, metrics)

    def summary(self) -> pd.DataFrame:
        """Each model's mean over the origins. A score that is undefined at one origin has no mean."""
        return self.scores.drop(columns="origin").groupby("model", sort=False).agg(lambda s: s.mean(skipna=False))

    def __repr__(self) -> str:
        return repr(self.summary() if len(self.scores) else self.forecast)


@contextmanager
def output(out: str | Path | None) -> Iterator[Folder | None]:
    """The held output folder, if the caller wants one."""
    ranks.start()
    with nullcontext() if out is None else writing(Path(out)) as folder:
        yield folder


def provenance(options: Options, forecaster: Forecaster) -> dict[str, Any]:
    """What metrics.json says of how a forecast was made."""
    description, _ = forecaster.state()
    return {
        "version": version("gnban-rdl"),
        "recipe": options.recipe,
        "seed": options.seed,
        "settings": description.get("settings", {}),
        "training": description.get("training", {}),
        "peak_memory_mib": _peak_memory_mib(),
    }


def deliver(
    outcome: Outcome,
    model: Model,
    folder: Folder | None,
    by: list[str] | None,
    csv: bool,
    seconds: Mapping[str, float],
    extra: Mapping[str, np.ndarray] | None = None,
) -> Result:
    """Fill the output folder. The result's forecast is summed where `by` names a grouping."""
    table = forecast_table(outcome, extra)
    if folder and ranks.world() > 1:
        mine = table if ranks.rank() else table[: ranks.share(len(outcome.history)).stop * len(outcome.dates)]
        write_table(mine, folder.staging / "forecast.parquet" / f"part-{ranks.rank():05d}.parquet")
    if ranks.rank() > 0:
        return Result.of(table, [], {})

    seconds = {**seconds, **outcome.metrics["seconds"]}
    metrics = {**outcome.metrics, **provenance(model.options, model.forecaster), "seconds": seconds}
    tables = {"forecast": table} if by is None else {"forecast": table, "totals": totals_table(outcome, by, extra)}
    if folder:
        write_tables(folder, tables, csv)
        model.write(folder.staging / "model")
        write_report(folder, replace(outcome, metrics=metrics))
        metrics["peak_memory_mib"] = _peak_memory_mib()
        write_metrics(folder, metrics)
    return Result.of(tables.get("totals", table), [metrics], metrics)


def write_tables(folder: Folder, tables: Mapping[str, pd.DataFrame], csv: bool) -> None:
    for name, table in tables.items():
        if name != "forecast" or ranks.world() == 1:
            write_table(table, folder.staging / f"{name}.parquet")
        if csv:
            write_table(table, folder.staging / f"{name}.csv")


def write_report(folder: Folder, outcome: Outcome) -> None:
    from gnban_rdl import report

    report.write(outcome, folder.staging)


def write_metrics(folder: Folder, metrics: Mapping[str, Any]) -> None:
    (folder.staging / "metrics.json").write_text(json.dumps(metrics, indent=1))


def _headline(scores: Mapping[str, Any]) -> dict[str, float]:
    values = {
        **{name: scores[name] for name in SCORES},
        "coverage_95": scores["coverage"].get("95"),
        "undefined": scores["undefined"]["rmsse"],
    }
    return {name: float("nan") if value is None else value for name, value in values.items()}


def _peak_memory_mib() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
