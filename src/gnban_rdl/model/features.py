"""The default recipe's inputs: a window measured against its own level, and the bases that history suggests."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, pad

from gnban_rdl.graph import seasons
from gnban_rdl.graph.graph import Window
from gnban_rdl.graph.schema import Schema
from gnban_rdl.model.pooling import Pooling
from gnban_rdl.settings import DefaultSettings

PRIOR = 0.25  # steps at the level that join every average, so that a ratio is finite and 1 where nothing was seen
LEAST_LEVEL = 0.002  # in small sales


class Inputs(NamedTuple):
    level: Tensor  # [B, 1] in units
    summary: Tensor  # [B, features]
    nodes: Tensor  # [B, features, N]
    present: Tensor  # [B, N]
    seasonal: Tensor  # [B, bases, H]
    drivers: Tensor  # [B, known numeric columns, bases, H]


class Features(nn.Module):
    spread: Tensor  # how far sales typically stray from their level; the unit of all log ratios
    within: Tensor

    def __init__(self, schema: Schema, settings: DefaultSettings) -> None:
        super().__init__()
        self.schema, self.settings = schema, settings
        self.known = sum(feature.known for feature in schema.numeric) if settings.drivers else 0
        self.pooling = Pooling(schema.step, schema.horizon)
        self.register_buffer("spread", torch.ones(()))
        within = torch.tensor([feature.within for feature in schema.numeric])
        self.register_buffer("within", within[:, None], persistent=False)

    def level(self, sales: Tensor, seen: Tensor) -> Tensor:
        """[B, 1 + groups, 1] recent mean sales. A series with no history takes that of its finest group with one."""
        weight = (seen * self.pooling.level).sum(-1, keepdim=True)
        level = (sales * self.pooling.level).sum(-1, keepdim=True) / weight
        borrowed = torch.full_like(level[:, 0], self.schema.unit)
        for row in (*range(1, level.shape[1]), 0):
            borrowed = torch.where(weight[:, row] > 0, level[:, row], borrowed)
        return torch.where(weight > 0, level, borrowed[:, None]).clamp(min=LEAST_LEVEL * self.schema.unit)

    def forward(self, window: Window) -> Inputs:
        pooling, past, horizon, X = self.pooling, self.pooling.past, self.schema.horizon, self.settings.x
        sales, seen = window.sales.nan_to_num(), (window.sales >= 0).float()  # [B, R, L]
        level = self.level(sales, seen)
        sales = sales / level
        sums, counts = pooling(sales, seen)
        ratio = pooling.named(((sums + PRIOR) / (counts + PRIOR)).log() / self.spread)  # each [B, R, averages]
        coverage = pooling.named(counts[:, 0] / pooling.weights.sum(0).clamp(min=1e-3))
        zeros = pooling.named(((seen[:, 0] * (sales[:, 0] == 0)) @ pooling.weights) / (counts[:, 0] + PRIOR))

        steps = torch.arange(horizon, device=sales.device)
        weekday = steps % pooling.cycle
        last_year = past + steps - window.seasons[:, 1:, seasons.LAGS].mT.long()  # [B, 2, H]
        in_reach = (last_year < past).flatten(1)[:, None]
        last_year = last_year.clamp(max=past - 1).flatten(1)[:, None]

        def year_before(values: Tensor) -> Tensor:
            return (values.gather(2, last_year.expand(-1, values.shape[1], -1)) * in_reach).unflatten(2, (2, horizon))

        then, then_seen = year_before(sales), year_before(seen)  # [B, R, 2, H]
        base = ratio["level_last_year"]
        prior = PRIOR * (base * self.spread).exp()[..., None]
        then = (((then + prior) / (1 + PRIOR)).log() / self.spread - base[..., None]) * then_seen
        overall = ratio["spans"][..., -1:]
        week = ratio["weekday"] - ratio["weekday"].mean(-1, keepdim=True)
        week_lately = ratio["weekday_lately"] - ratio["weekday_lately"].mean(-1, keepdim=True)
        waves = window.seasons[..., seasons.WAVES].mT
        annual = waves[:, seasons.ANNUAL]
        seasonal = [waves[:, seasons.MONTH, 1:], (annual[..., 1:] - annual[..., :1]) * X.get("annual", 1), waves[:, seasons.EASTER, 1:] * X.get("easter", 1)]
        if X.get("dom", 1):
            seasonal += [(ratio["day_of_month"] - overall) * (coverage["day_of_month"] > 0)[:, None]]
        if pooling.cycle > 1:
            seasonal += [waves[:, seasons.WEEK, 1:], week[..., weekday], week_lately[:, :2, weekday]]
            then = then - torch.stack([week[..., weekday], week[..., (weekday - 1) % 7]], 2) * then_seen
        if self.settings.last_year:
            around = (ratio["around_last_year"] - base) * (coverage["around_last_year"] > 0)[:, None]
            seasonal += [then[:, :, 0], around]
            if pooling.cycle > 1:
                seasonal += [then[:, 1:2, 1]]

        numeric = window.numeric[..., :past]  # [B, C, L]
        numeric_seen = (numeric == numeric).float()
        numeric = numeric.nan_to_num()
        weight = numeric_seen * (seen[:, :1] + 1e-3) * pooling.level
        usual = (numeric * weight).sum(-1, keepdim=True) / weight.sum(-1, keepdim=True)
        usual = torch.where(usual.isnan(), window.numeric[..., past:].nanmean(-1, keepdim=True), usual).nan_to_num()
        change = (numeric - usual) * (numeric_seen / self.within)
        change_sums, change_counts = pooling(change, numeric_seen)
        changed = pooling.named((change_sums / (change_counts + 1e-3)).asinh())

        known = slice(self.known)
        open_change = change[:, known] * seen[:, :1]
        slope = (open_change * (sales[:, :1] - 1)).mean(-1, keepdim=True)
        slope = (slope / (open_change.square().mean(-1, keepdim=True) + 0.1) / self.spread).asinh()
        ahead = ((window.numeric[:, known, past:] - usual[:, known]) / self.within[known]).nan_to_num()
        line = torch.cat([change[:, known, -3:], ahead], -1).asinh()  # [B, C, 3 + H]
        odd = pad(line - changed["weekday"][:, known, (torch.arange(-3, horizon, device=sales.device)) % pooling.cycle], (0, 3))
        now = line[..., 3:]
        moved = (ahead - change[:, known, -1:]).abs().mul(20).tanh()
        nearby = odd.unfold(2, 7, 1)  # [B, C, H, 7]
        drivers = [now, now * slope, nearby[..., 1], nearby[..., 2], nearby[..., 4], nearby[..., 5], nearby.mean(-1), moved]
        if self.settings.last_year:
            seasonal += [year_before(change[:, known])[:, :, 0].asinh()]

        sold = (sales[:, 0] > 0) * torch.arange(1, past + 1, device=sales.device)
        summary = [
            ratio["spans"].flatten(1),
            ratio["spans_last_year"].flatten(1) * self.settings.last_year,
            base[..., 0] * self.settings.last_year,
            ratio["nodes"][:, 0, -24:],
            coverage["spans"],
            coverage["level_last_year"],
            zeros["spans"] * 2,
            (level[..., 0].log1p() - self.schema.sales.mean) / self.schema.sales.std,
            (level[:, :1, 0] / level[:, 1:, 0]).log() / 2,
            (level[:, 0] / self.schema.unit).log().clamp(max=3) / 2,
            (past - sold.amax(1, keepdim=True)).float().log1p() / 2,
            (((sales[:, 0] - 1).square() * seen[:, 0] * pooling.level).sum(-1, keepdim=True) / pooling.level.sum() / self.spread**2 + 0.1).log() / 2,
            usual[..., 0],
            changed["spans"].flatten(1),
            slope[..., 0],
        ]
        if X.get("when", 1):
            summary += [annual[..., 0]]
        nodes = [ratio["nodes"], coverage["nodes"][:, None], zeros["nodes"][:, None], changed["nodes"]]
        return Inputs(
            level=level[:, 0],
            summary=torch.cat(summary, 1).clamp(-8, 8),
            nodes=torch.cat(nodes, 1).clamp(-8, 8),
            present=counts[:, :, : pooling.sizes["nodes"]].sum(1) > 0,
            seasonal=torch.cat(seasonal, 1),
            drivers=torch.stack(drivers, 2),
        )
