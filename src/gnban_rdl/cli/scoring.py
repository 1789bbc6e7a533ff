"""The commands that compare forecasts."""

from typing import Annotated, Any

from typer import Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import done
from gnban_rdl.cli.task_keys import drivers, reading


@o.taking(reading, drivers, o.training)
def backtest(
    task: o.Task,
    out: o.Out,
    data: o.Data = None,
    windows: Annotated[int, Option(help="How many consecutive windows to score.")] = 3,
    models: Annotated[list[str] | None, Option("--model", help="A model to score; repeat it for more.")] = None,
    origin: o.Origin = None,
    csv: o.Csv = False,
    **options: Any,
) -> None:
    """Score models side by side, each trained afresh at several origins."""
    names = models or ["gnban"]
    done(out, gnban.backtest(task, data, windows=windows, models=names, origin=origin, out=out, csv=csv, **options))


COMMANDS = (backtest,)
