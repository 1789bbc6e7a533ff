"""The commands, in the order of `gnban --help`. Each is a thin layer on a Python call, imported when it runs."""

import typer

from gnban_rdl.cli import fitting, planning, predicting, preparing, scoring

app = typer.Typer(
    help="Retail demand forecasts from the tables you already have.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in (fitting, predicting, planning, scoring, preparing):
    for command in group.COMMANDS:
        app.command()(command)
