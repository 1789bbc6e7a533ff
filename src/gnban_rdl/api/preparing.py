"""The verbs that look at data and train nothing."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gnban_rdl.api.inputs import Data, Task, held_out, open_source
from gnban_rdl.data.describe import describe
from gnban_rdl.data.propose import propose

if TYPE_CHECKING:
    from gnban_rdl.relbench_io.task import ForecastTask


def init(*files: str | Path) -> str:
    """The text of a commented task file for these tables."""
    return propose([Path(file) for file in files])


def check(task: Task, data: Data = None) -> pd.DataFrame:
    """Read a task's data and describe each column. `attrs["notes"]` says what was done about gaps and the like."""
    source = open_source(task, data)
    panel = source.panel()
    columns = describe(source.spec, panel)
    span = f"{len(panel):,} series, by {panel.step}, from {panel.dates[0]:%Y-%m-%d} to {panel.origin:%Y-%m-%d}."
    columns.attrs["notes"] = [span, *panel.notes]
    return columns


def export(task: Task, data: Data = None, *, out: str | Path) -> None:
    """Write a folder that `relbench.load_dataset` opens."""
    from gnban_rdl.relbench_io.export import export as write

    source = open_source(task, data)
    write(source.spec, held_out(source)[0], Path(out))


def relbench_task(task: Task, data: Data = None) -> "ForecastTask":
    """Any task as a RelBench `EntityTask`, whose `dataset` is the RelBench `Dataset`."""
    from gnban_rdl.relbench_io.dataset import ForecastDataset
    from gnban_rdl.relbench_io.task import ForecastTask

    source = open_source(task, data)
    return ForecastTask(ForecastDataset(source.spec, held_out(source)[0]))
