"""The layers that all forecast steps share, so that no weight's shape depends on the horizon."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from gnban_rdl.forecasters.distribution import LEVELS
from gnban_rdl.forecasters.gnban.default.design import ABSENT, HEADS, Design, bounded, capped
from gnban_rdl.forecasters.gnban.default.named import NamedLinear
from gnban_rdl.forecasters.gnban.default.rhythm import YEARS
from gnban_rdl.forecasters.gnban.default.windows import MATCHES, Layout, Window, squash

OUTERMOST = (1e-3, 1 - 1e-4)  # where a normal distribution's first and last knots are taken to lie


class Stepwise(NamedTuple):
    seasonal: Tensor  # [B, H] logs
    generic: Tensor
    shape: Tensor  # [B, H, LEVELS] the distribution's knots, in means


class Steps(nn.Module):
    tails: Tensor  # the chance of passing each gap between knots
    normal_shares: Tensor

    def __init__(self, layout: Layout, design: Design) -> None:
        super().__init__()
        self.design, width = design, design.step_width
        bases = {f"{head}: {name}": size for head in HEADS for name, size in layout["bases"].items()}
        outputs = {"generic": 1, "recall": MATCHES * YEARS, "growth": 1, "width": 3, "shape": len(LEVELS)}
        self.sizes = [sum(bases.values()), *outputs.values()]
        self.series = nn.Linear(design.width, 2 * width)
        self.entry = NamedLinear(bases | layout["steps"] | {"matches": MATCHES * YEARS, "trend": 1}, width)
        self.hidden = nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.exit = NamedLinear(width, bases | outputs)

        levels = torch.tensor(LEVELS)
        tails = pad(1 - (levels[1:] + levels[:-1]) / 2, (1, 0), value=1)
        gaps = torch.special.ndtri(levels.clamp(*OUTERMOST)).diff()
        self.register_buffer("tails", tails, persistent=False)
        self.register_buffer("normal_shares", pad((gaps * tails[1:]).log(), (1, 0)), persistent=False)

    def forward(
        self,
        window: Window,
        series: Tensor,
        bases: Tensor,
        trend: Tensor,
        growth: Tensor,
        drivers: Tensor,
        attends: Tensor,
    ) -> Stepwise:
        """From `bases` [B, H, bases], the logs `trend` and `drivers` [B, H], and each year's `growth` [B, YEARS]."""
        gain, count, matched = self.design.gain, bases.shape[-1], window.matches >= 0
        matches = window.matches.clamp(min=0)
        logs = torch.cat([bases, (matches + self.design.least_match).log() * matched, trend[..., None].detach()], -1)
        scaled = squash(logs / window.spread[..., None])
        shift, gate = self.series(series)[:, None].chunk(2, -1)
        context = shift + self.entry(torch.cat([scaled[..., :count], window.steps, scaled[..., count:]], -1))
        context = context + self.hidden(context) * (1 + gate)
        coefficients, generic, recall, grows, widths, shape = self.exit(silu(context)).float().split(self.sizes, -1)

        # The step attends to its matches in earlier years, each a forecast of its own beside that of the bases.
        # They are mixed in units, so a season can start from nothing and a holiday can sell nothing.
        recalled = (matches + self.design.least_match**2).log() + grows.sigmoid() * growth.repeat(1, MATCHES)[:, None]
        terms = gain * coefficients * bounded(bases, self.design.largest_basis)
        forecasts = torch.cat(
            [capped(terms.sum(-1, keepdim=True), self.design.largest_rise), recalled - trend[..., None]], -1
        )
        scores = 2 * recall + self.design.recall_prior + ~(matched & (attends[..., None] > 0)) * ABSENT
        seasonal = (pad(scores, (1, 0)).log_softmax(-1) + forecasts).logsumexp(-1)

        width = (
            window.spread.log() + widths[..., 0] + gain * (widths[..., 1] * drivers + widths[..., 2] * drivers.abs())
        )
        return Stepwise(
            seasonal,
            gain * bounded(generic[..., 0], self.design.largest_rise) * window.spread,
            self._knots(shape, width),
        )

    def _knots(self, shape: Tensor, width: Tensor) -> Tensor:
        """Each gap between knots gets a share of the mean, so the knots never cross and their mean is exactly 1."""
        scores = torch.cat([shape[..., :1], shape[..., 1:] + width[..., None]], -1) + self.normal_shares
        return (scores.softmax(-1) / self.tails).cumsum(-1)
