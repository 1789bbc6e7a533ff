"""Days that come back: events in a known column, a country's holidays, Easter and the days of the month."""

from collections.abc import Iterator
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from dateutil.easter import easter
from pydantic import BaseModel

from gnban_rdl.data.panel import History
from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.effects.terms import column_of, flags, label_shares, members

MOST_NAMES = 128
# The steps until an occasion that share one effect. Where two occasions meet, the earlier entry wins.
DAY_PHASES = ((0,), (1,), (-1,), (2,), (3,), (-2,), (4, 5, 6, 7), (-3, -4, -5, -6))
LONG_PHASES = ((0,), (1,), (-1,))
EASTER_DAYS = (
    (0,),
    (1,),
    (-1,),
    (2,),
    (3,),
    (4,),
    (5, 6, 7),
    (-2, -3, -4, -5, -6),
    (-38,),
    (-39,),
    (-48,),
    (-49,),
    (-50,),
    (-60,),
)
MONTH_END, MONTH_PARTS = 4, 10  # the days that count from a month's end, and the parts whose days share an effect
HOLIDAY, SEASONAL = "holiday", ""  # the factors that are no column's


class Occasions(BaseModel):
    """One source of occasions. A step's code is 0 on a plain step, and otherwise says the name and the phase."""

    source: Literal["column", "country", "easter", "month"]
    factor: str  # the column's name, HOLIDAY or SEASONAL
    names: list[str] = []  # any other name gets the effect that they have in common
    flags: list[str] = []  # labels that are terms of the regression

    def phases(self, step: Step) -> tuple[tuple[int, ...], ...]:
        if step.days > 1:
            return LONG_PHASES
        if self.source == "column" and step is Step.HOUR:
            return DAY_PHASES[:1]
        return EASTER_DAYS if self.source == "easter" else DAY_PHASES

    def parents(self, step: Step) -> np.ndarray:
        """[codes] the family of each code, which lends its effect to a code that is seldom seen."""
        if self.source == "month":
            return np.append(0, 1 + np.arange(31) * MONTH_PARTS // 31)
        return np.append(0, np.tile(1 + np.arange(len(self.phases(step))), 1 + len(self.names)))

    def codes(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        """[rows, dates], and each series' row."""
        step, dates, row = history.step, history.dates, np.zeros(len(history), int)
        if self.source == "month":
            day, length = dates.day.to_numpy(np.int64), dates.days_in_month.to_numpy()
            return np.where(length - day < MONTH_END, 31 - (length - day), day)[None], row
        number = {name: 2 + place for place, name in enumerate(self.names)}
        if self.source == "column":
            column = column_of(history, self.factor)
            words = (
                [number.get(word, 1) for word in members(label) if word not in self.flags] for label in column.labels
            )
            table = np.array([*(min(set(found) - {1}, default=min(found, default=0)) for found in words), 0])
            rows, row = np.unique(column.row, return_inverse=True)
            labels = np.where(column.slot >= 0, column.values[np.ix_(rows, column.slot)], np.nan)
            return self._phased(table[np.nan_to_num(labels, nan=-1).astype(int)], step), row
        if self.source == "country" and history.countries is not None:
            countries, row = np.unique(history.countries, return_inverse=True)
            calendars = [holidays_of(country, step, *_years(dates)) for country in countries]
        else:
            first, last = _years(dates)
            calendars = [{easter(year): "" for year in range(first, last + 1)} if self.source == "easter" else {}]
        # Holidays are known beyond the horizon too, so the calendar is drawn wider and then cut.
        wide, at = _widened(dates, step)
        marks = np.stack(
            [_marked({day: number.get(name, 1) for day, name in days.items()}, wide) for days in calendars]
        )
        return self._phased(marks, step)[:, at], row

    def _phased(self, marks: np.ndarray, step: Step) -> np.ndarray:
        phases, codes = self.phases(step), np.zeros_like(marks)
        rows, steps = np.nonzero(marks)
        for phase, distances in reversed(list(enumerate(phases))):
            for at in (steps - distance for distance in distances):
                inside = (at >= 0) & (at < marks.shape[1])
                codes[rows[inside], at[inside]] = 1 + phase + len(phases) * (marks[rows, steps][inside] - 1)
        return codes


def occasions(history: History, drivers: bool) -> Iterator[Occasions]:
    step = history.step
    if step.days <= 1:
        yield Occasions(source="month", factor=SEASONAL)
    for column in history.columns if drivers else ():
        if column.known and column.kind != "numerical":
            shares = label_shares(column, history.observed)
            common = flags(shares)
            names = [label for label in shares if label not in common][:MOST_NAMES]
            yield Occasions(source="column", factor=column.name, names=names, flags=common)
    if history.countries is not None:
        calendars = [
            holidays_of(country, history.step, *_years(history.dates)) for country in np.unique(history.countries)
        ]
        names = sorted({name for days in calendars for name in days.values()})
        yield Occasions(source="country", factor=HOLIDAY, names=names)
    if step is not Step.QUARTER:
        yield Occasions(source="easter", factor=SEASONAL)


def holiday_names(history: History) -> np.ndarray | None:
    """[series, horizon] the holiday within each step of the horizon, or ""."""
    if history.countries is None:
        return None
    countries, row = np.unique(history.countries, return_inverse=True)
    wide, at = _widened(history.dates, history.step)
    rows = []
    for country in countries:
        days = holidays_of(country, history.step, *_years(history.dates))
        marks = _marked(dict(zip(days, range(1, len(days) + 1), strict=True)), wide)[at[history.observed :]]
        rows.append(np.array(["", *days.values()], object)[marks])
    return np.stack(rows)[row]


@cache
def holidays_of(code: str, step: Step, first: int, last: int) -> dict:
    """The public holidays of a country, or of a part of it such as DE-BY, by date. Names are in English."""
    import holidays

    if not code:
        return {}
    country, _, part = code.partition("-")
    # A day off in lieu comes in some years only, and would give its holiday's week another name in those.
    years, in_lieu = range(first, last + 1), step.days <= 1
    days = holidays.country_holidays(country, part or None, years=years, observed=in_lieu, language="en_US")
    return {day: days.get_list(day)[0] for day in sorted(days)}


def _years(dates: pd.DatetimeIndex) -> tuple[int, int]:
    return dates[0].year - 1, dates[-1].year + 1


def _widened(dates: pd.DatetimeIndex, step: Step) -> tuple[np.ndarray, np.ndarray]:
    """The first days of more days or steps than `dates` has, and where `dates` stand among them."""
    days = dates.to_numpy().astype("datetime64[D]")
    if step.days <= 1:
        wide = np.arange(days[0] - 70, days[-1] + 70)
        return wide, (days - wide[0]).astype(int)
    if step.months:  # a step may be dated by its last day
        months = days.astype("datetime64[M]") - (step.months - 1) * int(dates[0].is_month_end)
        wide = np.arange(months[0] - step.months, months[-1] + 3 * step.months, step.months).astype("datetime64[D]")
    else:
        wide = days[0] + np.arange(-1, len(days) + 2) * int(step.days)
    return wide, 1 + np.arange(len(days))


def _marked(numbers: dict, starts: np.ndarray) -> np.ndarray:
    """[steps] the number of the first dated entry within each step, or 0. The last step stays empty."""
    marks = np.zeros(len(starts), np.int64)
    at = starts.searchsorted(np.array(list(numbers), "datetime64[D]"), side="right") - 1
    inside = (at >= 0) & (at < len(starts) - 1)
    steps, first = np.unique(at[inside], return_index=True)
    marks[steps] = np.array(list(numbers.values()), np.int64)[inside][first]
    return marks
