"""A task file's keys as options. They describe one table, or change a task."""

from typing import Annotated, Any

from typer import Option

from gnban_rdl.cli.options import names, pairs

Text = str | None
LISTS = ("id", "known", "ignore", "categorical", "as_is")


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def _columns(help: str) -> Any:
    return Option(metavar="COLUMNS", help=help)


def reading(
    id: Annotated[Text, _columns("What names a series, such as store,item. By default unique_id, or none.")] = None,
    time: Annotated[Text, _column("The dates. By default ds.")] = None,
    target: Annotated[Text, _column("What to forecast. By default y.")] = None,
    horizon: Annotated[int | None, Option(help="How many steps to forecast.")] = None,
    table_name: Annotated[
        Text, Option("--table", metavar="NAME", help="The sheet of a workbook, or the table of a database.")
    ] = None,
    step: Annotated[Text, Option(help="hour, day, week, '2 weeks', '4 weeks', month or quarter.")] = None,
    week_start: Annotated[Text, Option(metavar="WEEKDAY", help="The day that starts a week, such as monday.")] = None,
    missing: Annotated[Text, Option(help="What a date without a row is: zero (default) or unknown.")] = None,
    repeats: Annotated[Text, Option(help="What to do with rows that repeat: sum or drop.")] = None,
    timezone: Annotated[Text, Option(help="The zone whose days the timestamps fall on.")] = None,
    date_format: Annotated[Text, Option(help="How dates are written, such as %d/%m/%Y.")] = None,
    decimal: Annotated[Text, Option(help="The decimal mark: . or ,")] = None,
    out_of_stock: Annotated[Text, _column("What marks stock-outs.")] = None,
    store: Annotated[Text, _column("What names a store, whose feed may be late.")] = None,
    as_is: Annotated[Text, Option(metavar="CHECKS", help="Checks of the data's health to turn off.")] = None,
    ignore: Annotated[Text, _columns("Columns to leave out.")] = None,
) -> dict[str, Any]:
    return _keys(locals())


def drivers(
    known: Annotated[Text, _columns("Columns known in advance, such as price,promo.")] = None,
    price: Annotated[Text, _column("The price. By default the one known column that is named like one.")] = None,
    signs: Annotated[Text, Option(metavar="COLUMN=up|down,...", help="Which way columns move sales.")] = None,
    country: Annotated[Text, Option(help="Whose holidays count: a code such as DE-BY, or a column of codes.")] = None,
    open: Annotated[Text, _column("A flag known in advance. Nothing sells where it is off.")] = None,
    ends: Annotated[Text, _column("Each series' last selling day.")] = None,
    categorical: Annotated[Text, _columns("Columns of numbers that are only labels.")] = None,
) -> dict[str, Any]:
    return _keys(locals()) | ({"signs": pairs(names(signs), "--signs")} if signs else {})


def _keys(given: dict[str, Any]) -> dict[str, Any]:
    return {key: names(value) if key in LISTS else value for key, value in given.items() if value is not None}
