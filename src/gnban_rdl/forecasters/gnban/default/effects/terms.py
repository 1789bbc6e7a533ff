"""The known columns as the terms of a regression."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel
from torch import Tensor

from gnban_rdl.data.columns import NO_LABEL
from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, History
from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm

# Each form makes a term from `at`, which gives the column so many steps later. A spell is a run of a flag's ones.
FORMS: dict[str, Callable[[Callable[[int], Tensor]], Tensor]] = {
    "level": lambda at: at(0),
    "below usual": lambda at: at(0).clamp(max=0),
    "step before": lambda at: at(-1),
    "step after": lambda at: at(1),
    "spell's first step": lambda at: at(0) * (1 - at(-1)),
    "spell's second step": lambda at: at(0) * at(-1) * (1 - at(-2)),
    "spell's last step": lambda at: at(0) * (1 - at(1)),
    "after a spell": lambda at: (1 - at(0)) * at(-1),
    "before a spell": lambda at: (1 - at(0)) * at(1),
}
SPELL_FORMS = [form for form in FORMS if "spell" in form]
NEIGHBOURS = "neighbours"  # a form too: the column's mean among the series' neighbours
COMMON, MOST_COMMON = 0.04, 6  # a label on this share of the steps is a flag of its own; rarer ones are events
# Scales from its usual value. Past the first a column's effect grows more slowly, and past the second no further.
FAR, FARTHEST, FAR_SLOPE = 1.0, 4.0, 0.3
SCALE = 3  # standard deviations within a series
REACH = 2  # steps either side that a form reads


class Variable(BaseModel):
    """A numerical column, or one label of a categorical column as a flag."""

    column: str
    label: str | None = None
    is_flag: bool = False
    logged: bool = False
    scale: float = 1
    sign: int = 0
    is_price: bool = False
    forms: list[str]

    def departures(self, history: History) -> Tensor:
        """[series, dates] the distance from the series' usual value.

        A missing value is the one before it in the past, and the recent mean over the horizon.
        """
        column = column_of(history, self.column)
        rows, row = np.unique(column.row, return_inverse=True)
        slots, slot = np.unique(column.slot, return_inverse=True)
        values = np.where(slots >= 0, column.values[np.ix_(rows, slots)], np.float32("nan"))
        if self.label is not None:
            holds = np.array([*(self.label in members(label) for label in column.labels), False], np.float32)
            values = holds[np.nan_to_num(values, nan=-1).astype(int)]
        table = torch.from_numpy(values)
        table = (table.where(table > 0, torch.nan).log() if self.logged else table).index_select(
            1, torch.from_numpy(slot)
        )
        if (missing := table.isnan()).any():
            table = table.gather(1, (torch.arange(len(slot)) * ~missing).cummax(1).values)
            recent = table[:, : history.observed][:, -Rhythm.of(history.step).recent :].nanmean(1, keepdim=True)
            table = torch.where(missing & (torch.arange(len(slot)) >= history.observed), recent, table)
        # With no past, the horizon has nothing to be compared with, and the column has no effect.
        usual = 0 if self.is_flag else table[:, : history.observed].nanmean(1, keepdim=True)
        table = ((table - usual).nan_to_num_(0, 0, 0) / self.scale).clamp_(-FARTHEST, FARTHEST)
        return table.clamp(-FAR, FAR).lerp_(table, FAR_SLOPE)[row]

    def terms(self, own: Tensor, neighbours: Tensor | None) -> Iterator[Tensor]:
        """Each [series, dates], from the series' departures and their neighbours'."""
        wide = torch.cat([own[:, :1].expand(-1, REACH), own, own[:, -1:].expand(-1, REACH)], 1)
        for form in self.forms:
            if form != NEIGHBOURS:
                yield FORMS[form](lambda later: wide.narrow(1, REACH + later, own.shape[1]))
            elif neighbours is not None:
                yield neighbours


def column_of(history: History, name: str) -> Column:
    return next(column for column in history.columns if column.name == name)


def members(label: str) -> list[str]:
    return [member for member in label.split(LABEL_SEPARATOR) if member and member != NO_LABEL]


def label_shares(column: Column, observed: int) -> dict[str, float]:
    """The share of the observed steps that each label is on, the commonest first."""
    codes = column.dense(slice(observed))
    counts: Counter[str] = Counter()
    for code, count in enumerate(np.bincount(codes[codes >= 0].astype(int))):
        counts.update(dict.fromkeys(members(column.labels[code]) if count else (), int(count)))
    return {label: count / codes.size for label, count in sorted(counts.items(), key=lambda pair: -pair[1])}


def flags(shares: dict[str, float]) -> list[str]:
    """The labels that are common enough to be terms."""
    return [label for label, share in list(shares.items())[:MOST_COMMON] if share >= COMMON]


def variables(history: History, neighbourhoods: np.ndarray | None) -> Iterator[Variable]:
    """The known columns that have moved. The price counts even if it has not: its effect is then the prior's."""
    for column in (column for column in history.columns if column.known):
        if column.kind != "numerical":
            for label in flags(label_shares(column, history.observed)):
                yield Variable(column=column.name, label=label, is_flag=True, forms=["level"])
        elif variable := _numerical(column, history):
            # A column that neighbours share, such as a store's opening days, says nothing new about them.
            if neighbourhoods is not None and _differs_within(column, history.observed, neighbourhoods):
                variable.forms.append(NEIGHBOURS)
            yield variable


