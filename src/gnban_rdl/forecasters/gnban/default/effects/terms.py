"""The known columns as the terms of a regression."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel
from torch import Tensor

from gnban_rdl.data.columns import NO_LABEL
from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, History
from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm

Form = Literal["level", "below usual", "step before", "two steps before", "step after", "neighbours"]
SHIFTS = {"step before": 1, "two steps before": 2, "step after": -1}
COMMON, MOST_COMMON = 0.04, 6  # a label on this share of the steps is a flag of its own; rarer ones are events
FARTHEST = 2.5  # scales from its usual value, beyond which a column has no further effect
CHEAPEST = 1e-6


class Variable(BaseModel):
    """A numerical column, or one label of a categorical column as a flag."""

    column: str
    label: str | None = None
    logged: bool = False
    scale: float = 1
    sign: int = 0
    is_price: bool = False
    forms: list[Form]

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
        table = (table.clamp(min=CHEAPEST).log() if self.logged else table).index_select(1, torch.from_numpy(slot))
        if (missing := table.isnan()).any():
            table = table.gather(1, (torch.arange(len(slot)) * ~missing).cummax(1).values)
            recent = table[:, : history.observed][:, -Rhythm.of(history.step).recent :].nanmean(1, keepdim=True)
            table = torch.where(missing & (torch.arange(len(slot)) >= history.observed), recent, table)
        # With no past, the horizon has nothing to be compared with, and the column has no effect.
        table = (table - table[:, : history.observed].nanmean(1, keepdim=True)).nan_to_num_(0, 0, 0)
        return (table / self.scale).clamp_(-FARTHEST, FARTHEST)[row]

    def terms(self, own: Tensor, neighbours: Tensor | None) -> Iterator[Tensor]:
        for form in self.forms:
            if form in SHIFTS:
                yield own[:, (torch.arange(own.shape[1]) - SHIFTS[form]).clamp(0, own.shape[1] - 1)]
            elif form == "neighbours":
                yield torch.zeros_like(own) if neighbours is None else neighbours
            else:
                yield own if form == "level" else own.clamp(max=0)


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


def variables(history: History, neighbourhoods: np.ndarray | None) -> Iterator[Variable]:
    """The known columns that have moved. The price counts even if it has not: its effect is then the prior's."""
    lags: list[Form] = ["step before", "step after"]
    lags = {Step.HOUR: [], Step.DAY: [*lags, "two steps before"]}.get(history.step, lags)
    for column in (column for column in history.columns if column.known):
        # A column that neighbours share, such as a store's opening days, says nothing new about them.
        apart = neighbourhoods is not None and len(set(zip(neighbourhoods, column.row, strict=True))) > len(
            set(neighbourhoods)
        )
        if column.kind != "numerical":
            for label, share in list(label_shares(column, history.observed).items())[:MOST_COMMON]:
                if COMMON <= share < 1:
                    yield Variable(column=column.name, label=label, forms=["level"])
            continue
        values = np.ma.masked_invalid(column.dense(slice(history.observed)))
        sign, is_price = history.signs.get(column.name, 0), column.name == history.price
        if not is_price and not (values.max(1) > values.min(1)).filled(False).any():
            continue
        flag = bool(((values == 0) | (values == 1)).filled(True).all()) and not is_price
        logged = not flag and bool(np.ma.filled(values.min() > 0 or (is_price and values.min() == 0), is_price))
        scale = (
            1
            if flag or (is_price and logged)
            else 2 * float(np.sqrt((np.ma.log(values) if logged else values).var(1).mean()))
        )
        forms: list[Form] = ["level"] if flag else ["level", "below usual"]
        # A signed column acts on its own step only: a dip after a price cut would make a higher price sell more.
        forms += [] if sign else lags
        forms += ["neighbours"] if apart else []
        yield Variable(column=column.name, logged=logged, scale=scale or 1, sign=sign, is_price=is_price, forms=forms)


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
