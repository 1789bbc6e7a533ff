"""The commands that look at data and train nothing."""

import warnings
from typing import Annotated, Any

from typer import Argument, Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import show
from gnban_rdl.cli.task_keys import drivers, reading


def init(files: Annotated[list[str], Argument(help="The tables.")]) -> None:
    """Print a task file for some tables, to save and edit."""
    print(gnban.init(*files), end="")


@o.taking(reading, drivers)
def check(task: o.Task, data: o.Data = None, **keys: Any) -> None:
    """Read a task's data and say what was found."""
    with warnings.catch_warnings(action="ignore", category=gnban.GnbanWarning):  # here they are the output
        columns = gnban.check(task, data, **keys)
    show(columns)
    findings = [f"Warning ({finding.kind}): {finding}" for finding in columns.attrs["findings"]]
    print("", *columns.attrs["notes"], *findings, sep="\n")


@o.taking(reading, drivers)
def export(task: o.Task, out: o.Out, data: o.Data = None, **keys: Any) -> None:
    """Write a task as a RelBench data set."""
    gnban.export(task, data, out=out, **keys)
    print(f"Wrote {out}")


def tasks() -> None:
    """List the tasks that have a name."""
    show(gnban.tasks())


def simulate(
    out: o.Out,
    seed: Annotated[int, Option(min=0)] = 0,
    stores: int | None = None,
    items: int | None = None,
    days: int | None = None,
) -> None:
    """Write a small made-up retailer and its task file."""
    sizes: dict[str, Any] = {"stores": stores, "items": items, "days": days}
    gnban.simulate(out, seed, **{name: size for name, size in sizes.items() if size is not None})
    print(f"Wrote {out / 'task.yaml'} and its tables.")


COMMANDS = (init, check, export, tasks, simulate)
