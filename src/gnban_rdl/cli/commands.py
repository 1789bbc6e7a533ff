"""The `gnban` command: a thin layer on the Python calls, which are imported only when a command runs."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime import ranks

if TYPE_CHECKING:
    import pandas as pd

    from gnban_rdl.api.results import Result

app = typer.Typer(
    help="Retail demand forecasts from the tables you already have.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

CTRL_C = [(130,), ("Query interrupted",)]  # what typer and DuckDB turn it into
SHOWN = ["wrmsse_vol", "wrmsse_uw", "wrmsse_m5", "ntae", "bias", "win_rate", "pinball", "coverage_95"]


@app.command()
def forecast(
    file: Annotated[Path, Argument(help="A CSV or Parquet file of sales.")],
    id: Annotated[str, Option(metavar="COLUMNS", help="The columns that name a series, such as store,item.")],
    time: Annotated[str, Option(metavar="COLUMN", help="The column of dates.")],
    target: Annotated[str, Option(metavar="COLUMN", help="The column to forecast.")],
    horizon: Annotated[int, Option(help="How many steps to forecast.")],
    out: o.Out,
    known: Annotated[str, Option(metavar="COLUMNS", help="Columns known in advance, such as price,promo.")] = "",
    future: o.Future = None,
    allow_missing: o.AllowMissing = False,
    step: Annotated[str | None, Option(help="day, week or month. By default the data's own.")] = None,
    missing: Annotated[str | None, Option(help="What a date without a row is: zero (default) or unknown.")] = None,
    timezone: Annotated[str | None, Option(help="The zone whose days the timestamps fall on.")] = None,
    date_format: Annotated[str | None, Option(help="How dates are written, such as %d/%m/%Y.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None,
    out_of_stock: Annotated[str | None, Option(metavar="COLUMN", help="A column that marks stock-outs.")] = None,
    ignore: Annotated[str, Option(metavar="COLUMNS", help="Columns to leave out.")] = "",
    categorical: Annotated[str, Option(metavar="COLUMNS", help="Columns of numbers that are only labels.")] = "",
    quantiles: o.Quantiles = "",
    by: o.By = None,
    csv: o.Csv = False,
    model: o.Model = "gnban",
    recipe: o.Recipe = "default",
    seed: o.Seed = 42,
    device: o.Device = None,
    settings: o.Settings = None,
) -> None:
    """Train on one table and forecast the steps after its last."""
    gnban.forecast(
        file,
        o.names(id),
        time,
        target,
        horizon,
        o.names(known),
        future=future,
        allow_missing=allow_missing,
        step=step,
        missing=missing,
        timezone=timezone,
        date_format=date_format,
        decimal=decimal,
        out_of_stock=out_of_stock,
        ignore=o.names(ignore),
        categorical=o.names(categorical),
        model=model,
        **o.training(recipe, seed, device, settings),
        **o.tables(out, quantiles, by, csv),
    )
    _done(out)


@app.command()
def run(
    task: o.Task,
    out: o.Out,
    data: o.Data = None,
    origin: o.Origin = None,
    quantiles: o.Quantiles = "",
    by: o.By = None,
    csv: o.Csv = False,
    model: o.Model = "gnban",
    recipe: o.Recipe = "default",
    seed: o.Seed = 42,
    device: o.Device = None,
    settings: o.Settings = None,
) -> None:
    """Train, forecast one held-out window and score it."""
    options = o.training(recipe, seed, device, settings) | o.tables(out, quantiles, by, csv)
    _done(out, gnban.run(task, data, origin=origin, model=model, **options))


@app.command()
def backtest(
    task: o.Task,
    out: o.Out,
    data: o.Data = None,
    windows: Annotated[int, Option(help="How many consecutive windows to score.")] = 3,
    models: Annotated[list[str] | None, Option("--model", help="A model to score; repeat it for more.")] = None,
    origin: o.Origin = None,
    csv: o.Csv = False,
    recipe: o.Recipe = "default",
    seed: o.Seed = 42,
    device: o.Device = None,
    settings: o.Settings = None,
) -> None:
    """Score models side by side, each trained afresh at several origins."""
    options = o.training(recipe, seed, device, settings)
    names = models or ["gnban"]
    _done(out, gnban.backtest(task, data, windows=windows, models=names, origin=origin, out=out, csv=csv, **options))


@app.command()
def fit(
    task: o.Task,
    out: o.Out,
    data: o.Data = None,
    warm_start: Annotated[Path | None, Option(help="An earlier model's folder to go on from.")] = None,
    model: o.Model = "gnban",
    recipe: o.Recipe = "default",
    seed: o.Seed = 42,
    device: o.Device = None,
    settings: o.Settings = None,
) -> None:
    """Train on all the data there is, and save the model."""
    gnban.fit(task, data, out=out, model=model, warm_start=warm_start, **o.training(recipe, seed, device, settings))
    _done(out)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A model folder.")],
    out: o.Out,
    data: o.Data = None,
    future: o.Future = None,
    what_if: Annotated[Path | None, Option(help="A table of changed prices, promotions and the like.")] = None,
    allow_missing: o.AllowMissing = False,
    quantiles: o.Quantiles = "",
    by: o.By = None,
    csv: o.Csv = False,
    device: o.Device = None,
) -> None:
    """Forecast from the newest data with a saved model."""
    options = o.tables(out, quantiles, by, csv)
    table = gnban.predict(
        model, data, future=future, what_if=what_if, allow_missing=allow_missing, device=device, **options
    )
    if what_if and ranks.rank() == 0:
        after, change = table[["forecast", "change"]].astype(float).sum()
        print(f"What if: {change:+,.1f} units in total, from {after - change:,.1f} to {after:,.1f}.")
    _done(out)


@app.command()
def future(
    task: Annotated[str, Argument(help="A task's name, a task file or a model folder.")],
    out: Annotated[Path, Option(help="The .csv or .parquet file to write.")],
    data: o.Data = None,
    missing: Annotated[bool, Option("--missing", help="Only the rows that lack a value.")] = False,
) -> None:
    """Write the future rows whose known columns a forecast needs."""
    rows = gnban.future(task, data, missing=missing, out=out)
    print(f"Wrote {len(rows):,} rows to {out}, of which {rows.isna().any(axis=1).sum():,} lack a value.")


@app.command()
def explain(
    folder: Annotated[Path, Argument(help="An output folder.")],
    series: Annotated[str, Option(metavar="KEY=VALUE,...", help="Which series. By default the largest.")] = "",
    out: Annotated[Path | None, Option(help="A .html, .png, .csv or .parquet file. [FOLDER/explain.html]")] = None,
) -> None:
    """Show why one series has its forecast."""
    from gnban_rdl.storage.folder import EXPLANATION

    out = out or folder / EXPLANATION
    # Only a comma that starts another KEY= separates, so that an id may hold commas.
    ids = o.pairs(re.split(r",(?=[^,=]*=)", series), "--series") if series else None
    explanation = gnban.explain(folder, ids, out)
    print(f"{explanation.name}: {explanation.sentence}\nWrote {out}")


@app.command()
def init(files: Annotated[list[Path], Argument(help="The tables.")]) -> None:
    """Print a task file for some tables, to save and edit."""
    print(gnban.init(*files), end="")


@app.command()
def check(task: o.Task, data: o.Data = None) -> None:
    """Read a task's data and say what was found."""
    columns = gnban.check(task, data)
    _show(columns)
    print("", *columns.attrs["notes"], sep="\n")


