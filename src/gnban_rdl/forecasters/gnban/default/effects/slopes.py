"""The terms' coefficients: a Poisson regression for each series, with a prior that is learnt from all of them."""

from typing import NamedTuple

import torch
from torch import Tensor

from gnban_rdl.forecasters.gnban.default.effects.baseline import Baseline, Sales, dispersion
from gnban_rdl.forecasters.gnban.default.effects.terms import Variable

ELASTICITY = -1.0  # where the data shows nothing of the price
SIZES = {"level": 0.4, "below usual": 0.15, "neighbours": 0.2}  # of a coefficient, before any data
PRICE_SIZE, OTHER_SIZE, CALENDAR_SIZE = 3, 0.08, 0.5
DEPARTURE = 0.2  # of those sizes: a group's or a series' departure, before any data
PRIOR_ROWS = 2  # that this guess counts for
CAUTION = 4  # errors on nearby steps go together, so the data shows less than it seems to
SAFE_MOVE = 0.5  # of a log effect, in one step of the fit
STRAGGLERS = 0.1  # the share of the series that may still be further off when the fit ends
LARGEST_SHARE = 0.8  # of a series' own response that its neighbours' may undo
CACHED = 500_000  # values of the terms that are worked on at a time, so that they stay in the processor's cache
SOFTNESS = 0.25  # standard errors over which a coefficient bends away from the wrong sign


class Evidence(NamedTuple):
    """What each series' own sales say: a normal likelihood of its coefficients."""

    precision: Tensor  # [series, terms, terms]
    weighted: Tensor  # [series, terms, 1] the precision times the estimate

    def given(self, variances: Tensor) -> "Evidence":
        """What they say of their groups, if each departs from those by `variances` [terms]."""
        both = torch.linalg.solve(torch.eye(len(variances)) + self.precision * variances, torch.cat(self, 2))
        return Evidence(both[..., :-1], both[..., -1:])

    def beyond(self, prior: Tensor) -> Tensor:
        """[series, terms, 1] the pull away from the coefficients `prior` [series, terms]."""
        return self.weighted - self.precision @ prior[..., None]


def applied(coefficients: Tensor, terms: Tensor) -> Tensor:
    """[series, steps] the log effect."""
    return (coefficients[:, None] @ terms)[:, 0]


