"""What the experiments share: their arguments, one scored run, a log of results and Markdown tables."""

import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gnban_rdl.api.evaluate import evaluate, task_options
from gnban_rdl.api.registry import open_task
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.outcome import Outcome


def parser(description: str | None) -> ArgumentParser:
    arguments = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    arguments.add_argument("--data", type=Path, required=True, help="holds m5/, favorita/, rossmann/, walmart_weekly/")
    arguments.add_argument("--device", help="cpu or cuda; by default a GPU where there is one")
    return arguments


def load(task: str, data: Path, origin: pd.Timestamp | None = None) -> tuple[TaskSpec, Panel]:
    source = open_task(task, data / task.replace("-", "_"))
    return source.spec, source.panel(origin)


def run(spec: TaskSpec, panel: Panel, options: Options, origin: pd.Timestamp | None = None, **how: Any) -> Outcome:
    """Fit and score one of the package's own models."""
    forecaster = forecaster_class(options)(task_options(spec, options))
    return evaluate(spec, panel, forecaster, origin, name=options.model, **how)


def append(log: Path, result: dict[str, Any]) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as file:
        file.write(json.dumps(result) + "\n")


def latest(log: Path, keys: list[str]) -> pd.DataFrame:
    """The log's results. Where a run was repeated, the last one counts."""
    return pd.DataFrame(map(json.loads, log.read_text().splitlines())).drop_duplicates(keys, keep="last")


def number(value: float | None, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def markdown(rows: Sequence[dict[str, Any]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
