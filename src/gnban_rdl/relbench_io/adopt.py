"""A plugin's own RelBench classes as a task: its keys say how the tables join."""

from typing import Any

import pandas as pd
from relbench.base import EntityTask, Table

from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError


def adopt(task: EntityTask, name: str) -> tuple[TaskSpec, dict[str, pd.DataFrame]]:
    """The task and its tables. `task.forecast` may hold any keys of a task file, and wins over what is inferred."""
    tables = task.get_db(upto_test_timestamp=False).table_dict
    stated = dict(getattr(task, "forecast", {}))
    target = stated.get("target", task.target_col)
    holders = [
        table_name
        for table_name, table in tables.items()
        if table.time_col and target in table.df and task.entity_table in table.fkey_col_to_pkey_table.values()
    ]
    sales = stated.get("sales", holders[0] if len(holders) == 1 else None)
    if sales not in holders:
        raise GnbanError(
            f"One timed table should refer to {task.entity_table} and hold {target!r}. "
            'Name the history on the task: forecast = {"sales": TABLE, "target": COLUMN}.'
        )
    entity = next(key for key, to in tables[sales].fkey_col_to_pkey_table.items() if to == task.entity_table)
    attributes = _attribute_tables(tables, task.entity_table, entity)
    joins: dict[str, dict[str, Any]] = {sales: {}}
    joins |= {table: {"keys": {tables[table].pkey_col: key}} for table, key in attributes.items()}
    for table_name, table in tables.items():
        parents = table.fkey_col_to_pkey_table
        keys = {key: attributes[parent] for key, parent in parents.items() if parent in attributes}
        if table_name not in joins and table.time_col and (keys or not parents):
            joins[table_name] = {"keys": keys, "time": table.time_col}
    frames = {table: _without_links(tables[table], [*join.get("keys", [entity]), *attributes.values()])
              for table, join in joins.items()}  # fmt: skip
    frames |= {table: frames[table].drop(columns=tables[table].time_col or []) for table in attributes}
    step = stated.get("step", "day")
    inferred = {
        "name": name,
        "id": [entity],
        "time": tables[sales].time_col,
        "target": target,
        "sales": sales,
        "step": step,
        "horizon": round(task.timedelta / pd.Timedelta(days={"day": 1, "week": 7, "month": 30.4}[step])),
        "origin": task.dataset.test_timestamp.date(),
        "windows": task.num_eval_timestamps,
        "categorical": [*(key for key in attributes.values() if key != entity), *stated.pop("categorical", [])],
        "tables": {table: join | stated.get("tables", {}).get(table, {}) for table, join in joins.items()},
    }
    stated.pop("tables", None)
    return TaskSpec(**inferred | stated), frames


def _attribute_tables(tables: dict[str, Table], first: str, key: str) -> dict[str, str]:
    """`first` and all that it refers to, each with the column that refers to it."""
    found, queue = {first: key}, [first]
    for name in queue:
        for column, parent in tables[name].fkey_col_to_pkey_table.items():
            if parent not in found:
                found[parent] = column
                queue.append(parent)
    return found


def _without_links(table: Table, joined: list[str]) -> pd.DataFrame:
    """Row numbers and keys that join nothing here would otherwise be read as measurements."""
    return table.df.drop(
        columns=[key for key in (table.pkey_col, *table.fkey_col_to_pkey_table) if key and key not in joined]
    )
