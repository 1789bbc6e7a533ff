"""An occasion's factor: what sold on it over what was expected, shrunk towards 1 unless it stands out."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.default.effects.baseline import Sales, dispersion, evenness
from gnban_rdl.forecasters.gnban.default.effects.occasions import Occasions

SIZES = torch.tensor([0.005, 0.04, 0.12, 0.35, 1.0])  # the sizes that a factor's departure from 1 may have
FIRST_GUESS = torch.tensor([2.0, 0.7, 0.5, 0.3, 0.2])  # how often each occurs, as if so many had been seen
ROUNDS, MOST_CELLS = 20, 10_000  # in which those shares are learnt, and from how many factors
CAUTION = 2  # an occasion varies more from year to year than a plain day does
EVEN = 0.5  # see `evenness`
LEAST, LEAST_ONCE = 1e-3, 0.5  # factors; the second is for an occasion that has come once at most


class Noise(NamedTuple):
    """Each [rows, 1]: the variance for each expected unit."""

    usual: Tensor
    monthly: Tensor  # larger for a short season, whose first and last days would pass for those of every month

    @classmethod
    def of(cls, units: Tensor, expected: Tensor) -> Self:
        usual = CAUTION * dispersion(units, expected)
        return cls(usual, usual * (EVEN / evenness(expected)).clamp(min=1) ** 4)


class Lifts:
    """One source of occasions, placed on the dates of some series."""

    def __init__(self, source: Occasions, history: History) -> None:
        codes, row = source.codes(history)
        self.factor, self.monthly, self.observed = source.factor, source.source == "month", history.observed
        self.codes = torch.from_numpy(codes if len(codes) == 1 else codes[row]).contiguous()  # [1 or series, dates]
        self.parents = torch.from_numpy(source.parents(history.step))

    def placed(self, table: Tensor, steps: slice = slice(None)) -> Tensor:
        """[series, steps] from a value for each code [series, codes]."""
        return table.gather(1, self.codes[:, steps].expand(len(table), -1))

    def fit(self, sales: Sales, expected: Tensor, nodes: Tensor, noise: Noise, own: Noise) -> tuple[Tensor, ...]:
        """From the total down: the logs [nodes, codes], the shares for a series' own, and all logs [series, codes]."""
        sold, due = self._tallies(sales, expected)
        table, logs = torch.zeros(len(noise.usual), len(self.parents)), torch.zeros_like(sold)
        for node in nodes.T:
            if node.any():
                present = node.unique()
                made, owed = (by_node(tally, node[:, None], sales.size)[present] for tally in (sold, due * logs.exp()))
                table[present] = self._logs(made, owed, noise[self.monthly][present])[0]
                logs += table[node]
        own_logs, shares = self._logs(sold, due * logs.exp(), own[self.monthly])
        return table, shares, logs + own_logs

    def own(self, sales: Sales, expected: Tensor, noise: Noise, shares: Tensor) -> Tensor:
        """[series, codes] each series' departure from what `expected` already holds."""
        return self._logs(*self._tallies(sales, expected), noise[self.monthly], shares)[0]

    def least(self) -> Tensor:
        """[1 or series, codes] the lowest log. A slump that was seen once may as well have been a vacation."""
        codes = self.codes[:, : self.observed]
        times = _tally((codes != pad(codes, (1, 0))[:, :-1]).float(), codes, len(self.parents))
        return torch.where(times > 1, -torch.inf, math.log(LEAST_ONCE))

    def _tallies(self, sales: Sales, expected: Tensor) -> tuple[Tensor, Tensor]:
        codes, count = self.codes[:, : self.observed], len(self.parents)
        return _tally(sales.units, codes, count), _tally(expected, codes, count)

    def _logs(self, sold: Tensor, due: Tensor, noise: Tensor, shares: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """First by family and then by code. Without `shares` [2, SIZES], they are learnt from these rows."""
        sold, due, count = sold / noise, due / noise, int(self.parents.max()) + 1
        for_families, for_codes = (None, None) if shares is None else shares
        common, for_families = _shrunk(
            _tally(sold, self.parents, count), _tally(due, self.parents, count), for_families
        )
        common = common[:, self.parents]
        own, for_codes = _shrunk(sold, due * common, for_codes)
        return (common * own).clamp(min=LEAST).log(), torch.stack([for_families, for_codes])


def by_node(values: Tensor, nodes: Tensor, sizes: Tensor) -> Tensor:
    """[nodes, ...] the sums of the series' values, in which a large series counts for more."""
    sums, weighted = values.new_zeros(int(nodes.max()) + 1, values.shape[1]), values * sizes.sqrt()
    for node in nodes.T:
        if node.any():
            sums.index_add_(0, node, weighted)
    return sums


def _tally(values: Tensor, codes: Tensor, count: int) -> Tensor:
    return values.new_zeros(len(values), count).scatter_add_(1, codes.expand_as(values), values)


def _shrunk(sold: Tensor, due: Tensor, shares: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean factor under a mixture of gamma priors. Code 0, the plain step, keeps the factor 1."""
    sold, due, sizes = sold[:, 1:], due[:, 1:], SIZES.square()[:, None, None]
    # On the scale of square roots a Poisson count is about normal, with a variance of a quarter.
    precision = (1 + sizes * due).reciprocal_()  # [SIZES, rows, codes]
    misfit = 2 * (sold.sqrt() - due.sqrt()).square()
    fit = (misfit * (precision[-1] - precision)).clamp_(min=-60).exp_().mul_(precision.sqrt())
    if shares is None:
        shares, seen = FIRST_GUESS / FIRST_GUESS.sum(), (due.flatten() > 0).nonzero()[:, 0]
        seen = fit.flatten(1)[:, seen[:: 1 + len(seen) // MOST_CELLS]]
        for _ in range(ROUNDS):
            counts = shares * (seen @ (shares @ seen).reciprocal()) + FIRST_GUESS
            shares = counts / counts.sum()
    weights = fit.mul_(shares[:, None, None])
    total = weights.sum(0)
    return pad(weights.mul_(precision).mul_(1 + sizes * sold).sum(0) / total, (1, 0), value=1), shares
