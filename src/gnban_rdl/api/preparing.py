"""The verbs that look at data and train nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gnban_rdl.api.inputs import held_out, warn
from gnban_rdl.api.opening import Data, Task, open_source
from gnban_rdl.data.describe import describe
from gnban_rdl.data.propose import propose

if TYPE_CHECKING:
    from gnban_rdl.relbench_io.task import ForecastTask


def init(*files: str | Path) -> str:
    """The text of a commented task file, to save and edit.

    Args:
        *files: the tables: the sales, and any that describe them.

    Example:
        Path("task.yaml").write_text(gnban.init("sales.csv", "stores.csv"))
    """
    return propose(files)


def check(task: Task, data: Data = None, **keys: Any) -> pd.DataFrame:
    """Read a task's data, and describe each column in a row.

    Args:
        task: a task or one table, as in `fit`.
        data: where the task's tables are, as in `fit`.
        **keys: keys of a task file, as in `fit`.

    Returns:
        The columns. `attrs["findings"]` has what is wrong with the data, and `attrs["notes"]` how it was read.

    Example:
        for finding in gnban.check("task.yaml").attrs["findings"]:
            print(finding.kind, finding.count, finding.action)
    """
    source = open_source(task, data, **keys)
    panel = source.panel()
    warn(panel.findings)
    first, last = map(panel.step.written, (panel.dates[0], panel.origin))
    columns = describe(source.spec, panel)
    columns.attrs["notes"] = [f"{len(panel):,} series, by {panel.step}, from {first} to {last}.", *panel.notes]
    columns.attrs["findings"] = list(panel.findings)
    return columns


def export(task: Task, data: Data = None, *, out: str | Path, **keys: Any) -> None:
    """Write a task as a RelBench data set.

    Args:
        task: a task or one table, as in `fit`.
        data: where the task's tables are, as in `fit`.
        out: the folder to write.
        **keys: keys of a task file, as in `fit`.

    Example:
        gnban.export("task.yaml", out="exported")
        relbench.load_dataset("./exported")
    """
    from gnban_rdl.relbench_io.export import export as write

    source = open_source(task, data, **keys)
    panel, _ = held_out(source)
    warn(panel.findings)
    write(source.spec, panel, Path(out))


def relbench_task(task: Task, data: Data = None, **keys: Any) -> "ForecastTask":
    """Any task as a RelBench `EntityTask`, whose `dataset` is the RelBench `Dataset`.

    Args:
        task: a task or one table, as in `fit`.
        data: where the task's tables are, as in `fit`.
        **keys: keys of a task file, as in `fit`.

    Example:
        task = gnban.relbench_task("task.yaml")
        database, labels = task.dataset.get_db(), task.get_table("train")
    """
    from gnban_rdl.relbench_io.dataset import ForecastDataset
    from gnban_rdl.relbench_io.task import ForecastTask

    source = open_source(task, data, **keys)
    panel, _ = held_out(source)
    warn(panel.findings)
    return ForecastTask(ForecastDataset(source.spec, panel))
