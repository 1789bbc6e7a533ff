"""A last step that is only partly there, as in weekly totals that were exported on a Tuesday."""

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.health import occasions
from gnban_rdl.data.health.feeds import TABLE, Feeds, by_store
from gnban_rdl.data.health.gaps import MANY_SERIES
from gnban_rdl.data.pooling import pooled
from gnban_rdl.data.step import DAYS_A_WEEK, Step

LIKE_STEPS = 13
MIN_LIKE_STEPS = 6
LOW = 0.8  # of the lowest of the like steps
DEVIATIONS = 5
DEVIATION_PER_CHANGE = np.sqrt(np.pi) / 2  # for normal noise, from the mean change between two values


def find_partial(
    feeds: Feeds, target: np.ndarray, shut: np.ndarray, dates: pd.DatetimeIndex, step: Step
) -> tuple[np.ndarray, list[Finding]]:
    """[series]: whose last step is partial. `shut`, [feeds], marks feeds that are closed or late on it."""
    period, last = step.cycle if step.days < DAYS_A_WEEK else 1, target.shape[1] - 1
    if last < MIN_LIKE_STEPS * period or "partial_step" in feeds.as_is:
        return np.zeros(len(target), bool), []
    # Series that are unknown or closed on the last step are left out of the earlier steps too.
    counted = np.flatnonzero(~np.isnan(target[:, last]) & ~shut[feeds.store])

    def level(at: int) -> tuple[np.ndarray, np.ndarray]:
        """Each feed's sales on step `at` as a share of those on the like steps before it, and whether that is low."""
        steps = np.arange(at, -1, -period)[: LIKE_STEPS + 1]
        cells = target[np.ix_(counted, steps)]
        sums = by_store(feeds.store[counted], len(shut), cells, lambda block: np.nansum(block, 0, float))
        return _judged(pooled(("like steps", at), sums))

    share, partial = level(last)
    partial[:TABLE] &= feeds.selling[:TABLE, last - period] >= MANY_SERIES
    if partial.any() and not _is_holiday(feeds, dates[last], step):
        # A drop that began earlier is a new level, and one that came at this time last year is the season.
        for at in (last - 1, *(last - step.year + shift * step.within(1) for shift in (-2, -1, 0, 1))):
            if at >= period:
                partial &= ~(level(at)[0] < np.minimum(LOW, np.sqrt(share.clip(LOW**DEVIATIONS))))
        if partial.any():
            named = [TABLE] if partial[TABLE] else np.flatnonzero(partial).tolist()
            examples = tuple(f"{feeds.names[feed]} has {share[feed]:.0%} of its usual sales" for feed in named)
            problem = f"The last {step.noun}, {step.written(dates[last])}, seems to be only partly there"
            finding = Finding("partial_step", len(named), problem, "it counts as unknown", examples)
            return np.isin(np.arange(len(target)), counted) & (partial[feeds.store] | partial[TABLE]), [finding]
    return np.zeros(len(target), bool), []


def _judged(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`sums` is [feeds, steps], newest first."""
    now, like = sums[:, 0], np.ma.masked_equal(sums[:, 1:], 0)
    usual = np.ma.median(like, axis=1)
    noise = np.ma.maximum(DEVIATION_PER_CHANGE * np.abs(np.diff(np.ma.log(like), axis=1)).mean(1), usual**-0.5)
    low = (now > 0) & (now < LOW * like.min(1)) & (now < usual * np.exp(-DEVIATIONS * noise))
    return (np.ma.masked_equal(now, 0) / usual).filled(np.nan), low.filled(False) & (like.count(1) >= MIN_LIKE_STEPS)


def _is_holiday(feeds: Feeds, date: pd.Timestamp, step: Step) -> bool:
    day = pd.DatetimeIndex([date]).normalize()
    return step.days <= 1 and any(names[0] for names in occasions.holidays_of(day, feeds.countries[TABLE]))
