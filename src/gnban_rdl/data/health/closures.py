"""Closures that recur, by the week or by the year, and so will happen again.

A feed is `shut` on a step on which it sold nothing, with or without rows, and `trading` on one on which it sold.
"""

import numpy as np
import pandas as pd

from gnban_rdl.data.health import occasions
from gnban_rdl.data.health.feeds import Feeds, blocks, covered, runs
from gnban_rdl.data.step import DAYS_A_WEEK, Step

TRICKLE = 0.01  # of a usual step's sales: a shut store may still book a stray sale
BY_CHANCE = 1e-5  # a weekly pattern counts if chance would give it less often than this
BY_CHANCE_A_WEEK = 0.05  # or than this for each week of a history too short for that
FALSE_DAYS = 0.05  # a yearly one, if chance would close fewer days a year than this
WEEKS_A_YEAR = Step.WEEK.year
MIN_WEEKS = 4
NEAR_WEEKS = 8
NEARLY_ALWAYS = 0.9
OFTEN = 0.3
MAX_CLOSED_SHARE = 0.04  # of all days: what holidays can explain
MAX_HOLIDAY_DAYS = 7  # a longer closure seldom keeps its dates from year to year


def shut_and_trading(feeds: Feeds) -> tuple[np.ndarray, np.ndarray]:
    sold = feeds.units > 0
    logs = np.log(feeds.units, where=sold, out=np.zeros_like(feeds.units))
    least = TRICKLE * np.exp(logs.sum(1) / sold.sum(1).clip(1))[:, None]
    return feeds.units <= least, feeds.units > least


def closures(feeds: Feeds, dates: pd.DatetimeIndex, step: Step) -> tuple[np.ndarray, np.ndarray]:
    """[feeds, dates]: where each feed is closed; and [feeds, observed]: where being shut is nothing unusual."""
    shut, trading = shut_and_trading(feeds)
    closed, usual = np.zeros((len(shut), len(dates)), bool), np.zeros_like(shut)
    if step.days >= DAYS_A_WEEK or not shut.any():
        return closed, usual
    for block in blocks(np.flatnonzero(shut.any(1)), len(dates)):
        closed[block], usual[block] = _weekly(shut[block], trading[block], step.cycle, len(dates))
    past, countries = slice(shut.shape[1]), np.array(feeds.countries)
    other = shut & ~closed[:, past]
    for country in np.unique(countries[other.any(1)]):
        day, days = pd.factorize(dates.normalize())
        holidays, anniversaries = occasions.holidays_of(days, country), occasions.anniversaries(days)
        starts = np.flatnonzero(np.diff(day[past], prepend=-1))
        for block in blocks(np.flatnonzero(other.any(1) & (countries == country)), len(dates)):
            sold = np.logical_or.reduceat(trading[block], starts, axis=1)
            idle = np.logical_or.reduceat(other[block], starts, axis=1) & ~sold
            closed[block] |= _yearly(idle, sold, holidays, anniversaries)[:, day]
    return closed, usual | closed[:, past]


