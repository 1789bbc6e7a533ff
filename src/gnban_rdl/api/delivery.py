"""What the verbs put in an output folder."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from gnban_rdl.api.model import Model
from gnban_rdl.api.results import Result, plottable
from gnban_rdl.api.totals import Request, samples_table, totals_table, with_paths, write_samples
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.folder import Folder, writing
from gnban_rdl.storage.tables import forecast_table, write_table


@contextmanager
def output(out: str | Path | None) -> Iterator[Folder | None]:
    """The held output folder, if the caller wants one. Under torchrun only the first process writes."""
    with nullcontext() if out is None or ranks.rank() > 0 else writing(Path(out)) as folder:
        yield folder


def deliver(outcome: Outcome, model: Model, request: Request, folder: Folder | None, csv: bool) -> Result:
    """One model's forecast as a result, and in the folder.

    The result's table is the samples if they have no folder to go to, or else the sums if there are any.
    """
    if folder or request:
        outcome = with_paths(outcome, model.forecaster, model.options.seed, request)
    totals = {"totals": totals_table(outcome, request)} if request.sums else {}
    metrics = {**outcome.metrics, **provenance(model.options, model.forecaster)}
    outcome = replace(outcome, metrics=metrics, tables={**outcome.tables, **totals})
    tables = {"forecast": forecast_table(outcome), **outcome.tables}
    returned = tables.get("totals", tables["forecast"])
    if folder:
        if request.samples:
            write_samples(outcome, request, folder.staging / "samples.parquet")
        write_tables(folder, tables, csv)
        model.write(folder.staging / "model")
        write_report(folder, outcome)
        metrics["peak_memory_mib"] = _peak_memory_mib()
        write_metrics(folder, metrics)
    elif request.samples:
        returned = samples_table(outcome, request)
    return Result.of(plottable(returned, outcome), outcome, metrics)


def deliver_comparison(runs: Sequence[Outcome], first: str, folder: Folder | None, csv: bool, **facts: Any) -> Result:
    """Scored forecasts of several models and origins, oldest first. The report opens on `first`'s latest."""
    shown = replace(next(run for run in reversed(runs) if run.model == first), runs=tuple(runs))
    tables = [forecast_table(run, labels={"model": run.model, "origin": run.history.origin}) for run in runs]
    metrics = {"task": shown.task, **facts, "runs": [run.metrics for run in runs]}
    result = Result.of(plottable(pd.concat(tables, ignore_index=True), shown), shown, metrics)
    if folder:
        write_tables(folder, {"forecast": result.forecast}, csv)
        for name in ("scores", "by_level", "by_step"):
            write_table(getattr(result, name), folder.staging / f"{name}.csv")
        write_report(folder, shown)
        write_metrics(folder, metrics)
    return result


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


def write_tables(folder: Folder, tables: Mapping[str, pd.DataFrame], csv: bool) -> None:
    for name, table in tables.items():
        write_table(table, folder.staging / f"{name}.parquet")
        if csv:
            write_table(table, folder.staging / f"{name}.csv")


def write_report(folder: Folder, outcome: Outcome) -> None:
    from gnban_rdl import report

    report.write(outcome, folder.staging)


def write_metrics(folder: Folder, metrics: Mapping[str, Any]) -> None:
    (folder.staging / "metrics.json").write_text(json.dumps(metrics, indent=1))


def _peak_memory_mib() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
