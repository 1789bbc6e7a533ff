"""The guesses, written as a commented task file."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import indent
from typing import Any

import pandas as pd
import yaml

from gnban_rdl.data.parsing.values import as_numbers
from gnban_rdl.data.propose.calendars import RAW
from gnban_rdl.data.propose.entries import Entries, entries_of
from gnban_rdl.data.propose.glance import Glance, glance, opening_spec
from gnban_rdl.data.propose.links import Link, links
from gnban_rdl.data.propose.roles import ENTITY, PLANNED, RECEIPT, fewest_ids, id_candidates, named, sales_of
from gnban_rdl.data.step import Step

FOUR_WEEKS, QUARTER, HALF_YEAR = 28, 91, 183  # days
DATE_PARTS = r"^(weekday|wday|day|week|month|quarter|year)$"


def propose(files: Iterable[str | Path]) -> str:
    """The text of a commented task file. `files` may also name folders, globs and databases."""
    folder, entries = entries_of(files)
    seen, spec = glance(folder, entries), opening_spec(entries, {})
    name, target, numbers = sales_of(seen.tables, seen.times, spec)
    sales, time = seen.tables.pop(name), seen.times[name]

    rest = [column for column in sales.columns if column not in (time.column, target)]
    row_numbers = [column for column in named(rest, ENTITY) if not sales.columns[column].duplicated().any()]
    ignore = named(rest, RECEIPT) + row_numbers + seen.period_keys
    rest = [column for column in rest if column not in ignore]
    candidates = id_candidates(rest, numbers, dates_repeat=sales.columns[time.column].duplicated().any())
    series = seen.series.get(name, pd.DataFrame())
    if list(series) != candidates:
        series = pd.DataFrame({column: sales.columns[column].codes for column in candidates}).drop_duplicates()
    ids = fewest_ids(series, {column.casefold() for rows in seen.tables.values() for column in rows.columns})

    planned = named([column for column in rest if column not in ids], PLANNED)
    attributes = {column.casefold(): sales.columns[column] for column in rest if column not in planned}
    joins = links(seen.tables, seen.times, ids, attributes)
    _leave_out_lookalikes(joins, seen, name, target)
    dated = {table: link.dated for table, link in joins.items() if not link.obstacle}
    ignore += [f"{table}.{column}" for table, columns in dated.items() for column in named(columns, DATE_PARTS)]
    known, copies = _known({name: planned} | {table: named(own, PLANNED) for table, own in dated.items()}, seen)
    has_zeros = (as_numbers(sales.columns[target].categories, spec, target) == 0).any()
    past = [] if has_zeros else [column for column in named(known, "promo|discount") if known[column] == name]

    step = time.step or Step.DAY
    horizon = step.within(HALF_YEAR if step.months else QUARTER if step.weeks else FOUR_WEEKS)
    lines = [
        "# A proposal: correct it, then try it with `gnban check`.",
        _line("id", ids, "the columns that tell one series from another"),
        _line("time", time.column),
        _line("target", target, "the column to forecast"),
        _line("horizon", horizon, f"in {step.plural if time.step else 'steps'}"),
        *([] if time.step else ['# date_format: "%d/%m/%Y"  # the dates are ambiguous: set this, or "%m/%d/%Y"']),
        "",
        _line("folder", str(folder), "where the files are; without this line, beside the task file"),
        _line("sales", name, "the table that holds the target"),
        *_tables({name: Link({})} | joins, entries, seen.views),
        "",
        "# A column that is constant within a series is static. Others are past-only, unless listed as known.",
        _line("known", [c for c in known if c not in past], "you must be able to give these for the whole horizon"),
        *([_line("past", past, "only on rows with a sale, so knowing it would give sales away")] if past else []),
        _line("ignore", list(dict.fromkeys(ignore + copies))),
        _line("categorical", [], "numbers that are really codes"),
        _line("missing", "zero", "a date without a row had no sale; or: unknown"),
        "# step: week  # sums the rows to days, weeks or months",
    ]
    return "\n".join(lines) + "\n"


def _leave_out_lookalikes(joins: dict[str, Link], seen: Glance, sales: str, target: str) -> None:
    for table, link in joins.items():
        if target in link.dated or named([table], "submission"):
            link.obstacle = "it looks like another table of sales"
        elif link.dated and seen.times[sales].step and seen.times[table].first > seen.times[sales].last:
            link.obstacle = "it starts after the sales: give it to `predict` as --future"


def _known(planned: dict[str, list[str]], seen: Glance) -> tuple[dict[str, str], list[str]]:
    """Each planned column with the table that reaches furthest ahead, and its copies in the other tables."""
    known: dict[str, str] = {}
    for table in sorted(planned, key=lambda table: -seen.times[table].last if planned[table] else 0):
        known |= {column: table for column in planned[table] if column not in known}
    ordered = {column: known[column] for columns in planned.values() for column in columns}
    return ordered, [f"{table}.{column}" for table in planned for column in planned[table] if known[column] != table]


def _tables(joins: dict[str, Link], entries: Entries, views: dict[str, str]) -> list[str]:
    lines = ["tables:"]
    for name, link in joins.items():
        line = _line(name, ({} if name in views else entries[name]) | link.keys, link.obstacle)
        lines.append(f"  # {line}" if link.obstacle else f"  {line}")
    if used := [name for name in views if not joins[name].obstacle]:
        lines += ["sources:", *(f"  {_line(RAW + name, entries[name])}" for name in used)]
        lines += ["sql: |  # a calendar table gives these their dates", *(indent(views[name], "  ") for name in used)]
    return lines


def _line(key: str, value: Any, comment: str = "") -> str:
    text = yaml.safe_dump({key: value}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=1 << 30)
    return " ".join(text.splitlines())[1:-1] + (f"  # {comment}" if comment else "")