@app.command()
def export(task: o.Task, out: o.Out, data: o.Data = None) -> None:
    """Write a task as a RelBench data set."""
    gnban.export(task, data, out=out)
    print(f"Wrote {out}")


@app.command()
def tasks() -> None:
    """List the tasks that have a name."""
    _show(gnban.tasks())


@app.command()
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


def _done(out: Path, result: "Result | None" = None) -> None:
    if ranks.rank() > 0:
        return
    from gnban_rdl.storage.folder import Folder

    metrics = json.loads((out / "metrics.json").read_text())
    last = metrics.get("runs", [metrics])[-1]
    print(*last["notes"], f"{last['series']:,} series, observed up to {last['origin']}.", sep="\n")
    for reason, count in last.get("left_out", {}).items():
        if count:
            print(f"{count:,} more were left out: {reason.replace('_', ' ')}.")
    if result:
        summary = result.summary()[SHOWN].dropna(axis=1, how="all")
        _show(summary.round({name: 4 if name.startswith(("wrmsse", "pinball")) else 2 for name in SHOWN}).reset_index())
        if undefined := result.scores["undefined"].max():
            print(f"{undefined:,} series have no scaled error: their history never changes, or no actual is known.")
    print(f"Wrote {out}: {', '.join(sorted({name.split('/')[0] for name in Folder(out).written()}))}")


def _show(table: "pd.DataFrame") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = [
        Column(str(name), justify="left" if kind.kind == "O" else "right", overflow="fold")
        for name, kind in table.dtypes.items()
    ]
    grid = Table(*columns, box=None, pad_edge=False)
    for row in table.astype(object).where(table.notna(), "").itertuples(index=False):
        grid.add_row(*map(str, row))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(grid)


def main() -> None:
    try:
        app(prog_name="gnban")
    except (GnbanError, OSError, MemoryError) as error:
        sys.exit(f"gnban: {' '.join(str(error).splitlines()) or 'Out of memory.'}")
    except (SystemExit, RuntimeError) as stop:
        if stop.args not in CTRL_C:
            raise
        print("gnban: Stopped. The same command goes on from its last checkpoint.", file=sys.stderr)
        sys.exit(130)
