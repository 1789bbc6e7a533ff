"""Which column of a RelBench database is the history that a task asks to forecast."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from relbench.base import Database, EntityTask, Table

from gnban_rdl.errors import GnbanError

ROW_COUNT = "row_count"  # the target of a task that counts rows
TOLERANCE = 1e-4  # labels may have been summed in float32


class Sales(NamedTuple):
    table: str
    key: str  # its column that refers to the entity
    target: str
    summed: bool = False  # whether the task's label is the target's sum over `timedelta`


def find_sales(task: EntityTask, db: Database, stated: dict[str, Any]) -> Sales:
    """The column whose sums are the task's validation labels, or else the one that is named like its target."""
    candidates = [
        Sales(name, key, target)
        for name, table in db.table_dict.items()
        for key, parent in table.fkey_col_to_pkey_table.items()
        if parent == task.entity_table and table.time_col and stated.get("sales", name) == name
        for target in (*table.df, ROW_COUNT)
        if stated.get("target", target) == target
    ]
    candidates.sort(key=lambda sales: sales.target != task.target_col)
    labels = own_labels(task, db)
    for sales in candidates:
        if _sums_to(labels, task, db.table_dict[sales.table], sales):
            return sales._replace(summed=True)
    target = stated.get("target", task.target_col)
    named = [sales for sales in candidates if sales.target == target]
    if len({sales.table for sales in named}) != 1:
        raise GnbanError(
            f"One timed table should refer to {task.entity_table} and hold {target!r}, or a column whose sums are "
            'the labels. Name the history on the task: forecast = {"sales": TABLE, "target": COLUMN}.'
        )
    return named[0]


def own_labels(task: EntityTask, db: Database) -> pd.DataFrame:
    """The validation labels, which end by `test_timestamp`. A task need not define any."""
    try:
        return task.get_table("val", db=db).df
    except NotImplementedError:
        return pd.DataFrame(columns=[task.time_col, task.entity_col, task.target_col])


def _sums_to(labels: pd.DataFrame, task: EntityTask, table: Table, sales: Sales) -> bool:
    values = table.df.get(sales.target, pd.Series(1, table.df.index))
    numbers = all(pd.api.types.is_numeric_dtype(column) for column in (values, labels[task.target_col]))
    if not numbers or not labels[task.target_col].any():
        return False
    times = table.df[table.time_col]
    for start, rows in labels.groupby(task.time_col):
        inside = (times > start) & (times <= start + task.timedelta)
        sums = values[inside].groupby(table.df.loc[inside, sales.key]).sum()
        found = sums.reindex(rows[task.entity_col], fill_value=0).to_numpy(float)
        if not np.allclose(found, rows[task.target_col].fillna(0).to_numpy(float), rtol=TOLERANCE):
            return False
    return True
