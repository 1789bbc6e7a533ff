"""Quantiles of sums over series and steps, which only joint paths can give."""

from collections.abc import Iterator, Sequence

import numpy as np

from gnban_rdl.planning.paths import Paths

HELD_GROUPS = 500  # unfinished at a time, beyond which memory matters more than speed
ROUNDING = 6  # decimals, so that 0.95 of 1,000 paths is 950 and no more


def sum_quantiles(
    paths: Paths, groupings: Sequence[np.ndarray], periods: Sequence[slice], levels: Sequence[float]
) -> list[np.ndarray]:
    """[groups, periods, levels] for each grouping, from one pass over the paths.

    A grouping numbers each series' group from 0, and -1 leaves a series out. A sum of one series on one step gets the
    forecast's own quantiles, without the noise of the draws.
    """
    summing = np.zeros((len(periods), paths.distribution.knots.shape[1]), np.float32)
    for row, period in zip(summing, periods, strict=True):
        row[period] = 1
    single = summing.sum(1) == 1
    alone = [(groups >= 0) & (np.bincount(groups + 1)[groups + 1] == 1) for groups in groupings]
    drawn = [np.where(lone & single.all(), -1, groups) for groups, lone in zip(groupings, alone, strict=True)]

    results = [np.zeros((groups.max() + 1, len(periods), len(levels)), np.float32) for groups in groupings]
    for number, group, values in group_paths(paths, drawn):
        results[number][group] = path_quantiles(summing @ values, levels)
    if single.any():
        steps = summing[single].argmax(1)
        for groups, lone, result in zip(groupings, alone, results, strict=True):
            own = paths.distribution.select(lone).quantiles(levels)
            for place, level in enumerate(levels):
                result[groups[lone, None], np.flatnonzero(single), place] = own[level][:, steps]
    return results


def group_paths(paths: Paths, groupings: list[np.ndarray]) -> Iterator[tuple[int, int, np.ndarray]]:
    """A grouping's number, a group and its summed paths, as soon as its last series is drawn. Few are held at once."""
    waiting = [np.bincount(groups[groups >= 0]).tolist() for groups in groupings]
    unfinished: dict[tuple[int, int], np.ndarray] = {}
    order = _order(paths, groupings)
    memberships = np.column_stack(groupings)
    order = order[memberships[order].max(1) >= 0]
    for series, values in zip(order, paths.draw(order), strict=True):
        for number, group in enumerate(memberships[series].tolist()):
            if group < 0:
                continue
            if (number, group) in unfinished:
                unfinished[number, group] += values
            else:
                unfinished[number, group] = values.copy()
            waiting[number][group] -= 1
            if not waiting[number][group]:
                yield number, group, unfinished.pop((number, group))


def path_quantiles(values: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """Over the last axis: the least value that at least that share of the paths stays within."""
    places = np.ceil(np.round(np.multiply(levels, values.shape[-1]), ROUNDING)).astype(int) - 1
    return np.sort(values)[..., np.maximum(places, 0)]


def _order(paths: Paths, groupings: list[np.ndarray]) -> np.ndarray:
    """The quickest order to draw in, or where that leaves many groups unfinished, one grouping's own."""

    def most_held(order: np.ndarray) -> int:
        held = np.zeros(len(order), int)
        for groups in groupings:
            held[np.unique(groups[order], return_index=True)[1]] += 1
            held[::-1][np.unique(groups[order[::-1]], return_index=True)[1]] -= 1
        return max(held.cumsum().max(), HELD_GROUPS)

    quick = paths.quick_order()
    if most_held(quick) == HELD_GROUPS:
        return quick
    return min((quick[np.argsort(groups[quick], kind="stable")] for groups in groupings), key=most_held)
