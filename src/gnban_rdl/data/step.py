"""The length of one step of a series, and all that follows from it."""

from enum import StrEnum

import pandas as pd

HOURS_A_DAY = 24
DAYS_A_WEEK = 7
MONTHS_A_YEAR = 12
DAYS_A_MONTH = 365.25 / MONTHS_A_YEAR
DAYS_A_YEAR = 52 * DAYS_A_WEEK  # whole weeks, so that weekdays match


class Step(StrEnum):
    """A step is written as its name in task files, models and results: `Step("2 weeks")` reads it back."""

    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    TWO_WEEKS = "2 weeks"
    FOUR_WEEKS = "4 weeks"
    MONTH = "month"
    QUARTER = "quarter"

    @property
    def name(self) -> str:
        return self.value

    @property
    def weeks(self) -> int:
        """The whole weeks in a step, or 0 where it is not made of weeks."""
        return {Step.WEEK: 1, Step.TWO_WEEKS: 2, Step.FOUR_WEEKS: 4}.get(self, 0)

    @property
    def months(self) -> int:
        """The calendar months in a step, or 0 where it is not made of months."""
        return {Step.MONTH: 1, Step.QUARTER: 3}.get(self, 0)

    @property
    def days(self) -> float:
        """Its length; for months and quarters, their mean length."""
        if self is Step.HOUR:
            return 1 / HOURS_A_DAY
        return float(self.weeks * DAYS_A_WEEK or self.months * DAYS_A_MONTH or 1)

    @property
    def year(self) -> int:
        """The steps in a year, so the step that matches step `t` a year ago is `t - year`."""
        return MONTHS_A_YEAR // self.months if self.months else self.within(DAYS_A_YEAR)

    @property
    def cycles(self) -> tuple[int, ...]:
        """The steps in a day, a week and a year: those of the three that are longer than one step."""
        return (*(self.within(days) for days in (1, DAYS_A_WEEK) if days > self.days), self.year)

    @property
    def cycle(self) -> int:
        """The steps after which sales repeat: a week of hours or days, and otherwise a year."""
        return self.within(DAYS_A_WEEK) if self.days < DAYS_A_WEEK else self.year

    def within(self, days: float) -> int:
        """The nearest number of steps to so many days, and at least one."""
        return max(1, round(days / self.days))

    @property
    def noun(self) -> str:
        """The word for one step in a sentence: "day", "4-week period"."""
        return f"{self.weeks}-week period" if self.weeks > 1 else self.value

    @property
    def plural(self) -> str:
        return f"{self.noun}s"

    def span(self, steps: int) -> str:
        """So many steps in words: "1 day", "13 weeks"."""
        return f"{steps:,} {self.noun if steps == 1 else self.plural}"

    @property
    def date_format(self) -> str:
        return "%Y-%m-%d %H:%M" if self is Step.HOUR else "%Y-%m-%d"

    def written(self, date: pd.Timestamp) -> str:
        """A step's date, with the time of day only for hours."""
        return date.strftime(self.date_format)

    def calendar(self, first: pd.Timestamp, steps: int) -> pd.DatetimeIndex:
        """Consecutive steps from `first`. Weeks keep its weekday, and months stay on the first or the last day."""
        if self.months:
            return pd.date_range(first, periods=steps, freq=f"{self.months}{'ME' if first.is_month_end else 'MS'}")
        return pd.date_range(first, periods=steps, freq="h" if self is Step.HOUR else f"{self.days:.0f}D")
