"""The network's inputs: a window measured against its own level, and the bases that its history suggests.

R counts the series and its group nodes, C the numeric columns and K the known ones among them.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding, pad

from gnban_rdl.forecasters.gnban.format1 import seasons
from gnban_rdl.forecasters.gnban.format1.pooling import REACH, Pooling
from gnban_rdl.forecasters.gnban.format1.window import Schema, Window

LARGEST_INPUT = 8
RECENT_NODES = 24  # whose sales the series node reads directly


class Inputs(NamedTuple):
    level: Tensor  # [B, 1] in units
    summary: Tensor  # [B, features]
    nodes: Tensor  # [B, N, features]
    present: Tensor  # [B, N]
    seasonal: Tensor  # [B, bases, H] first the series' own cycle: its week if it is daily, or else its last year
    drivers: Tensor  # [B, K, bases, H]


class Sales(NamedTuple):
    relative: Tensor  # [B, R, L] to the level; zero where not seen
    seen: Tensor  # [B, R, L]
    pull: Tensor  # [B, R, 1] steps at the level that join every average: more for sparse series, whose ratios are noisy
    ratio: dict[str, Tensor]  # [B, R, averages] logs of pooled sales to the level, in spreads
    coverage: dict[str, Tensor]  # [B, R, averages] the share of each average's steps that were seen


class Columns(NamedTuple):
    change: Tensor  # [B, C, L] from the recent mean, in the column's usual moves
    pooled: dict[str, Tensor]  # [B, C, averages]
    ahead: Tensor  # [B, K, H]
    slope: Tensor  # [B, K, 1] of the window's sales on the column


class Features:
    def __init__(self, schema: Schema, spread: Tensor, drivers: bool, last_year: bool) -> None:
        """`spread` is how far sales typically stray from their level: the unit of all log ratios."""
        self.schema, self.spread, self.last_year = schema, spread, last_year
        self.known = sum(feature.known for feature in schema.numeric) if drivers else 0
        self.pooling = Pooling(schema.step, schema.horizon)
        self.within = torch.tensor([feature.within for feature in schema.numeric])[:, None]

    def __call__(self, window: Window) -> Inputs:
        pooling = self.pooling
        units, seen = window.sales.nan_to_num(), (~window.sales.isnan()).float()
        level = self._level(units, seen)
        sales = self._sales(units.div_(level), seen)
        columns = self._columns(window, sales)
        own, own_seen = sales.relative[:, 0], seen[:, 0]
        ratio, coverage = sales.ratio, sales.coverage

        zero_sums, counts = pooling(own_seen - own.sign(), own_seen)
        zeros = pooling.named(zero_sums / (counts + 0.25))
        strays = (own - 1) * own_seen  # [B, L]
        variance = (strays.square() * pooling.level).sum(1, keepdim=True) / pooling.level.sum()
        since_sale = pooling.past - (own.sign() * pooling.positions).amax(1, keepdim=True)
        summary = [
            ratio["spans"],
            ratio["nodes"][:, 0, -RECENT_NODES:],
            coverage["spans"][:, 0],
            2 * zeros["spans"],
            (level[:, 0].log1p() - self.schema.sales.mean) / self.schema.sales.std,
            (level[:, 0] / self.schema.unit).log().clamp(max=3) / 2,
            (level[:, :1] / level[:, 1:]).log() / 2,
            (variance / self.spread**2 + 0.1).log() / 2,
            since_sale.log1p() / 2,
            (since_sale * (1 - zeros["spans"][:, -2:-1])).log1p(),  # sales missed, if it is out of stock
            columns.pooled["spans"],
            columns.slope,
            window.seasons[:, 0, seasons.ANNUAL],
        ]
        if self.last_year:
            base, covered = ratio["level_last_year"], coverage["level_last_year"][:, :1]
            summary += [base, covered, (ratio["spans_last_year"] - base) * (covered > 0)]
        nodes = [ratio["nodes"], coverage["nodes"][:, :1], zeros["nodes"][:, None], columns.pooled["nodes"]]
        words = embedding(window.labels[..., pooling.newest], window.members).sum(1)
        return Inputs(
            level=level[:, 0],
            summary=_joined([part.flatten(1) for part in summary]),
            nodes=torch.cat([_joined(nodes).mT, words], 2),
            present=coverage["nodes"].sum(1) > 0,
            seasonal=_joined(self._seasonal_bases(window, sales, columns)),
            drivers=self._driver_bases(columns),
        )

    def _level(self, units: Tensor, seen: Tensor) -> Tensor:
        """[B, R, 1] recent mean sales. A series with no history takes that of its finest group that has one."""
        weight = seen @ self.pooling.level[:, None]
        level = units @ self.pooling.level[:, None] / weight
        # A few zeros prove little, so allow for one more sale; but a small one, whatever the other series sell.
        level = level.maximum(min(self.schema.unit, 1) / (seen.sum(-1, keepdim=True) + 1))
        borrowed = torch.full_like(level[:, 0], self.schema.unit)
        for group in range(1, level.shape[1]):
            borrowed = torch.where(weight[:, group] > 0, level[:, group], borrowed)
        return torch.where(weight > 0, level, borrowed[:, None])

    def _sales(self, relative: Tensor, seen: Tensor) -> Sales:
        selling = (relative * 1e9).clamp_(max=1).sum(-1, keepdim=True)
        pull = (0.25 + 2 * (seen.sum(-1, keepdim=True) - selling) / (selling + 1)).clamp(max=8)
        sums, counts = self.pooling(relative, seen)
        ratio = ((sums + pull) / (counts + pull)).log() / self.spread
        return Sales(relative, seen, pull, self.pooling.named(ratio), self.pooling.named(counts / self.pooling.totals))

    def _columns(self, window: Window, sales: Sales) -> Columns:
        past, known, sales_seen = self.pooling.past, slice(self.known), sales.seen[:, :1]
        before, after = window.numeric[..., :past], window.numeric[..., past:]
        values, seen = before.nan_to_num(), (~before.isnan()).float()
        weight = seen * ((sales_seen + 1e-3) * self.pooling.level)  # as the level weighs the steps
        usual = (values * weight).sum(-1, keepdim=True) / weight.sum(-1, keepdim=True)
        usual = torch.where(usual.isnan(), after.nanmean(-1, keepdim=True), usual).nan_to_num()
        change = (values - usual) * (seen / self.within)
        sums, counts = self.pooling(change, seen)
        while_open = change[:, known] * sales_seen
        slope = (while_open * (sales.relative[:, :1] - 1)).mean(-1) / (while_open.square().mean(-1) + 0.1)
        ahead = ((after - usual) / self.within)[:, known].nan_to_num()
        pooled = self.pooling.named(_squash(sums / (counts + 1e-3)))
        return Columns(change, pooled, ahead, _squash(slope / self.spread)[..., None])

    def _seasonal_bases(self, window: Window, sales: Sales, columns: Columns) -> list[Tensor]:
        """Each [B, bases, H]: waves of the calendar, and what the series and its groups did at such times before."""
        waves, ratio, daily = window.seasons.mT, sales.ratio, self.pooling.cycle > 1
        weekday = self.pooling.weekdays[REACH:]
        annual = waves[:, seasons.ANNUAL]
        bases = [waves[:, seasons.MONTH, 1:], waves[:, seasons.EASTER, 1:], annual[..., 1:] - annual[..., :1]]
        week, lately = (ratio[name] - ratio[name].mean(-1, keepdim=True) for name in ("weekday", "weekday_lately"))
        weekly = [week[..., weekday], lately[:, :2, weekday], waves[:, seasons.WEEK, 1:]] if daily else []
        if not self.last_year:
            return [*weekly, *bases]

        def year_before(values: Tensor, lag: int) -> Tensor:
            steps = self.pooling.past + self.pooling.ahead - waves[:, lag, None, 1:].long()  # [B, 1, H]
            found = values.gather(2, steps.clamp(max=self.pooling.past - 1).expand(-1, values.shape[1], -1))
            return found * (steps < self.pooling.past)

        def against_its_level(lag: int, weekday: Tensor) -> Tensor:
            then = year_before(sales.relative, lag) / (base * self.spread).exp()
            logs = ((then + sales.pull) / (1 + sales.pull)).log() / self.spread
            return (logs - week[..., weekday]) * year_before(sales.seen, lag)

        base = ratio["level_last_year"]
        return [
            *weekly,
            against_its_level(seasons.WEEKDAY_LAG, weekday),
            (ratio["around_last_year"] - base) * (sales.coverage["around_last_year"][:, :1] > 0),
            _squash(year_before(columns.change[:, : self.known], seasons.WEEKDAY_LAG)),
            # Fixed dates, such as paydays, fall on another weekday or in another week a year later.
            against_its_level(seasons.DATE_LAG, (weekday - 1) % 7)[:, 1:2] if daily else waves[:, seasons.DRIFT, 1:],
            *bases,
        ]

    def _driver_bases(self, columns: Columns) -> Tensor:
        """[B, K, bases, H] the column's distance from its recent mean, and what is unusual on the steps around."""
        known = slice(self.known)
        line = _squash(torch.cat([columns.change[:, known, -REACH:], columns.ahead], -1))  # [B, K, REACH + H]
        unusual = line - columns.pooled["weekday"][:, known, self.pooling.weekdays]
        nearby = pad(unusual, (0, REACH)).unfold(2, 2 * REACH + 1, 1)  # [B, K, H, 2 REACH + 1]
        now = line[..., REACH:]
        moved = (20 * (columns.ahead - columns.change[:, known, -1:]).abs()).tanh()  # a new price says it is on sale
        around = [nearby[..., REACH + shift] for shift in (-2, -1, 1, 2)]
        return torch.stack([now, now * columns.slope, moved, nearby.mean(-1), *around], 2)


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, 1).clamp_(-LARGEST_INPUT, LARGEST_INPUT)


def _squash(values: Tensor) -> Tensor:
    """Nearly the identity up to 2, and never past 5."""
    return values * (1 + values.square() / 25).rsqrt()