def evidence(sales: Sales, terms: Tensor, coefficients: Tensor, others: Tensor, baseline: Baseline) -> Evidence:
    """One step of Newton's method from `coefficients`. `others` are the log effects that are not terms."""
    size, others = max(1, CACHED // terms[0].numel()), others.expand_as(sales.units)
    chunks = zip(*(each.split(size) for each in (*sales, terms, coefficients, others)), strict=True)
    found = [_evidence(Sales(*own), x, guess, rest, baseline) for *own, x, guess, rest in chunks]
    return Evidence(*map(torch.cat, zip(*found, strict=True)))


def _evidence(sales: Sales, terms: Tensor, coefficients: Tensor, others: Tensor, baseline: Baseline) -> Evidence:
    expected = baseline.expected(sales, applied(coefficients, terms) + others)
    centred = baseline.centred(terms, expected)
    # A few steps can be fitted exactly, which does not show that there is no noise.
    noise = (
        CAUTION * (dispersion(sales.units, expected) + sales.seen.sum(1, keepdim=True).clamp(min=1) ** -2)[..., None]
    )
    precision = ((centred * expected[:, None]) @ centred.mT / noise).double()
    pull = (centred @ (sales.units - expected)[..., None] / noise).double()
    return Evidence(precision, precision @ coefficients.double()[..., None] + pull)


def first_guess(variables: list[Variable], terms: int) -> tuple[Tensor, Tensor]:
    """The mean and the size [terms] of the coefficients, before any data."""
    guesses = [
        (
            ELASTICITY * (v.is_price and form == "level"),
            SIZES.get(form, OTHER_SIZE) * (PRICE_SIZE if v.is_price else 1),
        )
        for v in variables
        for form in v.forms
    ]
    guesses += [(0, CALENDAR_SIZE)] * (terms - len(guesses))
    means, sizes = torch.tensor(guesses, dtype=torch.float64).view(-1, 2).T
    return means, sizes


def first_variances(sizes: Tensor) -> Tensor:
    return (DEPARTURE * sizes).square()


def pooled(found: Evidence, nodes: Tensor, means: Tensor, sizes: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    """Each group node's share [nodes, terms] of the coefficients, and the variance [terms] of a series' own.

    `nodes` [series, kinds] has the total first. `own` is the last estimate of that variance.
    """
    shared = found.given(own)
    table, prior = means.new_zeros(int(nodes.max()) + 1, len(means)), means.expand(len(nodes), -1)
    for kind, node in enumerate(nodes.T):
        if not node.any():
            continue
        present, position = node.unique(return_inverse=True)
        precision, pull = (
            each.new_zeros(len(present), *each.shape[1:]).index_add_(0, position, each)
            for each in (shared.precision, shared.beyond(prior))
        )
        variances = _variances(precision, pull, sizes) if kind else sizes.square()
        table[present] = _posterior(precision, pull, variances)[0]
        prior = prior + table[node]
    table[nodes[0, 0]] += means
    return table, _variances(found.precision, found.beyond(prior), sizes)


def own_coefficients(
    found: Evidence, prior: Tensor, variances: Tensor, variables: list[Variable]
) -> tuple[Tensor, Tensor]:
    """The coefficients [series, terms] with their signs kept, and the share of each that rests on the series' data."""
    departures, left = _posterior(found.precision, found.beyond(prior), variances)
    return _signed(prior + departures, SOFTNESS * left.sqrt(), variables).float(), (1 - left / variances).float()


def damped(old: Tensor, new: Tensor, terms: Tensor) -> tuple[Tensor, bool]:
    """Newton's method overshoots a large effect, so go only so far towards `new`. Also whether most got there."""
    move = applied(new - old, terms).abs().amax(1, keepdim=True)
    far = move > SAFE_MOVE
    return old.lerp(new, torch.where(far, move.log1p() / move, 1)), bool(far.float().mean() <= STRAGGLERS)


def _posterior(precision: Tensor, pull: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
    covariance = torch.linalg.inv(precision + torch.diag(1 / variances))
    return (covariance @ pull)[..., 0], covariance.diagonal(dim1=1, dim2=2)


def _variances(precision: Tensor, pull: Tensor, sizes: Tensor) -> Tensor:
    """[terms] how far rows truly differ: by how much their departures exceed what noise would give."""
    guess = variances = first_variances(sizes)
    for _ in range(3):
        departures, left = _posterior(precision, pull, variances)
        known = (1 - left / variances).clamp(min=0)  # each row counts for as much as its data shows
        variances = (departures.square().sum(0) + PRIOR_ROWS * guess) / (known.sum(0) + PRIOR_ROWS)
    return variances.minimum(sizes.square())


def _signed(coefficients: Tensor, softness: Tensor, variables: list[Variable]) -> Tensor:
    coefficients, first = coefficients.clone(), 0
    for variable in variables:
        at = {form: first + place for place, form in enumerate(variable.forms)}
        first += len(at)
        if not variable.sign:
            continue
        level, soft = at["level"], softness[:, at["level"]]
        slopes = coefficients[:, [level, level]]
        slopes[:, 1] += coefficients[:, at["below usual"]] if "below usual" in at else 0
        slopes = soft[:, None] * torch.nn.functional.softplus(variable.sign * slopes / soft[:, None])
        coefficients[:, level] = variable.sign * slopes[:, 0]
        if "below usual" in at:
            coefficients[:, at["below usual"]] = variable.sign * slopes.diff()[:, 0]
        if "neighbours" in at:  # they take from the series, but a change for all still goes the column's way
            taken = (-variable.sign * coefficients[:, at["neighbours"]]).clamp(min=0)
            coefficients[:, at["neighbours"]] = -variable.sign * taken.minimum(LARGEST_SHARE * slopes.amin(1))
    return coefficients
