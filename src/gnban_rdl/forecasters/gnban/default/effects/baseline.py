"""What a series would have sold without the effects: a local level times a weekly or yearly profile."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import pad

from gnban_rdl.data.step import Step

BLOCK_DAYS, LOCAL_DAYS, FEWEST_STEPS = 56, 28, 12  # the spans of a level: for slopes, and around an occasion
TINY = 1e-12


class Sales(NamedTuple):
    """Each [series, observed], in units of the series' mean."""

    units: Tensor  # zero where unknown
    seen: Tensor
    size: Tensor  # [series, 1] the mean

    @classmethod
    def of(cls, sales: Tensor) -> "Sales":
        units, seen = sales.nan_to_num(), (sales == sales).float()
        size = units.sum(1, keepdim=True) / seen.sum(1, keepdim=True).clamp(min=1)
        return cls(units / size.clamp(min=TINY), seen, size)


class Baseline:
    def __init__(self, step: Step, observed: int) -> None:
        self.block, self.span = (
            max(step.within(days), min(FEWEST_STEPS, step.year)) for days in (BLOCK_DAYS, LOCAL_DAYS)
        )
        self.cycle = step.cycle if observed >= 3 * step.cycle else 1

    def by_block(self, values: Tensor) -> Tensor:
        """The sum [..., steps] over each step's block. Blocks end at the origin."""
        blocks = _folded(values, self.block).sum(-1, keepdim=True)
        return blocks.expand(*blocks.shape[:-1], self.block).flatten(-2)[..., -values.shape[-1] :]

    def by_slot(self, values: Tensor) -> Tensor:
        """The sum [..., steps] over the steps that lie whole cycles from each."""
        folded = _folded(values, self.cycle)
        return folded.sum(-2, keepdim=True).expand_as(folded).flatten(-2)[..., -values.shape[-1] :]

    def around(self, values: Tensor) -> Tensor:
        """The sum [series, steps] over the `span` steps around each."""
        sums = pad(values, (self.span // 2 + 1, self.span // 2)).cumsum(1)
        return (sums[:, self.span : self.span + values.shape[1]] - sums[:, : values.shape[1]]).clamp_(min=0)

    def expected(self, sales: Sales, logs: Tensor, smooth: bool = False) -> Tensor:
        """[series, observed] Poisson's best fit with the log effects `logs`; zero where the sales are unknown."""
        local = self.around if smooth else self.by_block
        expected = sales.seen * logs.exp()
        for pooled in (local, self.by_slot, local) if self.cycle > 1 else (local,):
            expected = expected * (pooled(sales.units) / (pooled(expected) + TINY))
        return expected

    def centred(self, terms: Tensor, expected: Tensor) -> Tensor:
        """Terms [series, terms, observed] less what the level and the profile would take up of them."""
        weights = expected[:, None]
        for pooled in (self.by_slot, self.by_block) if self.cycle > 1 else (self.by_block,):
            terms = terms - pooled(terms * (weights / (pooled(weights) + TINY)))
        return terms


def dispersion(units: Tensor, expected: Tensor) -> Tensor:
    """[rows, 1] the variance of sales for each expected unit."""
    return (units - expected).square().sum(1, keepdim=True) / (expected.sum(1, keepdim=True) + TINY) + 1e-5


def evenness(expected: Tensor) -> Tensor:
    """[rows, 1] the share of the time since their launch over which the sales are spread: a twelfth for one month's."""
    steps = expected.shape[1] - (expected > 0).float().argmax(1, keepdim=True)
    return (expected.sum(1, keepdim=True).square() / (steps * expected.square().sum(1, keepdim=True) + TINY)).clamp(
        min=0.01
    )


def _folded(values: Tensor, length: int) -> Tensor:
    return pad(values, (-values.shape[-1] % length, 0)).unflatten(-1, (-1, length))
