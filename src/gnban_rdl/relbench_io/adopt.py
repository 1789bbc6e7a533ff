"""A plugin's own RelBench classes as a task."""

import pandas as pd
from relbench.base import EntityTask

from gnban_rdl.data.sources.relbench_folder import Keys, linked
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

STEP_DAYS = {"day": 1, "week": 7, "month": 30.4}


def adopt(task: EntityTask, name: str) -> tuple[TaskSpec, dict[str, pd.DataFrame]]:
    """The task and its tables. `task.forecast` may hold any keys of a task file, and wins over what is inferred."""
    tables = task.get_db(upto_test_timestamp=False).table_dict
    schema = {name: Keys(list(t.df), t.pkey_col, t.time_col, t.fkey_col_to_pkey_table) for name, t in tables.items()}
    stated = getattr(task, "forecast", {})
    target = stated.get("target", task.target_col)
    histories = [
        table
        for table, keys in schema.items()
        if keys.time and target in keys.columns and task.entity_table in keys.fkeys.values()
    ]
    sales = stated.get("sales", histories[0] if len(histories) == 1 else None)
    if sales not in histories:
        raise GnbanError(
            f"One timed table should refer to {task.entity_table} and hold {target!r}. "
            'Name the history on the task: forecast = {"sales": TABLE, "target": COLUMN}.'
        )
    step = stated.get("step", "day")
    inferred = {
        "id": next(key for key, parent in schema[sales].fkeys.items() if parent == task.entity_table),
        "time": schema[sales].time,
        "target": target,
        "sales": sales,
        "step": step,
        "horizon": round(task.timedelta / pd.Timedelta(days=STEP_DAYS[step])),
        "origin": task.dataset.test_timestamp.date(),
        "windows": task.num_eval_timestamps,
    }
    fields = inferred | stated | {"name": name, "tables": {sales: {}} | stated.get("tables", {})}
    spec = linked(TaskSpec.model_validate(fields), schema)
    return spec, {name: table.df for name, table in tables.items() if spec.sql or name in spec.tables}
