"""Sums of series over their static columns, as views of their own."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gnban_rdl.planning.periods import single_steps
from gnban_rdl.planning.sums import sum_quantiles
from gnban_rdl.report.figures import SUMMED
from gnban_rdl.report.views import Views
from gnban_rdl.scoring.hierarchy import sum_known, summing_matrix
from gnban_rdl.scoring.outcome import Outcome

MOST_LEVELS = 40
GLANCE = 256  # series that rule out most columns cheaply
MOST_INTERVALS = 1000  # groups; each takes a pass over the joint paths of its series
ADDITIVE = ("rate", "orders:order", "what_if:revenue_before", "what_if:revenue_after")


@dataclass(frozen=True)
class Level:
    columns: frozenset[str]  # all that have one value in each group
    group: np.ndarray  # [series] counted from 0
    finer: dict[str, frozenset[str]] = field(default_factory=dict)  # the columns of the level that one more leads to

    @property
    def count(self) -> int:
        return int(self.group.max()) + 1


def levels_of(labels: pd.DataFrame, room: int) -> list[Level]:
    """The total, then each column, then pairs and so on, the coarsest first, while there is `room` for their groups."""
    codes = {column: pd.factorize(values)[0] for column, values in labels.items()}

    def level(group: np.ndarray) -> Level:
        member = _members(group)[group]
        likely = (column for column, code in codes.items() if (code[:GLANCE] == code[member[:GLANCE]]).all())
        return Level(frozenset(column for column in likely if (codes[column] == codes[column][member]).all()), group)

    levels = [level(np.zeros(len(labels), np.int64))]
    latest, most = levels[:], min(room, len(labels) - 1)  # a group for each series has nothing to sum
    while latest:
        found = {}
        for coarse in latest:
            for column in (column for column in codes if column not in coarse.columns):
                group, kinds = pd.factorize(coarse.group * len(labels) + codes[column])
                if len(kinds) <= most:
                    fine = level(group)
                    coarse.finer[column], found[fine.columns] = fine.columns, fine
        latest = []
        for fine in sorted(found.values(), key=lambda fine: fine.count):
            fits = fine.count <= room and len(levels) < MOST_LEVELS
            if fits and all(fine.columns != kept.columns for kept in levels):
                room -= fine.count
                levels.append(fine)
                latest.append(fine)
    return sorted(levels, key=lambda level: level.count)


def summed(views: Views, groupings: list[np.ndarray], outcome: Outcome) -> Views:
    """A row for each group of each grouping, in that order. A row's labels are those of one of its series."""
    pieces = [_summed(views, group) for group in groupings]
    groups = Views(
        views.context,
        pd.concat([piece.labels for piece in pieces], ignore_index=True),
        {name: np.vstack([piece.arrays[name] for piece in pieces]) for name in pieces[0].arrays},
        {name: np.concatenate([piece.facts[name] for piece in pieces]) for name in pieces[0].facts},
    )
    sizes = np.cumsum([len(piece) for piece in pieces])
    return _with_intervals(groups, groupings[: np.searchsorted(sizes, MOST_INTERVALS, "right")], outcome)


def _members(group: np.ndarray) -> np.ndarray:
    """One series of each group."""
    member = np.zeros(group.max() + 1, np.int64)
    member[group[group >= 0]] = np.flatnonzero(group >= 0)
    return member


def _summed(views: Views, group: np.ndarray) -> Views:
    """A series whose group is -1 is left out."""
    matrix, member = summing_matrix(group + 1)[1:].astype(np.float64), _members(group)

    def shared(values: np.ndarray) -> np.ndarray:
        """NaN where a group's series differ."""
        return np.where(matrix @ (values != values[member][group]) > 0, np.nan, values[member])

    arrays = {name: sum_known(matrix, array) for name, array in views.named("history", *SUMMED).items()}
    arrays |= {f"cause:{name}": matrix @ units for name, units in views.of_kind("cause").items()}
    arrays |= {f"known:{name}": shared(values) for name, values in views.of_kind("known").items()}
    facts = {name: sum_known(matrix, views.facts[name]) for name in ADDITIVE if name in views.facts}
    for name in views.of_kind("known"):
        was, counted = shared(views.facts[f"was:{name}"]), name in (*views.context.flags, *views.context.categories)
        facts[f"was:{name}"] = was if counted else np.full_like(was, np.nan)
    facts["series"] = matrix @ np.ones(len(views))
    return Views(views.context, views.labels.iloc[member], arrays, facts)


def _with_intervals(groups: Views, groupings: list[np.ndarray], outcome: Outcome) -> Views:
    """Quantiles do not add up, so they come from joint paths. The groups of later groupings get NaN."""
    context, paths = groups.context, outcome.paths
    if paths is None or not context.intervals:
        return groups
    ends = [level for pair in context.intervals for level in pair]
    periods = [*single_steps(context.ahead), slice(0, context.ahead)]
    found = np.concatenate(sum_quantiles(paths, groupings, periods, ends))  # [groups, periods, ends]
    found = np.pad(found, ((0, len(groups) - len(found)), (0, 0), (0, 0)), constant_values=np.nan)
    arrays = {f"quantile:{level}": found[:, :-1, end] for end, level in enumerate(ends)}
    facts = {"low": found[:, -1, 0].astype(float), "high": found[:, -1, 1].astype(float)}
    return replace(groups, arrays=groups.arrays | arrays, facts=groups.facts | facts)
