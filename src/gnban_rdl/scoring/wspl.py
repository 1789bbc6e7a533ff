"""M5's official score for uncertainty: the weighted scaled pinball loss at each level of a hierarchy."""

import numpy as np

from gnban_rdl.forecasters.protocol import QUANTILES
from gnban_rdl.planning.paths import Paths
from gnban_rdl.planning.periods import single_steps
from gnban_rdl.planning.sums import sum_quantiles
from gnban_rdl.scoring import errors
from gnban_rdl.scoring.hierarchy import Hierarchy


def wspl(hierarchy: Hierarchy, actual: np.ndarray, paths: Paths) -> list[float]:
    """One score for each level. Their mean is the official one."""
    return quantile_wspl(hierarchy, actual, level_quantiles(hierarchy, paths))


def level_quantiles(hierarchy: Hierarchy, paths: Paths) -> np.ndarray:
    """[groups of all levels, steps, QUANTILES]"""
    steps = single_steps(paths.distribution.knots.shape[1])
    return np.concatenate(sum_quantiles(paths, hierarchy.groups, steps, QUANTILES))


def quantile_wspl(hierarchy: Hierarchy, actual: np.ndarray, quantiles: np.ndarray) -> list[float]:
    """A group is scored on the steps on which all its series' sales are known, since its quantiles hold them all."""
    sums = hierarchy.matrix @ actual
    loss = np.mean(
        [errors.pinball(sums, quantiles[..., place], level) for place, level in enumerate(QUANTILES)], axis=0
    )
    scaled = errors.ratio(loss, hierarchy.absolute_scale)
    return [float(errors.weighted_mean(scaled[rows], hierarchy.weight[rows])) for _, rows in hierarchy.levels]