def _weekly(shut: np.ndarray, trading: np.ndarray, cycle: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    observed = shut.shape[1]
    before = -observed % cycle

    def by_week(marks: np.ndarray) -> np.ndarray:  # [feeds, weeks, phases], the last week ending at the origin
        return np.pad(marks, ((0, 0), (before, 0))).reshape(len(marks), -1, cycle)

    sold = by_week(trading)
    idle = by_week(shut) & sold.any(2, keepdims=True)  # a week without any sale says nothing of its days
    closes = _closed_phases(idle, sold)
    past = shut & closes[:, (np.arange(observed) + before) % cycle]
    ahead = closes[:, np.arange(steps - observed) % cycle]

    # A shop that was shut on Sundays at this time last year, and then opened for Advent, may do so again.
    year = WEEKS_A_YEAR * cycle
    then = slice(-WEEKS_A_YEAR - MIN_WEEKS, -WEEKS_A_YEAR)
    if observed > year:
        same_then = idle[:, then].any(1)[:, np.arange(steps - observed) % cycle]
        ahead &= ~(same_then & trading[:, observed - year + np.arange(steps - observed) % year])

    others_idle, others_sold = _around(idle) - idle, _around(sold) - sold
    usual = others_idle >= np.maximum(OFTEN * (others_idle + others_sold), 1 + (others_sold > 0))
    return np.hstack([past, ahead]), usual.reshape(len(shut), -1)[:, before:]


def _closed_phases(idle: np.ndarray, sold: np.ndarray) -> np.ndarray:
    """[feeds, phases]: the days or hours of the week that are shut lately, and too reliably for chance."""
    seen = idle | sold
    age = np.cumsum(seen[:, ::-1], axis=1, dtype=np.int16)[:, ::-1]
    year, lately = seen & (age <= WEEKS_A_YEAR), seen & (age <= NEAR_WEEKS)
    weeks, shut_weeks = year.sum(1), (idle & year).sum(1)
    share, streak = shut_weeks / weeks.clip(1), _streak(idle, sold).clip(max=weeks)

    open_phases = ((share < NEARLY_ALWAYS) & (streak < NEAR_WEEKS))[:, None]
    rates = [
        _rate((idle & span & open_phases).sum((1, 2)), (span & open_phases).sum((1, 2))) for span in (year, lately)
    ]
    chance = np.maximum(*rates)[:, None]
    # Chernoff's bound on the chance of so many shut weeks.
    rest = (1 - share).clip(1e-9)
    surprise = weeks * (share * np.log(share.clip(1e-9) / chance) + rest * np.log(rest / (1 - chance)))
    always = (
        (share >= NEARLY_ALWAYS)
        & (share > chance)
        & (surprise > -np.log(np.maximum(BY_CHANCE, BY_CHANCE_A_WEEK**weeks)))
    )
    earlier = _rate(shut_weeks - streak, weeks - streak)
    from_now_on = np.maximum(chance, earlier) ** streak < BY_CHANCE
    return (weeks > 1) & (streak >= np.minimum(weeks, MIN_WEEKS)) & (always | from_now_on)


def _yearly(
    idle: np.ndarray, sold: np.ndarray, holidays: list[np.ndarray], anniversaries: list[np.ndarray]
) -> np.ndarray:
    """[feeds, days], from the days so far. A day that one occasion explains is no evidence for the next."""
    row, first, end = runs(~sold)
    brief = end - first <= MAX_HOLIDAY_DAYS
    idle = idle & covered(idle.shape, row[brief], first[brief], end[brief])
    past, found, idle_days = slice(idle.shape[1]), [], idle.sum(1)
    for place, names in enumerate([*holidays, *anniversaries]):
        is_holiday = place < len(holidays)
        occasion = pd.factorize(np.where(names == "", None, names))[0]  # type: ignore[call-overload]
        days = _occurrences(occasion[past], occasion.max() + 1)
        shut_then, sold_then = idle[:, days] & (days >= 0), sold[:, days] & (days >= 0)
        streak = _streak(shut_then, sold_then)
        streak *= (streak > 1) | (is_holiday & ~sold_then.any(1))
        streak = np.pad(streak, ((0, 0), (0, 1)))[:, occasion]  # [feeds, days]
        streak[:, past] *= idle
        idle = idle & (streak[:, past] == 0)
        found.append((streak, 1 if is_holiday else Step.DAY.year))
    # Among the many idle days of a slow seller, most meet some anniversary by chance.
    unexplained = np.maximum(idle.sum(1), idle_days - MAX_CLOSED_SHARE * idle.shape[1])
    chance = _rate(unexplained, idle_days + sold.sum(1))[:, None]
    unlikely = [streak > np.log(FALSE_DAYS / tries) / np.log(chance) for streak, tries in found]
    return np.any(unlikely, axis=0) & (chance < MAX_CLOSED_SHARE)


def _occurrences(occasion: np.ndarray, count: int) -> np.ndarray:
    """[years, occasions]: the days of each occasion in order, and then -1."""
    days = np.flatnonzero(occasion >= 0)
    nth = pd.Series(days).groupby(occasion[days]).cumcount().to_numpy()
    table = np.full((nth.max(initial=0) + 1, count), -1)
    table[nth, occasion[days]] = days
    return table


def _streak(idle: np.ndarray, sold: np.ndarray) -> np.ndarray:
    """Along axis 1, how many were idle since the last that sold."""
    return (idle[:, ::-1] & ~np.logical_or.accumulate(sold[:, ::-1], axis=1)).sum(1, np.int16)


def _around(marks: np.ndarray) -> np.ndarray:
    """Along axis 1, the marks within NEAR_WEEKS."""
    sums = np.cumsum(np.pad(marks, ((0, 0), (NEAR_WEEKS + 1, NEAR_WEEKS), (0, 0))), axis=1, dtype=np.int16)
    return sums[:, 2 * NEAR_WEEKS + 1 :] - sums[:, : marks.shape[1]]


def _rate(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Jeffreys' estimate, which is never 0 or 1."""
    return (count + 0.5) / (total + 1)
