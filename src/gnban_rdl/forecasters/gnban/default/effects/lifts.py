"""An occasion's factor: what sold on it over what was expected, shrunk towards 1 unless it stands out."""

import torch
from torch import Tensor

SIZES = torch.tensor([0.005, 0.04, 0.12, 0.35, 1.0])  # the sizes that a factor's departure from 1 may have
FIRST_GUESS = torch.tensor([2.0, 0.7, 0.5, 0.3, 0.2])  # how often each occurs, as if so many had been seen
CAUTION = 2  # an occasion varies more from year to year than a plain day does
LEAST = 1e-3  # factor


def tallies(values: Tensor, codes: Tensor, count: int) -> Tensor:
    """[rows, count] the sums of `values` by their `codes`, which may be the same for all rows."""
    if codes.ndim == 1:
        return values.new_zeros(count, len(values)).index_add_(0, codes, values.T.contiguous()).T
    return values.new_zeros(len(values), count).scatter_add_(1, codes, values)


def lifts(
    sold: Tensor, expected: Tensor, noise: Tensor, parents: Tensor, shares: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The log factors [rows, codes], first by family and then by code, and the `shares` [2, SIZES] used for each.

    Without `shares`, they are learnt from these rows. `noise` [rows, 1] is the variance for each expected unit.
    """
    sold, expected = (tally / (CAUTION * noise) for tally in (sold, expected))
    families = (tallies(tally, parents, int(parents.max()) + 1) for tally in (sold, expected))
    common, for_families = _shrunk(*families, None if shares is None else shares[0])
    own, for_codes = _shrunk(sold, expected * common[:, parents], None if shares is None else shares[1])
    return (common[:, parents] * own).clamp(min=LEAST).log(), torch.stack([for_families, for_codes])


def _shrunk(sold: Tensor, expected: Tensor, shares: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean factor under a mixture of gamma priors. Code 0, the plain step, keeps the factor 1."""
    sold, expected, sizes = sold[:, 1:], expected[:, 1:], SIZES.square()[:, None, None]
    # On the scale of square roots a Poisson count is about normal, with a variance of a quarter.
    variance = 1 + sizes * expected  # [SIZES, rows, codes]
    fit = -0.5 * variance.log() - 2 * (sold.sqrt() - expected.sqrt()).square() / variance
    fit = (fit - fit.amax(0)).exp_()
    if shares is None:
        shares, seen = FIRST_GUESS / FIRST_GUESS.sum(), fit.flatten(1)[:, expected.flatten() > 0]
        seen = seen[:, :: 1 + seen.shape[1] // 20_000]
        for _ in range(30):
            counts = shares * (seen @ (1 / (shares @ seen))) + FIRST_GUESS
            shares = counts / counts.sum()
    weights = fit * shares[:, None, None]
    factors = (weights * (1 + sizes * sold) / variance).sum(0) / weights.sum(0)
    return torch.nn.functional.pad(factors, (1, 0), value=1), shares
