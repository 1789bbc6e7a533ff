"""Which steps are demand, judged from the steps up to an origin and from no later one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.health.closures import closures
from gnban_rdl.data.health.feeds import TABLE, Feeds, by_store, from_first
from gnban_rdl.data.health.gaps import find_gaps
from gnban_rdl.data.health.partial import find_partial
from gnban_rdl.data.pooling import each_plus, pooled
from gnban_rdl.data.step import Step


def judge(
    feeds: Feeds, target: np.ndarray, planned: np.ndarray | None, dates: pd.DatetimeIndex, step: Step
) -> tuple[Feeds, np.ndarray, list[Finding]]:
    """The feeds with their verdict, and the target with NaN where it is unknown. `planned` closures are no fault."""
    closed, expected = closures(feeds, dates, step)
    # A store too new or too small to show its own closures has the table's.
    closed[:TABLE] |= closed[TABLE]
    past = closed[:, : target.shape[1]]
    announced = _all_closed(feeds, planned, target)
    flags_decide = bool(2 * (announced & past).sum() > past.sum())

    gaps = find_gaps(feeds, expected | past | announced, dates, step)
    target = with_unknown(feeds, target, gaps.unknown)
    accounted_for = (expected | past | announced | gaps.unknown)[:, -1]
    partial, findings = find_partial(feeds, target, accounted_for, dates, step)
    if partial.any():
        target = target.copy()
        target[partial, -1] = np.nan
    closed &= "closures" not in feeds.as_is
    feeds = replace(feeds, unknown=gaps.unknown, closed=closed, flags_decide=flags_decide)
    return feeds, target, [*gaps.findings, *findings]


def with_unknown(feeds: Feeds, target: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The target under another verdict than the feeds' own: what is no longer unknown is zero, as it was read."""
    changed = np.flatnonzero((unknown != feeds.unknown).any(0))
    if not len(changed):
        return target
    now, before = unknown[:, changed][feeds.store], feeds.unknown[:, changed][feeds.store]
    zero = before & ~now & (feeds.absent_is_zero | (feeds.rows[:, changed] > 0)[feeds.store])
    if zero.any():
        zero &= from_first(~np.isnan(target))[:, changed]
    target, cells = target.copy(), target[:, changed]
    target[:, changed] = np.select([now & (cells == 0), zero & np.isnan(cells)], [np.nan, 0], cells)
    return target


def _all_closed(feeds: Feeds, planned: np.ndarray | None, target: np.ndarray) -> np.ndarray:
    """[feeds, observed]: where a plan closes some of a feed's series, and it has no others that are known."""
    if planned is None:
        return np.zeros_like(feeds.unknown)
    planned = planned[:, : target.shape[1]]
    begun = from_first(~np.isnan(target))

    def some(cells: np.ndarray) -> np.ndarray:
        return by_store(feeds.store, len(feeds.names), cells, lambda block: np.logical_or.reduce(block))

    closed, others = pooled("all closed", (some(planned), some(begun & ~planned)), each_plus)
    return closed & ~others