def _numerical(column: Column, history: History) -> Variable | None:
    slots = np.unique(column.slot[: history.observed])
    values = np.ma.masked_invalid(column.values[np.ix_(np.unique(column.row), slots[slots >= 0])], copy=False)
    sign, is_price = history.signs.get(column.name, 0), column.name == history.price
    if is_price and not (values < 0).filled(False).any():  # its slope is then an elasticity
        return Variable(column=column.name, logged=True, sign=sign, is_price=True, forms=["level", "below usual"])
    if not values.count() or not (values.max(1) > values.min(1)).filled(False).any():
        return None
    # A signed column acts on its own step only: a dip after a price cut would make a higher price sell more.
    spreads = not sign and history.step is not Step.HOUR
    if ((values == 0) | (values == 1)).filled(True).all():
        return Variable(column=column.name, is_flag=True, sign=sign, forms=["level", *SPELL_FORMS * spreads])
    logged = bool(values.min() > 0)
    scale = SCALE * float(np.sqrt((np.ma.log(values) if logged else values).astype(float).var(1).mean()))
    forms = ["level", "below usual", *["step before", "step after"] * spreads]
    return Variable(column=column.name, logged=logged, scale=scale or 1, sign=sign, forms=forms)


def _differs_within(column: Column, observed: int, neighbourhoods: np.ndarray) -> bool:
    order = neighbourhoods.argsort()
    values, together = np.nan_to_num(column.dense(slice(observed))[order]), np.diff(neighbourhoods[order]) == 0
    return bool((values[1:] != values[:-1]).any(1)[together].any())


def calendar_terms(dates: pd.DatetimeIndex, step: Step) -> Tensor:
    """[terms, dates] a week's place in its month; which weekdays a month has five of, and its leap day."""
    if step is Step.WEEK:
        wave = np.exp(2j * np.pi * (dates.day / dates.days_in_month).to_numpy() * np.arange(1, 3)[:, None]) / [
            [10],
            [20],
        ]
        return torch.tensor(np.concatenate([wave.real, wave.imag]), dtype=torch.float32)
    if step is not Step.MONTH:
        return torch.zeros(0, len(dates))
    first = dates.day_of_week.to_numpy() - dates.day.to_numpy() + 1
    extra = np.arange(3)[:, None] < dates.days_in_month.to_numpy() - 28
    wave = (np.exp(2j * np.pi * (first + np.arange(3)[:, None]) / 7) * extra).sum(0) / 30
    leap = (dates.days_in_month.to_numpy() == 29) / 28
    return torch.tensor(np.stack([wave.real, wave.imag, leap]), dtype=torch.float32)
