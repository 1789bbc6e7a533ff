"""A plugin's own RelBench classes as a task, and our forecast as that task's predictions."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from relbench.base import Database, EntityTask, Table

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.sources.relbench_folder import Keys, last_step_over, linked
from gnban_rdl.data.spec import TaskSpec, table_spec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.history import ROW_COUNT, Sales, find_sales, own_labels


class Adopted(NamedTuple):
    spec: TaskSpec
    db: Database
    sales: Sales


def adopt(task: EntityTask, name: str) -> tuple[TaskSpec, dict[str, pd.DataFrame]]:
    """The task and its tables. `task.forecast` may hold any keys of a task file, and wins over what is inferred."""
    spec, db, _ = _adopted(task, name)
    tables = {name: table for name, table in db.table_dict.items() if spec.sql or name in spec.tables}
    return spec, {name: _without_later_rows(task, spec, table) for name, table in tables.items()}


def score_own(
    task: EntityTask, keys: pd.DataFrame, dates: pd.DatetimeIndex, mean: np.ndarray
) -> tuple[pd.DataFrame, dict[str, float]] | None:
    """The task's test table with a `forecast` in every row, and the task's own scores of that.

    None unless the task's labels are sums of the target, and `dates` are its test windows.
    """
    spec, db, sales = _adopted(task, "own")
    first_step = _first_step(spec, _origin(task, db.table_dict[spec.sales], spec))
    if not sales.summed or list(keys) != [sales.key] or dates[0] != first_step:
        return None
    test = task.get_table("test", mask_input_cols=False, db=db)
    window = ((test.df[task.time_col] - task.dataset.test_timestamp) / task.timedelta).round().astype(int).to_numpy()
    sums = mean.reshape(len(mean), -1, spec.horizon).sum(2, dtype=float)  # [series, windows]
    if window.max() >= sums.shape[1]:
        return None
    series = pd.Index(keys[sales.key].astype(int)).get_indexer(test.df[task.entity_col].astype(int))
    forecast = np.where(series >= 0, sums[series, window], _newcomers_mean(task, db, sales))
    scores = task.evaluate(forecast, test) if hasattr(task, "metrics") else {}
    return test.df.assign(forecast=forecast), {name: float(score) for name, score in scores.items()}


def _adopted(task: EntityTask, name: str) -> Adopted:
    db = task.get_db(upto_test_timestamp=False)
    stated = getattr(task, "forecast", {})
    sales = find_sales(task, db, stated)
    table, step = db.table_dict[sales.table], Step(stated.get("step", Step.DAY))
    if sales.target == ROW_COUNT:
        table.df = table.df.assign(**{ROW_COUNT: 1})
    inferred = {
        "id": sales.key,
        "time": table.time_col,
        "target": sales.target,
        "sales": sales.table,
        "step": step.name,
        "horizon": round(task.timedelta / pd.Timedelta(days=step.days)),
        "windows": task.num_eval_timestamps,
    }
    if sales.summed:  # the labels count every row, however alike two are
        inferred["repeats"] = "sum"
    fields = inferred | stated | {"name": name, "tables": {sales.table: {}} | stated.get("tables", {})}
    if "origin" not in fields:
        fields["origin"] = step.written(_origin(task, table, TaskSpec.model_validate(fields)))
    schema = {
        name: Keys(list(table.df), table.pkey_col, table.time_col, table.fkey_col_to_pkey_table)
        for name, table in db.table_dict.items()
    }
    return Adopted(linked(TaskSpec.model_validate(fields), schema), db, sales)


def _origin(task: EntityTask, sales: Table, spec: TaskSpec) -> pd.Timestamp:
    """The last step that is over at the instant `test_timestamp`. Rows timed at noon make that the day before."""
    times = _local(sales.df[sales.time_col], spec).dropna()
    # Which rows make a step is for the reader of the sales to say, so it is shown their times.
    rows = pd.DataFrame({"time": times.dt.floor("h").unique(), "units": 1})
    keys: dict[str, Any] = {"step": spec.step, "week_start": spec.week_start, "missing": "unknown"}
    dates = load_panel(table_spec(None, [], "time", "units", 1, **keys), frames={"sales": rows}).dates
    position = last_step_over(dates, times, _instant(task, spec))
    if position is not None and position < 0:
        raise GnbanError(f"No step of {spec.sales} is over by the data set's test_timestamp.")
    return dates[-1 if position is None else position]


def _without_later_rows(task: EntityTask, spec: TaskSpec, table: Table) -> pd.DataFrame:
    """Another table may have rows within the origin's step, yet after the instant. Only their known columns count."""
    if not table.time_col or "origin" in getattr(task, "forecast", {}):
        return table.df
    times = _local(table.df[table.time_col], spec)
    later = (times > _instant(task, spec)) & (times < _first_step(spec, pd.Timestamp(spec.origin)))
    if not later.any():
        return table.df
    kept = {table.time_col, table.pkey_col, *table.fkey_col_to_pkey_table, *spec.known}
    return table.df.assign(**{name: table.df[name].mask(later) for name in table.df if name not in kept})


def _first_step(spec: TaskSpec, origin: pd.Timestamp) -> pd.Timestamp:
    return Step(spec.step or Step.DAY).calendar(origin, 2)[1]


def _instant(task: EntityTask, spec: TaskSpec) -> pd.Timestamp:
    return _local(pd.Series([task.dataset.test_timestamp]), spec).iloc[0]


def _local(times: pd.Series, spec: TaskSpec) -> pd.Series:
    """The times on the wall clock that the task's steps follow."""
    return (times.dt.tz_convert(spec.timezone) if times.dt.tz and spec.timezone else times).dt.tz_localize(None)


def _newcomers_mean(task: EntityTask, db: Database, sales: Sales) -> float:
    """What the entities that had no history at the validation window sold in it, on average."""
    labels, table = own_labels(task, db), db.table_dict[sales.table]
    seen = table.upto(task.dataset.val_timestamp).df[sales.key]
    new = labels.loc[~labels[task.entity_col].isin(seen), task.target_col]
    return float(new.mean()) if len(new) else 0.0
