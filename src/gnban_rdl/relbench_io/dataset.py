"""A task's panel as a RelBench `Dataset`."""

import pandas as pd
from relbench.base import Database, Dataset

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.relbench_io.tables import Tables
from gnban_rdl.scoring.selection import origins, started_series, top_series


class ForecastDataset(Dataset):
    """The series that a task is scored on, and its splits. No table is built before `get_db()`.

    The tables are `series`, `calendar` and `sales`, and one for each other column that varies in time. RelBench hides a
    row until its time. So the last kind are timed by `known_at`, the step from which a forecast may use the row, and
    `get_db()` and temporal samplers keep exactly the horizon's known values.

    Args:
        spec: The task.
        panel: All its data.
        origin: The last step before the test window. By default the task's own, or else the latest that fits.
    """

    def __init__(self, spec: TaskSpec, panel: Panel, origin: pd.Timestamp | None = None) -> None:
        self.spec = spec
        [self.test_timestamp] = origins(spec, panel, last=origin)
        one_step = panel.step.calendar(panel.dates[0], 1).freq
        self.val_timestamp = self.test_timestamp - spec.horizon * spec.windows * one_step
        top = top_series(spec, panel, self.test_timestamp)
        self.panel = started_series(top, self.test_timestamp)
        self.left_out = {"not_started": len(top) - len(self.panel), "not_top": len(panel) - len(top)}

    def __repr__(self) -> str:
        return f"ForecastDataset({self.spec.name!r})"

    def make_db(self) -> Database:
        return Database({name: table.whole() for name, table in Tables(self.spec, self.panel).items()})
