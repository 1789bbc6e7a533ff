"""What a fit decides about the columns. A saved model keeps it, so that newer data is read the same way."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from gnban_rdl.data.panel import History
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.default.attributes import Attributes
from gnban_rdl.forecasters.gnban.default.effects.neighbours import choose_neighbourhood
from gnban_rdl.forecasters.gnban.default.effects.occasions import Occasions, occasions
from gnban_rdl.forecasters.gnban.default.effects.terms import Variable, variables
from gnban_rdl.forecasters.gnban.default.groups import KINDS, choose_groups, membership
from gnban_rdl.forecasters.gnban.default.settings import DefaultSettings


class Schema(BaseModel):
    step: Step
    groups: list[list[str] | None]  # the columns behind each of KINDS
    names: list[list[str]]  # the groups of each kind but the total that the effects' prior knows
    neighbourhood: list[str] | None
    variables: list[Variable]
    occasions: list[Occasions]
    attributes: Attributes = Attributes()

    @classmethod
    def learn(cls, whole: History, sample: History, settings: DefaultSettings) -> Self:
        """Groups follow from all the series, and the rest from a sample of them."""
        ids = list(whole.keys)
        groups = [columns if settings.groups else None for columns in choose_groups(whole.static, ids)]
        neighbourhood = choose_neighbourhood(whole.static, ids, whole.store) if settings.neighbours else None
        numbers = None if neighbourhood is None else membership(sample.static, [neighbourhood])[:, 0]
        return cls(
            step=whole.step,
            groups=groups,
            names=[list(_named(sample.static, columns).unique()) if columns else [] for columns in groups[1:]],
            neighbourhood=neighbourhood,
            variables=list(variables(sample, numbers)) if settings.drivers else [],
            occasions=list(occasions(sample, settings.drivers)),
        )

    def prior_nodes(self, static: pd.DataFrame) -> np.ndarray:
        """[series, KINDS] each series' rows in the effects' prior. The total has row 1, and an unknown group row 0."""
        nodes, first = np.zeros((len(static), len(KINDS)), np.int64), 2
        nodes[:, 0] = 1
        for kind, (columns, names) in enumerate(zip(self.groups[1:], self.names, strict=True), 1):
            if columns:
                found = pd.Index(names).get_indexer(_named(static, columns))
                nodes[:, kind], first = np.where(found >= 0, first + found, 0), first + len(names)
        return nodes

    def require(self, history: History) -> None:
        if history.step != self.step:
            raise GnbanError(f"The model forecasts by {self.step.noun}, but this data is by {history.step.noun}.")
        numerical = {column.name: column.kind == "numerical" for column in history.columns}
        needed = {variable.column: variable.label is None for variable in self.variables}
        needed |= {source.factor: False for source in self.occasions if source.source == "column"}
        absent = [
            name
            for columns in (*self.groups, self.neighbourhood)
            for name in columns or ()
            if name not in history.static
        ]
        absent += [name for name in needed if numerical.get(name) != needed[name]]
        present = {*history.static, *numerical}
        absent += [attribute.name for attribute in self.attributes.attributes if attribute.name not in present]
        if absent:
            raise GnbanError(
                f"The model was trained with {', '.join(dict.fromkeys(absent))}, "
                "which this data lacks or has as another type."
            )


def _named(static: pd.DataFrame, columns: list[str]) -> pd.Series:
    return static[columns[0]].astype(str).fillna("")
