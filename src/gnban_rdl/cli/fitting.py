"""The commands that train one model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import done
from gnban_rdl.cli.task_keys import drivers, reading


@o.taking(reading, drivers, o.tables, o.training)
def forecast(
    file: Annotated[str, Argument(help="The table of sales.")],
    out: o.Out,
    future: o.Future = None,
    allow_missing: o.AllowMissing = False,
    model: o.Model = "gnban",
    **options: Any,
) -> None:
    """Train on one table and forecast the steps after its last."""
    gnban.forecast(file, out=out, future=future, allow_missing=allow_missing, model=model, **options)
    done(out)


@o.taking(reading, drivers, o.tables, o.training)
def run(
    task: o.Task, out: o.Out, data: o.Data = None, origin: o.Origin = None, model: o.Model = "gnban", **options: Any
) -> None:
    """Train, forecast one held-out window and score it."""
    done(out, gnban.run(task, data, out=out, origin=origin, model=model, **options))


@o.taking(reading, drivers, o.training)
def fit(
    task: o.Task,
    out: o.Out,
    data: o.Data = None,
    warm_start: Annotated[Path | None, Option(help="An earlier model's folder to go on from.")] = None,
    model: o.Model = "gnban",
    **options: Any,
) -> None:
    """Train on all the data there is, and save the model."""
    gnban.fit(task, data, out=out, model=model, warm_start=warm_start, **options)
    done(out)


COMMANDS = (forecast, run, fit)
