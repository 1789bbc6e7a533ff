"""The verbs of a nightly job: write the future rows to fill in, and forecast with a fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gnban_rdl.api import inputs
from gnban_rdl.api.evaluate import evaluate, timed
from gnban_rdl.api.inputs import Data, Names, Table, Task
from gnban_rdl.api.model import Model, change_table
from gnban_rdl.api.results import deliver, output, write_tables
from gnban_rdl.data.future import future_rows, missing_rows
from gnban_rdl.runtime import ranks
from gnban_rdl.scoring.selection import top_series
from gnban_rdl.storage.tables import write_table


def predict(
    model: Model | str | Path,
    data: Data = None,
    *,
    future: Table | None = None,
    what_if: Table | None = None,
    allow_missing: bool = False,
    quantiles: Sequence[float] = (),
    by: Names | None = None,
    out: str | Path | None = None,
    csv: bool = False,
    device: str | None = None,
) -> pd.DataFrame:
    """Forecast the steps after the end of `data` with a fitted model, or with the one in a folder.

    `future` fills in the known columns. `what_if` then changes them, and the forecast gains a column `change`.
    """
    wanted = inputs.with_quantiles(quantiles)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with timed(seconds, "load"):
            model = _opened(model, data, future, device)
            spec, history = model.spec, model.history
        groups = inputs.grouping(history, by)
        if not allow_missing:
            inputs.refuse_missing(spec, history)
        if what_if is not None:
            history = inputs.changed(spec, history, what_if)
        outcome = evaluate(
            spec,
            history,
            model.forecaster,
            history.origin,
            name=model.options.model,
            quantiles=wanted,
            explain=bool(folder),
            fit=False,
        )
        extra: dict[str, np.ndarray] = {}
        if what_if is not None:
            before, after = np.concatenate(ranks.gather(model.unchanged)), outcome.prediction.mean
            extra["change"] = after - before
            if folder and ranks.rank() == 0:
                write_tables(folder, {"what_if": change_table(outcome.history, before, after)}, csv)
        return deliver(outcome, model, folder, groups, csv, seconds, extra).forecast


def future(
    task: Task | Model, data: Data = None, *, missing: bool = False, out: str | Path | None = None
) -> pd.DataFrame:
    """The rows after the end of the data, with the known columns to fill in; with `missing`, only incomplete ones.

    `task` may also be a model or its folder.
    """
    if isinstance(task, Model) or (isinstance(task, str | Path) and _holds_model(Path(task))):
        model = _opened(task, data, None, "cpu")
        spec, history = model.spec, model.history
    else:
        source = inputs.open_source(task, data)
        spec, history = source.spec, inputs.latest(source.spec, source.panel(), None)
    rows = (missing_rows if missing else future_rows)(spec, top_series(spec, history, history.origin))
    if out is not None:
        write_table(rows, Path(out))
    return rows


def _holds_model(path: Path) -> bool:
    return (path / "model.json").exists() or (path / "model").is_dir()


def _opened(model: Model | str | Path, data: Data, future: Table | None, device: str | None) -> Model:
    if not isinstance(model, Model):
        return Model.load(model, data, future, device)
    if data is None and future is None:
        return model
    return replace(model, data=model.data if data is None else data, future=future)
