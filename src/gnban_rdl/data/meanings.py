"""The columns that mean something of their own: the price, the signs, the country and the last selling day."""

import re

import numpy as np
import pandas as pd

from gnban_rdl.data.columns import Columns
from gnban_rdl.data.parsing.dates import as_days
from gnban_rdl.data.parsing.values import is_blank
from gnban_rdl.errors import GnbanError

UP, DOWN = 1, -1
NO_END = r"(?<!\d)(?:2[2-9]|[3-9]\d)\d\d(?:\d{4})?(?![\d.])"  # a year such as 9999, which databases write for "never"


def price(columns: Columns) -> str | None:
    """The task's price, or else the one known column of numbers with "price" in its name."""
    spec = columns.spec
    named = [name for name in spec.known if "price" in name.casefold()]
    if spec.price or len(named) != 1 or spec.signs.get(named[0]) == "up":
        return spec.price
    return named[0] if named[0] in columns.timed and columns.timed[named[0]].kind == "numerical" else None


def signs(columns: Columns) -> dict[str, int]:
    spec, name = columns.spec, price(columns)
    if labelled := [column for column in spec.signs if columns.timed[column].kind != "numerical"]:
        raise GnbanError(f"To have a sign, {labelled[0]!r} must hold numbers.")
    stated = {column: UP if sign == "up" else DOWN for column, sign in spec.signs.items()}
    return {name: DOWN} | stated if name in spec.known else stated


def opening_flag(columns: Columns) -> str | None:
    name = columns.spec.open
    if name:
        flag = columns.timed[name]
        if flag.kind != "numerical" or np.nanmin(flag.values, initial=0) < 0 or np.nanmax(flag.values, initial=0) > 1:
            raise GnbanError(f"`open` names {name!r}, which holds other values than 0 and 1.")
    return name


def countries(columns: Columns) -> np.ndarray | None:
    """Each series' code, such as "DE-BY", or "" where its column is empty."""
    given = columns.spec.country
    if not given:
        return None
    if given.casefold() in map(str.casefold, columns.timed):
        raise GnbanError(f"`country` names {given!r}, which changes over time: list it under `static`.")
    name = next((name for name in columns.static if name.casefold() == given.casefold()), None)
    place, distinct = pd.factorize(columns.static[name] if name else np.full(len(columns.static), given))
    where = f"Column {name!r} holds" if name else "`country` names no column, and is"
    return np.array([_country(str(code), where) for code in distinct])[place]


def _country(code: str, where: str) -> str:
    import holidays

    if code == "none":
        return ""
    country, _, region = code.upper().replace("_", "-").partition("-")
    try:
        if not re.fullmatch("[A-Z]{2,3}", country):
            raise NotImplementedError
        calendar = holidays.country_holidays(country, region or None)
    except NotImplementedError:
        raise GnbanError(
            f"{where} {code!r}, which is no country or region with holidays, such as US or DE-BY."
        ) from None
    return "-".join(filter(None, (calendar.country, region)))


def pop_ends(columns: Columns) -> np.ndarray | None:
    """Each series' last selling day, or NaT. The column is taken out, as it is no attribute to learn from."""
    name = columns.spec.ends
    if not name:
        return None
    place, distinct = pd.factorize(columns.static.pop(name))
    dated = ~is_blank(distinct) & ~distinct.astype(str).str.contains(NO_END)
    days = np.full(len(distinct), np.datetime64("NaT"), "datetime64[D]")
    if dated.any():
        days[dated] = as_days(distinct[dated], columns.spec, f"Column {name!r}").astype(np.int64)
    return days[place]
