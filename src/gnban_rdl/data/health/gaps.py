"""Steps on which a feed is silent, though its sales around them say that it cannot have sold nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import MAX_EXAMPLES, Finding
from gnban_rdl.data.health.feeds import TABLE, Feeds, blocks, covered, from_first, runs
from gnban_rdl.data.step import Step

BY_CHANCE = 1e-4  # a silence is a gap if chance would give it less often than this
FALSE_GAPS = 0.05  # and fewer than this many in the whole table
NEAR_DAYS = 91
MIN_NEAR_STEPS = 13
MIN_EVIDENCE = 10  # steps with rows nearby
MIN_HOURS = 3  # a quiet hour, or the one that the clocks skip, is no gap
LATE_DAYS = 28  # a store that is silent for longer has stopped selling
MANY_SERIES = 5
THIN = 0.5  # of a feed's rows: with fewer, a step has only partly arrived
STEADY = 0.1  # but only if its number of rows otherwise varies by less than this share
THIN_DAYS = 7  # and not for longer, or the series that are missing were delisted
# Silences for each step with rows. Where they are more common than this, they are how the feed writes zero.
COMMON, COMMON_FOR_MANY = 0.02, 0.1


@dataclass(frozen=True)
class Gaps:
    unknown: np.ndarray  # [feeds, observed] bool
    findings: list[Finding]


def find_gaps(feeds: Feeds, expected: np.ndarray, dates: pd.DatetimeIndex, step: Step) -> Gaps:
    """`expected`, [feeds, observed], is where a feed may well be silent: it is closed, or often is."""
    silent = (feeds.rows == 0) & (feeds.units == 0)
    # A feed that has not arrived is often written as rows of zeros.
    silent |= _trailing(feeds.units == 0)
    thin, unknown = _thin(feeds, step), np.zeros_like(silent)
    by_chance = min(BY_CHANCE, FALSE_GAPS / max(1, int(np.count_nonzero(feeds.units > 0))))
    # A thin step that proves to be ordinary must not hide a silence beside it, so each reading is tried.
    for marked in (silent, silent | thin) if thin.any() else (silent,):
        odd = marked & ~expected
        for block in blocks(np.flatnonzero(odd.any(1)), odd.shape[1]):
            unknown[block] |= _plain(feeds, block, marked[block], odd[block], step, by_chance)
    silent |= unknown
    unknown[:TABLE] &= ~unknown[TABLE]
    late = unknown & _trailing(silent)
    kinds = {"gap": unknown & ~late & feeds.absent_is_zero, "late_feed": late}
    kinds = {kind: marks for kind, marks in kinds.items() if kind not in feeds.as_is and marks.any()}
    unknown = np.any([np.zeros_like(silent), *kinds.values()], axis=0)
    findings = [_finding(kind, marks, silent, feeds.names, dates, step) for kind, marks in kinds.items()]
    return Gaps(unknown | unknown[TABLE], findings)


def _plain(
    feeds: Feeds, block: np.ndarray, silent: np.ndarray, odd: np.ndarray, step: Step, by_chance: float
) -> np.ndarray:
    rows, units, observed = feeds.rows[block], feeds.units[block].astype(float), silent.shape[1]
    row, first, end = runs(silent)
    near = max(MIN_NEAR_STEPS, step.within(NEAR_DAYS))

    def total(values: np.ndarray, reach: int = 0) -> np.ndarray:
        """For each run, the sum over it and over `reach` steps on either side."""
        sums = np.pad(np.cumsum(values, axis=1, dtype=float), ((0, 0), (1, 0)))
        return sums[row, np.minimum(end + reach, observed)] - sums[row, np.maximum(first - reach, 0)]

    length, present = total(odd), ~silent & ~np.isnan(units)
    evidence = total(present, near)
    count = evidence.clip(1)
    series, selling, mean, square = (
        total(np.where(present, values, 0), near) / count for values in (rows, feeds.selling[block], units, units**2)
    )
    starts = np.zeros_like(silent)
    starts[row, first] = length > 0
    others = (total(starts, near) - 1).clip(0)

    # The chance of one silent step, by the feed's number of series, its sales and its record.
    log_chance = np.min([-series, _log_chance_of_zero(mean, square - mean**2), np.log((others + 1) / (count + 2))], 0)
    plain = (evidence >= MIN_EVIDENCE) & (length * log_chance < np.log(by_chance))
    plain &= others <= count * np.where(series >= MANY_SERIES, COMMON_FOR_MANY, COMMON)
    plain &= length >= (MIN_HOURS if step == Step.HOUR else 1)
    plain &= (total(rows) == 0) | (selling >= MANY_SERIES)
    steady = total(np.where(present, rows, 0).astype(float) ** 2, near) / count - series**2 <= (STEADY * series) ** 2
    plain &= (total(units > 0) == 0) | (steady & (total(units > 0) <= step.within(THIN_DAYS)))
    plain &= (end < observed) | (end - first <= step.within(LATE_DAYS))
    plain &= 2 * total(odd & _a_year_apart(silent, step.year)) < length
    return odd & covered(odd.shape, row[plain], first[plain], end[plain])


def _thin(feeds: Feeds, step: Step) -> np.ndarray:
    """Where a store has rows for few of the series that it had lately. A table of stores is thin when one is late."""
    thin, many = np.zeros(feeds.rows.shape, bool), feeds.rows.max(1) >= MANY_SERIES
    many[TABLE] &= len(many) == 1
    rows = feeds.rows[many]
    lately = pd.DataFrame(rows.T).rolling(max(MIN_NEAR_STEPS, step.within(LATE_DAYS)), min_periods=1).max().to_numpy().T
    thin[many] = (rows > 0) & (rows <= THIN * lately) & (lately >= MANY_SERIES)
    return thin & ~np.isnan(feeds.units)


def _trailing(marked: np.ndarray) -> np.ndarray:
    return ~from_first(~marked[:, ::-1])[:, ::-1]


def _log_chance_of_zero(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Under the negative binomial with these moments."""
    excess = (variance / mean.clip(1e-9) - 1).clip(1e-6)
    return -mean * np.log1p(excess) / excess


def _a_year_apart(silent: np.ndarray, year: int) -> np.ndarray:
    """Where the feed was also silent a year before or after, as one that closes for the winter is."""
    again = np.zeros_like(silent)
    again[:, year:] |= silent[:, :-year]
    again[:, :-year] |= silent[:, year:]
    return again


def _finding(
    kind: str, marks: np.ndarray, silent: np.ndarray, names: tuple[str, ...], dates: pd.DatetimeIndex, step: Step
) -> Finding:
    examples = []
    row, first, end = runs(silent & marks.any(1, keepdims=True))
    for place in np.argsort(-end, kind="stable"):
        if len(steps := first[place] + np.flatnonzero(marks[row[place], first[place] : end[place]])):
            span = dict.fromkeys(map(step.written, dates[steps[[0, -1]]]))
            examples.append(f"{names[row[place]]}, {' to '.join(span)}")
        if len(examples) == MAX_EXAMPLES:
            break
    count = int(marks.any(0).sum())
    if kind == "gap":
        problem = f"On {step.span(count)}, a store or the whole table lacks all or most of its rows"
        return Finding(kind, count, problem, "the missing sales count as unknown, not as zero", tuple(examples))
    problem = f"The sales of the last {step.span(count).removeprefix('1 ')} have not all arrived"
    hint = "future rows need an empty target" if marks[TABLE].any() else "a store that has closed for good needs `ends`"
    action = f"they count as unknown; {hint}"
    return Finding(kind, count, problem, action, tuple(examples))
