"""The ways in which demand moves, each drawn as the log of a factor [series, steps].

The numbers here are the prior: they say how common and how large each kind of movement is in retail.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from gnban_rdl.data.step import Step

YEAR_DAYS = 365.25
DAYS_OF_YEAR = 366
WEEKEND = np.array([-0.5, -0.7, -0.6, -0.3, 0.4, 1.2, 0.5])  # the usual shape of a week, from Monday


class Patterns:
    """Draws on one calendar. A size is one number or one for each series, [series, 1]."""

    def __init__(self, rng: np.random.Generator, step: Step, dates: pd.DatetimeIndex, wobble: float = 1) -> None:
        """`wobble` is how much a season or a week differs from one time to the next."""
        self.wobble = wobble
        self.rng, self.step, self.dates, self.steps = rng, step, dates, len(dates)
        self.day = (np.arange(self.steps) * step.days).astype(np.float32)
        self.years = self.day / YEAR_DAYS

    def normal(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape, np.float32)

    def uniform(self, *shape: int) -> np.ndarray:
        return self.rng.random(shape, np.float32)

    def between(self, low: float, high: float, n: int = 1) -> np.ndarray:
        """[n, 1] spread evenly on a log scale."""
        return low * (high / low) ** self.uniform(n, 1)

    def chance(self, share: float | np.ndarray, n: int = 1) -> np.ndarray:
        return self.uniform(n, 1) < share

    def wander(self, n: int, days: float) -> np.ndarray:
        """A drift of size one that forgets its past in about so many days. A longer step averages it down."""
        kept = np.float32(np.exp(-self.step.days / days))
        shocks = self.normal(n, self.steps)
        shocks[:, 1:] *= np.sqrt(1 - kept**2)
        for done in range((self.steps - 1).bit_length()):  # each pass doubles how far back the sum reaches
            if (weight := kept**2**done) > 1e-3:
                shocks[:, 2**done :] += weight * shocks[:, : -(2**done)]
        return shocks * min(1, 2 * days / self.step.days) ** 0.5

    def spells(self, a_year: np.ndarray, days: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Spells of about `days` that begin `a_year` times a year: the sum of their `values`, or else their number."""
        series = np.repeat(np.arange(len(a_year)), self.rng.poisson(a_year[:, 0] * self.years[-1]))
        first = self.rng.integers(self.steps, size=len(series))
        length = (
            np.broadcast_to(days, a_year.shape)[series, 0] * np.exp(0.6 * self.normal(len(series))) / self.step.days
        )
        # A spell within one step counts for its share of that step.
        size = np.minimum(length, 1) * (1 if values is None else self.rng.choice(values, len(series)))
        edges = np.zeros((len(a_year), self.steps + 1))
        np.add.at(edges, (series, first), size)
        np.add.at(edges, (series, np.minimum(first + np.ceil(length), self.steps).astype(int)), -size)
        return edges.cumsum(1)[:, :-1].astype(np.float32).round(4)

    def drift(self, n: int) -> np.ndarray:
        scales = ((2.5, 0.25), (14, 0.3), (80, 0.4), (600, 0.6))  # days, and the largest size
        drifts = [
            self.wander(n, days) * (self.between(most / 10, most) * self.between(0.6, 1.4, n)) for days, most in scales
        ]
        return sum(drifts[1:], drifts[0])

    def growth(self, n: int) -> np.ndarray:
        """Steady growth or decline, at a rate that may itself drift."""
        rate = self.between(0.02, 0.45) * (self.normal(n, 1) + self.wander(n, 700) * self.chance(0.7))
        logs = rate.cumsum(1) * (self.step.days / YEAR_DAYS) / max(1, self.years[-1] / 5) ** 0.5
        return logs - logs.mean(1, keepdims=True)

    def inflation(self, n: int) -> np.ndarray:
        """The slow, lasting rise of turnover."""
        rate = 0.03 + 0.025 * self.normal(n, 1) + self.between(0.005, 0.04) * self.wander(n, 500)
        logs = rate.cumsum(1) * (self.step.days / YEAR_DAYS)
        return logs - logs.mean(1, keepdims=True)

    def life(self, n: int) -> np.ndarray:
        """An item's rise and long decline."""
        since_peak = self.years - self.years[-1] * (1.3 * self.uniform(n, 1) - 0.5)
        logs = -np.abs(since_peak) * np.where(
            since_peak < 0, self.between(0.2, 2, n), self.between(0.1, 0.8) * self.between(0.4, 2, n)
        )
        return (logs - logs.max(1, keepdims=True)).clip(-4) + 0.7

    def ageing(self, n: int) -> np.ndarray:
        """Most items slowly lose their sales to newer ones."""
        logs = -self.years * self.between(0.05, 0.5) * self.between(0.4, 2, n) / max(1, self.years[-1] / 5)
        return logs - logs.mean(1, keepdims=True)

    def ramp(self, n: int) -> np.ndarray:
        """A straight line in units, up from little or down to little."""
        line = np.log(
            self.between(0.02, 0.6, n) + np.where(self.chance(0.7, n), self.years, self.years[::-1]) / self.years[-1]
        )
        return line - line.mean(1, keepdims=True)

    def shifts(self, n: int) -> np.ndarray:
        """Jumps to a new level that lasts."""
        sizes = self.normal(64) * self.between(0.15, 1.1)[0]
        logs = self.spells(self.between(0.1, 1) * np.ones((n, 1)), np.array(1e5), sizes)
        return logs - logs.mean(1, keepdims=True)

    def shocks(self, n: int) -> np.ndarray:
        """One-off spells that do not come back a year later, such as a lockdown or building work."""
        sizes = (self.normal(64) - 0.3) * self.between(0.2, 1.3)[0]
        return self.spells(self.between(0.08, 0.7, n), self.between(6, 70, n), sizes)

    def promotions(self, n: int) -> np.ndarray:
        """Short peaks of which the data says nothing."""
        sizes = np.exp(0.5 * self.normal(64)) * self.between(0.15, 1.1)[0]
        return self.spells(self.between(3, 16) * self.between(0.6, 1.7, n), self.between(2, 12), sizes).clip(max=3)

    def week(self, n: int) -> np.ndarray:
        """The pattern of the weekdays, and of the hours within them."""
        if self.step.cycle == self.step.year:
            return np.zeros((n, self.steps), np.float32)
        weekday = self.dates.day_of_week.to_numpy()
        shape = WEEKEND.astype(np.float32) * self.normal(1, 1) + self.normal(n, 7) ** 3 * 0.15 + self.normal(n, 7) * 0.5
        logs = (shape * self.between(0.08, 0.6)).clip(-2, 2)[:, weekday]
        if self.step is Step.HOUR:
            angle = np.arange(24) / 24 * 2 * np.pi
            hours = sum(
                np.sin(k * angle + 7 * self.uniform(n, 1, 1) + 0.3 * self.normal(n, 7, 1)) / k for k in range(1, 5)
            )
            logs = logs + (hours * self.between(0.2, 1.3))[:, weekday, self.dates.hour].astype(np.float32)
        return logs * (1 + self.wobble * self.between(0.03, 0.4) * self.wander(n, 200))

    def paydays(self, n: int) -> np.ndarray:
        """What a fortnight or a month repeats."""
        period = self.rng.choice([14, YEAR_DAYS / 12])
        since = (self.day + period * self.uniform(1, 1)) % period
        return (
            np.exp(-since / self.between(1, 8))
            * self.normal(n, 1)
            * self.between(0.03, 0.25)
            * (self.step.days < period)
        )

    def year(self, n: int) -> np.ndarray:
        """Waves and peaks of the seasons, which come a little earlier or later each year."""
        angle = (np.arange(DAYS_OF_YEAR) / DAYS_OF_YEAR * 2 * np.pi).astype(np.float32)
        falloff = self.between(0.8, 2.2)
        shape = sum(self.normal(n, 1) * np.sin(k * angle + 7 * self.uniform(n, 1)) / k**falloff for k in range(1, 8))
        peak = np.exp((np.cos(angle + 7 * self.uniform(n, 1)) - 1) * self.between(3, 100, n))
        shape = (0.7 * shape + 2 * peak * self.chance(0.35, n)) * self.between(0.04, 0.8)
        late = self.wander(n, 150) * self.wobble * self.between(0.3, 9) if self.chance(0.6) else np.zeros((n, 1))
        logs = np.take_along_axis(shape, (self.of_year + late).astype(int) % DAYS_OF_YEAR, 1)
        return logs * (1 + self.wobble * self.between(0.03, 0.35) * self.wander(n, 250))

    def holidays(self, n: int) -> np.ndarray:
        """Peaks and troughs on a date or a month's nth weekday, with a run-up and a slump. Series share the dates."""
        count = int(self.rng.integers(2, 12))
        days, in_step = self._days
        year, number = days.year.to_numpy(), days.to_numpy().astype("datetime64[D]").astype(int)
        month = (np.arange(year[0] - 1, year[-1] + 2) - 1970) * 12 + self.rng.integers(12, size=(count, 1))
        date = month.astype("datetime64[M]").astype("datetime64[D]").astype(int) + self.rng.integers(
            28, size=(count, 1)
        )
        date += (self.rng.integers(7, size=(count, 1)) - date) % 7 * self.chance(0.3, count)
        date += self.rng.integers(-14, 15, date.shape) * self.chance(0.06, count)  # one that follows the moon
        until = np.arange(-14, 46)  # days
        run_up = np.exp(-until.clip(1) / self.between(0.5, 14, count)) * (until > 0) * (self.normal(count, 1) + 0.9)
        slump = (
            np.exp(until.clip(max=-1) / self.between(0.5, 6, count)) * (until < 0) * (self.normal(count, 1) - 0.6) * 0.4
        )
        shape = (
            run_up * self.chance(0.6, count)
            + slump * self.chance(0.4, count)
            + (until == 0) * 1.5 * (self.normal(count, 1) - 0.3)
        )
        shape = shape * self.between(0.1, 1, count) * self.between(0.4, 1.4)
        logs = np.zeros((count, len(days) + 1), np.float32)
        at = date[:, :, None] - until - number[0]
        size = 1 + self.wobble * self.between(0.02, 0.3) * self.normal(count, date.shape[1], 1)
        logs[np.arange(count)[:, None, None], np.where((at >= 0) & (at < len(days)), at, -1)] = shape[:, None] * size
        factors = np.exp(((1 + self.between(0.1, 0.8) * self.normal(n, count)) @ logs[:, :-1]).clip(-5, 3))
        if self.step is Step.HOUR:
            return np.log(factors)[:, self.day.astype(int)]
        return np.log(np.add.reduceat(factors, in_step, 1) / np.diff(in_step, append=len(days))).astype(np.float32)

    def in_season(self, n: int) -> np.ndarray:
        """Whether an item that sells in one part of the year only is on sale."""
        late = self.wander(n, 200) * self.between(2, 20, n) * self.chance(0.5, n)
        return (self.of_year + late + DAYS_OF_YEAR * self.uniform(n, 1)) % DAYS_OF_YEAR < self.between(20, 250, n)

    @cached_property
    def of_year(self) -> np.ndarray:
        """Each step's place in a leap year, so that a date keeps its number."""
        dates = self.dates
        return (dates.day_of_year - 1 + ((dates.month > 2) & ~dates.is_leap_year)).to_numpy()

    @cached_property
    def _days(self) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """All the calendar's days, and where each step begins among them."""
        days = pd.date_range(self.dates[0].normalize(), self.dates[-1] + pd.Timedelta(days=int(self.step.days)))
        return days, days.searchsorted(self.dates)
