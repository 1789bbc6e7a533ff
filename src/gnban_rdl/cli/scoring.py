"""The commands that compare forecasts."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import done, show
from gnban_rdl.cli.task_keys import drivers, reading

PAST_A_LIMIT = 3
LIMIT = f"Exit with {PAST_A_LIMIT} if the first forecast's latest origin is past it."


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


@o.taking(reading)
def score(
    forecasts: Annotated[
        list[str], Argument(metavar="[NAME=]FORECAST...", help="A table, an output folder, or a folder of those.")
    ],
    actual: Annotated[str, Option(help="The sales, with their history: one table, a task's name or a task file.")],
    out: o.Out,
    data: o.Data = None,
    column: Annotated[str | None, Option(help="The column that holds the forecast, if it is not `forecast`.")] = None,
    horizon: Annotated[int | None, Option(help="Score only so many steps of each forecast.")] = None,
    max_error: Annotated[float | None, Option(metavar="PERCENT", help=f"A limit on ntae. {LIMIT}")] = None,
    max_bias: Annotated[float | None, Option(metavar="PERCENT", help=f"A limit on the bias. {LIMIT}")] = None,
    csv: o.Csv = False,
    **keys: Any,
) -> None:
    """Score earlier forecasts, ours or anyone's, against the sales that followed."""
    given = [_named(text) for text in forecasts]
    limits = {"max_error": max_error, "max_bias": max_bias}
    result = gnban.score(given, actual, data, column=column, horizon=horizon, out=out, csv=csv, **limits, **keys)
    nights = result.over_time()
    if nights["origin"].nunique() > 1:
        show(nights.assign(origin=nights["origin"].map(result.outcome.history.step.written)).round(2))
    done(out, result)
    for breach in result.breaches:
        print(f"gnban: {breach}", file=sys.stderr)
    if result.breaches:
        raise Exit(PAST_A_LIMIT)


def _named(text: str) -> str | dict[str, str]:
    name, equals, path = text.partition("=")
    return {name: path} if equals and "/" not in name and not Path(text).exists() else text


COMMANDS = (backtest, score)
