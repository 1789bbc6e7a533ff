"""Rows that are not sales of their own: a few with a date far from all others, and subtotals."""

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import written
from gnban_rdl.data.columns import used
from gnban_rdl.data.findings import Finding
from gnban_rdl.data.parsing.rows import Rows, lookup
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.pooling import anywhere, distinct, everywhere, plus, pooled
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.step import HOURS_A_DAY
from gnban_rdl.errors import GnbanError

MAX_STRAY_DATES = 5
STEADY_DATES, MIN_STEADY_DATES = 28, 8  # those next to the silence, which show the table's rhythm
LONG_SILENT_DAYS = 7
# The stray rows together, as a share of the rows of one usual date: after a short silence, and after a long one.
FEW, FEW_AFTER_LONG = 0.1, 0.5
TOTAL = r"(?:.*\s)?(?:(?:grand|sub)[ -]?)?(?:totals?|sum|summe|gesamt|totale|totaal|all)|total\s.*"
ROUNDING = 0.01
BREAK = 1.5  # times the longest gap between the steady dates


def stray_rows(
    spec: TaskSpec, rows: Rows, time: pd.Categorical, hours: np.ndarray, amounts: pd.Categorical
) -> np.ndarray | None:
    """The rows with a target that lie alone, before or after a silence of the whole table."""
    days = hours // HOURS_A_DAY
    with_target = distinct("days with a target", days[used(time, amounts.codes >= 0)])
    stray = np.zeros(len(days), bool)
    for way in () if "stray_rows" in spec.as_is else (1, -1):
        ordered = np.sort(way * with_target)
        for place in _silences(ordered):
            counts = pd.Series(lookup(time, way * days, 0)[amounts.codes >= 0]).value_counts()
            counts = pooled(("rows a day", way), counts.sort_index(), plus)
            usual, silence = counts[ordered[:place][-STEADY_DATES:]].median(), ordered[place] - ordered[place - 1]
            if counts[ordered[place:]].sum() <= usual * (FEW_AFTER_LONG if silence > LONG_SILENT_DAYS else FEW):
                stray |= way * days >= ordered[place]
                break
            if way > 0 and usual == 1 and place == len(ordered) - 1 and silence > STEADY_DATES * _rhythm(ordered):
                raise GnbanError(
                    f"{rows.where(spec.time)} ends with one row on {written(ordered[place] * HOURS_A_DAY)}, "
                    f"{silence:,} days after the others: correct it, or set `as_is` to stray_rows if it is a sale."
                )
    if not stray.any():
        return None
    found = stray[time.codes] & (amounts.codes >= 0)
    examples = tuple(written(day * HOURS_A_DAY) for day in np.unique(days[time.codes[found]]))
    problem = f"The date is far from all others in {found.sum():,} of the rows"
    rows.findings.append(Finding("stray_rows", found.sum(), problem, "they are left out", examples))
    return found


def _silences(days: np.ndarray) -> list[int]:
    """The places near the end of sorted `days` that follow a break in their rhythm."""
    places = range(max(MIN_STEADY_DATES, len(days) - MAX_STRAY_DATES), len(days))
    gaps = np.diff(days)
    return [place for place in places if gaps[place - 1] > BREAK * gaps[: place - 1][-STEADY_DATES:].max()]


def _rhythm(days: np.ndarray) -> float:
    return float(np.median(np.diff(days)))


def subtotals(
    spec: TaskSpec, rows: Rows, time: pd.Categorical, hours: np.ndarray, amounts: pd.Categorical
) -> np.ndarray | None:
    """The rows of an id such as "Total" that add up the other ids date by date. A brand may be called so too."""
    found, examples = None, []
    for name in () if "subtotals" in spec.as_is else spec.id:
        column = rows.columns[name]
        named = as_text(column.categories).str.fullmatch(TOTAL, case=False).to_numpy(bool)
        if anywhere((name, "totals"), named.any()) and not everywhere((name, "only totals"), named.all()):
            marked, units = lookup(column, named, False), lookup(amounts, amounts.categories, 0)
            moments, moment = np.unique(hours, return_inverse=True)
            sums = [np.bincount(moment[time.codes], units * part, len(moments)) for part in (marked, ~marked)]
            own, rest = pooled((name, "totals and the rest"), pd.DataFrame(sums, columns=moments).T, plus).to_numpy().T
            # A grand total beside the subtotals counts everything once more.
            times = own[own > 0] / rest[own > 0].clip(1e-9)
            if len(times) and np.median(np.abs(times / times.round().clip(1, len(spec.id) + 1) - 1)) <= ROUNDING:
                found = marked if found is None else found | marked
                examples += [f"{name} {value}" for value in column.categories[named]]
    if found is not None:
        problem = f"{found.sum():,} rows are subtotals of the others"
        rows.findings.append(Finding("subtotals", found.sum(), problem, "they are left out", tuple(examples)))
    return found
