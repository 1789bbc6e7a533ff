"""How the other tables join the sales."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gnban_rdl.data.parsing.rows import Rows
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.propose.roles import Time


@dataclass
class Link:
    keys: dict[str, Any]  # for the table's entry
    dated: list[str] = field(default_factory=list)  # its columns that vary in time
    obstacle: str = ""  # why it is left out


def links(
    tables: dict[str, Rows], times: dict[str, Time], ids: list[str], attributes: dict[str, pd.Categorical]
) -> dict[str, Link]:
    """A link for each of the tables, in the order in which they can join. `attributes` are those of the sales."""

    def overlaps(name: str, column: pd.Categorical) -> bool:
        theirs = attributes.get(name.casefold())
        return theirs is not None and as_text(column.categories).isin(as_text(theirs.categories)).any()

    def id_columns(name: str) -> list[str]:
        return [column for column in tables[name].columns if column.casefold() in map(str.casefold, ids)]

    found = {}
    # Tables with a row for each item or store come first, because others may join through them.
    for name in sorted(tables, key=lambda name: (_repeats(tables[name], id_columns(name)), name in times, name)):
        rows = tables[name]
        time = [times[name].column] if name in times else []
        keys = id_columns(name) or [c for c, values in rows.columns.items() if c not in time and overlaps(c, values)]
        time = time if _repeats(rows, keys) else []  # an opening date does not make a table of stores dated
        found[name] = link = Link({"keys": keys} | ({"time": time[0]} if time else {}))
        if _repeats(rows, keys + time):
            link.obstacle = "no keys were found that tell its rows apart"
        elif time:
            link.dated = [column for column in rows.columns if column not in keys + time]
        else:
            attributes = {column.casefold(): values for column, values in rows.columns.items()} | attributes
    return found


def _repeats(rows: Rows, names: list[str]) -> bool:
    return not names or bool(pd.DataFrame({name: rows.columns[name].codes for name in names}).duplicated().any())
