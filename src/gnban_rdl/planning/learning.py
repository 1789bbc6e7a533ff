"""The dependence of a model's errors, from its forecasts at a few earlier origins."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.distribution import Distribution
from gnban_rdl.planning.dependence import REACH, Dependence, Layer, kernels, label_hashes, layers, slopes, tier_numbers

ORIGINS = 6
REPLAYED = 1 / 3  # of the history at most, so that the earlier forecasts have about as much to go on
MOST_SERIES = 500
FEWEST_CLUSTERS = 25  # that a sample of whole groups must hold
WILDEST = 5  # an error counts as at most this many of its series' standard deviations

# What is assumed until the errors say otherwise, and how many independent windows that is worth.
PRIOR_TOTAL = np.array([0.03, 0.03, 0.04])
PRIOR_GROUPS = np.array([0.03, 0.03, 0.06])  # of all other layers together
PRIOR_SERIAL = np.array([0.12, 0.15])
PRIOR_WINDOWS = 1
SIZE_SHOWS_SOONER = 5  # by this factor


@dataclass(frozen=True)
class Errors:
    """Arrays are [origins, series, steps], in each series' standard deviations, and zero where sales are unknown."""

    error: np.ndarray
    slope: np.ndarray
    size: np.ndarray  # [origins, series] the standard deviation, in units
    tier: np.ndarray  # [origins, series]
    windows: float  # how many horizons the origins cover, without their overlap


def learn_dependence(history: History, forecast: Callable[[History], Distribution]) -> Dependence:
    """`forecast` is asked at up to ORIGINS origins, for up to MOST_SERIES series. Nothing after `history` is read."""
    found = layers(history.static)
    sample = history.select(_sample(history, found))
    return fit_dependence(sample, found, past_errors(sample, forecast))


def past_errors(history: History, forecast: Callable[[History], Distribution]) -> Errors:
    horizon = history.horizon
    span = min(ORIGINS * horizon, int(history.observed * REPLAYED))
    starts = np.unique(history.observed - np.linspace(span, min(span, horizon), ORIGINS if span else 0).astype(int))
    error, slope = np.zeros((2, len(starts), len(history), horizon))
    size, tier = np.zeros(error.shape[:2]), np.zeros(error.shape[:2], int)
    for origin, start in enumerate(starts):
        begun = np.flatnonzero((history.target[:, :start] > 0).any(1))
        if not len(begun):
            continue
        distribution = forecast(history.select(begun).history(history.dates[start - 1], horizon))
        actual = history.target[begun, start : start + horizon]
        actual = np.pad(actual, ((0, 0), (0, horizon - actual.shape[1])), constant_values=np.nan)
        spread = slopes(distribution.knots)
        deviation = np.sqrt(np.square(spread).mean(1, keepdims=True))
        known = ~np.isnan(actual) & (spread > 0)
        error[origin, begun] = np.divide(actual - distribution.mean(), deviation, np.zeros(known.shape), where=known)
        slope[origin, begun] = np.divide(spread, deviation, np.zeros(known.shape), where=known)
        size[origin, begun], tier[origin, begun] = deviation[:, 0], tier_numbers(distribution.knots)
    return Errors(error.clip(-WILDEST, WILDEST), slope, size, tier, span / horizon)


def fit_dependence(history: History, found: list[Layer], errors: Errors) -> Dependence:
    """Least squares on the products of all pairs of errors, which is what the spread of a sum is made of."""
    shapes = kernels(history.horizon, history.step)
    return Dependence(_shared(history.static, found, errors, shapes), _serial(errors, shapes[:2]))


def _sample(history: History, found: list[Layer]) -> np.ndarray:
    """Whole groups of the finest layer, or a sample of a large table would hold no item in two stores."""
    order = label_hashes(history.keys)
    if found:
        clusters = label_hashes(history.static[list(found[-1])])
        if len(history) / len(np.unique(clusters)) <= MOST_SERIES / FEWEST_CLUSTERS:
            order = clusters
    return np.sort(np.argsort(order, kind="stable")[:MOST_SERIES])


def _shared(static: pd.DataFrame, found: list[Layer], errors: Errors, shapes: np.ndarray) -> dict[Layer, np.ndarray]:
    """From pairs of two series. Large series count for more, as they do in a total."""
    if not found:
        return {}
    weight = np.sqrt(errors.size)[..., None]
    loading = errors.slope * REACH[errors.tier][..., None] * weight
    evidence, exposure = loading * errors.error * weight, loading**2

    def groups(*columns: str) -> np.ndarray:
        return pd.factorize(label_hashes(static[list(dict.fromkeys(columns))]))[0]

    moments = np.array([np.tensordot(shapes, _pair_products(evidence, groups(*layer))) for layer in found])
    gram = np.zeros((len(found), len(shapes), len(found), len(shapes)))
    for one, other in combinations_with_replacement(range(len(found)), 2):
        pairs = _pair_products(exposure, groups(*found[one], *found[other]))
        gram[one, :, other] = gram[other, :, one] = np.einsum("ast,bst->ab", shapes * pairs, shapes)
    shares = _never_negative(gram.reshape(moments.size, -1), moments.ravel()).reshape(moments.shape)

    seen, learnt = errors.slope.any((0, 2)), {}
    for layer, share in zip(found, shares, strict=True):
        prior = PRIOR_GROUPS / (len(found) - 1) if layer else PRIOR_TOTAL
        windows = errors.windows * np.count_nonzero(np.bincount(groups(*layer)[seen]) > 1)
        # A shock's size shows sooner than how long it lasts, so the prior first moves halfway to that size.
        size = _blended(share.sum() / prior.sum(), np.ones(1), SIZE_SHOWS_SOONER * windows)
        learnt[layer] = _blended(share, prior * np.sqrt(size), windows)
    return learnt


def _serial(errors: Errors, shapes: np.ndarray) -> np.ndarray:
    """From pairs of two steps of one series. A tier with few series leans on the others."""
    apart = shapes * (1 - np.eye(shapes.shape[1]))

    def fitted(chosen: np.ndarray, prior: np.ndarray) -> np.ndarray:
        chosen = chosen & errors.slope.any(2)
        evidence, exposure = (errors.slope * errors.error)[chosen], errors.slope[chosen] ** 2
        gram = np.einsum("ast,bst->ab", apart * (exposure.T @ exposure), apart)
        shares = _never_negative(gram, np.tensordot(apart, evidence.T @ evidence))
        return _blended(shares, prior, errors.windows * chosen.sum() / max(1, len(chosen)))

    overall = fitted(errors.tier >= 0, PRIOR_SERIAL)
    return np.array([fitted(errors.tier == tier, overall) for tier in range(len(REACH))])


def _pair_products(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[steps, steps] the sum of products over all pairs of two series in one group, at one origin."""
    values = values.swapaxes(0, 1)[np.bincount(groups)[groups] > 1]
    sums = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(sums, groups[np.bincount(groups)[groups] > 1], values)
    sums, values = sums.reshape(-1, values.shape[2]), values.reshape(-1, values.shape[2])
    return sums.T @ sums - values.T @ values


def _never_negative(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Solve the normal equations, and leave out the most negative share until none is."""
    free = np.diag(gram) > 0
    while True:
        shares = np.zeros(len(moments))
        shares[free] = np.linalg.lstsq(gram[np.ix_(free, free)], moments[free])[0]
        if shares.min() >= 0:
            return shares
        free[shares.argmin()] = False


def _blended(shares: np.ndarray, prior: np.ndarray, windows: float) -> np.ndarray:
    return (windows * shares + PRIOR_WINDOWS * prior) / (windows + PRIOR_WINDOWS)
