"""The default network's two sets of sums, the neighbourhoods' and the groups', over all parts."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from pyspark import RDD, Broadcast, StorageLevel

from gnban_rdl.api.spark.exchange import Exchange, Sums
from gnban_rdl.api.spark.workers import freeze_imports
from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.default.effects.model import Effects
from gnban_rdl.forecasters.gnban.default.effects.neighbours import Neighbourhoods
from gnban_rdl.forecasters.gnban.default.effects.terms import NEIGHBOURS
from gnban_rdl.forecasters.gnban.default.groups import Groups
from gnban_rdl.forecasters.gnban.default.preparing import Prepared
from gnban_rdl.forecasters.gnban.default.schema import Schema
from gnban_rdl.planning.dependence import label_hashes


@dataclass
class Spread:
    """All parts as the network reads them. As in `Prepared`, each stage is worked out when it is first needed."""

    histories: RDD
    schema: Schema
    effects: Effects

    @cached_property
    def neighbourhoods(self) -> Exchange:
        return Exchange(self._bare().mapValues(_own_neighbourhoods))

    @cached_property
    def groups(self) -> Exchange:
        return Exchange(self._with_effects.mapValues(_own_groups))

    def prepared(self) -> RDD:
        """Each part's number and its `Prepared`, ready for the network."""
        return self.groups.given(self._with_effects, _with_groups)

    @cached_property
    def _with_effects(self) -> RDD:
        parts = self._bare()
        if any(NEIGHBOURS in variable.forms for variable in self.schema.variables):
            parts = self.neighbourhoods.given(parts, _with_neighbourhoods)
        return parts.mapValues(_with_effects).persist(StorageLevel.DISK_ONLY)

    def _bare(self) -> RDD:
        """With the effects as they are now: a fit changes them."""
        return self.histories.mapValues(
            partial(_prepared, self.histories.context.broadcast((self.schema, self.effects)))
        )


@dataclass
class Sampled(Prepared):
    """A sample on the driver, whose neighbourhoods and groups are those of all the series."""

    spread: Spread

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        keys = _neighbourhood_keys(self)
        return Neighbourhoods.from_rows(self.spread.neighbourhoods.fetched(keys).rows_of(keys), len(self.history.dates))

    @cached_property
    def group_sums(self) -> Groups:
        keys = _group_keys(self)
        return Groups.from_rows(self.spread.groups.fetched(keys).rows_of(keys))


def _prepared(model: Broadcast, history: History) -> Prepared:
    freeze_imports()
    return Prepared(history, *model.value)


def _own_neighbourhoods(part: Prepared) -> Sums:
    return Sums(_neighbourhood_keys(part), part.neighbourhoods.rows())


def _with_neighbourhoods(part: Prepared, sums: Sums) -> Prepared:
    part.neighbourhoods = Neighbourhoods.from_rows(sums.rows_of(_neighbourhood_keys(part)), len(part.history.dates))
    return part


def _with_effects(part: Prepared) -> Prepared:
    _ = part.logs
    vars(part).pop("neighbourhoods", None)  # they have done their work, and would only take room
    return part


def _own_groups(part: Prepared) -> Sums:
    return Sums(_group_keys(part), part.group_sums.rows())


def _with_groups(part: Prepared, sums: Sums) -> Prepared:
    part.group_sums = Groups.from_rows(sums.rows_of(_group_keys(part)))
    return part


def _neighbourhood_keys(part: Prepared) -> np.ndarray:
    return _keys(part.history.static, [part.schema.neighbourhood], part.neighbourhood[:, None])


def _group_keys(part: Prepared) -> np.ndarray:
    return _keys(part.history.static, part.schema.groups, part.nodes)


def _keys(static: pd.DataFrame, kinds: list[list[str] | None], numbers: np.ndarray) -> np.ndarray:
    """For each group that `numbers` [series, kinds] counts, a key that is the same in every part."""
    keys = np.zeros(numbers.max() + 1, np.uint64)
    for kind, columns in enumerate(kinds):
        if columns is not None:
            groups, first = np.unique(numbers[:, kind], return_index=True)
            keys[groups] = label_hashes(static[columns].iloc[first].assign(**{"": kind}))
    return keys
