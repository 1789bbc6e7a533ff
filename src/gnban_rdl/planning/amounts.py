"""The cells of a what-if as values of a known column: `2.49`, `-10%`, `+0.20` or a label."""

from difflib import get_close_matches

import numpy as np
import pandas as pd

from gnban_rdl.data.grid import joined
from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, History
from gnban_rdl.data.parsing.rows import Rows, listed
from gnban_rdl.data.parsing.values import as_numbers, as_text, require_numbers
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

MINUS = ("-", "\N{MINUS SIGN}", "\N{EN DASH}")
ROUNDING = 6  # decimals, so that 0.3 less 0.3 is no negative number


def new_numbers(spec: TaskSpec, history: History, column: Column, rows: Rows, codes: np.ndarray) -> np.ndarray:
    """[series, horizon] the column with the cells of `rows` that `codes` point to. A code of -1 changes nothing."""
    cells, where = rows.columns[column.name].categories, rows.where(column.name)
    text = as_text(cells).str.replace(f"^[{''.join(MINUS)}](.)", r"-\1", regex=True)
    is_text = not pd.api.types.is_numeric_dtype(cells)
    numbers = as_numbers(pd.Index(text) if is_text else cells, spec, where, rows.may_group)
    require_numbers(cells, numbers, where)
    is_price, was_negative = column.name == history.price, bool((column.values < 0).any())
    plus, minus, percent = (
        found.to_numpy(bool) for found in (text.str.startswith("+"), text.str.match("-."), text.str.endswith("%"))
    )
    # In a column such as the temperature, -5 is a value.
    is_change = is_text & (plus | minus & (percent | (not was_negative)))
    if is_price and (unclear := percent & ~is_change).any():
        raise GnbanError(f"{where} holds {cells[unclear][0]!r}: write a change with its sign, as in -10% or +10%.")

    before = column.dense(slice(history.observed, None))
    factor = np.append(np.where(is_change, np.where(percent, 1 + numbers / 100, 1), 0), np.nan)[codes]
    shift = np.append(np.where(is_change & percent, 0, numbers), np.nan)[codes]
    after = np.where(factor == 0, 0, before * factor) + shift
    after = np.where(np.isnan(after), before, after).astype(np.float32)
    after[np.round(after, ROUNDING) == 0] = 0

    moved, relative = (after != before) & ~np.isnan(after), np.append(is_change, False)[codes]
    is_flag = np.array_equal(np.unique(column.values[~np.isnan(column.values)]), [0, 1])
    rules = {
        "a price must be above zero (write a change as text, such as -10%)": is_price & (after <= 0),
        "a flag lies from 0 to 1": is_flag & ((after < 0) | (after > 1)),
        "it has never been negative": relative & (not was_negative) & (after < 0),
    }
    for rule, broken in rules.items():
        if (wrong := broken & moved).any():
            cell, value = text[codes[wrong][0]], after[wrong][0]
            raise GnbanError(f"{where} holds {cell}, which would make it {value:g}, and {rule}.")
    return after


def new_labels(history: History, column: Column, rows: Rows, codes: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """The same for a column of labels, with its labels: known ones may come in a new combination."""
    several = column.kind == "multicategorical"
    cells = [joined(cell) if several else cell for cell in as_text(rows.columns[column.name].categories)]

    def members(labels: list[str]) -> list[str]:
        return LABEL_SEPARATOR.join(labels).split(LABEL_SEPARATOR) if several and labels else labels

    known = sorted(set(members(list(column.labels))))
    if unknown := sorted(set(members(cells)) - set(known)):
        close = get_close_matches(unknown[0], known, n=1)
        advice = f"perhaps {close[0]!r} is meant" if close else f"its labels are {listed(filter(None, known))}"
        raise GnbanError(f"{rows.where(column.name)} holds {unknown[0]!r}, which the data never does: {advice}.")
    labels = tuple(dict.fromkeys([*column.labels, *cells]))
    given = np.array([*map(labels.index, cells), np.nan], np.float32)[codes]
    return np.where(np.isnan(given), column.dense(slice(history.observed, None)), given), labels
