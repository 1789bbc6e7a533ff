"""Distributions and errors with known dependence, for the tests of planning."""

import numpy as np
from scipy import stats
from small import history_of

from gnban_rdl.forecasters.distribution import LEVELS, Distribution
from gnban_rdl.planning.dependence import REACH, Dependence
from gnban_rdl.planning.paths import Paths

BELL = stats.norm.ppf(np.clip(LEVELS, 0.0002, 0.9998))
BELL -= np.trapezoid(BELL, LEVELS)


def bells(series, steps, mean=100, deviation=10, whole=False):
    knots = np.broadcast_to(np.maximum(mean + deviation * BELL, 0), (series, steps, len(LEVELS)))
    return Distribution(knots.astype(np.float32), np.full(series, whole))


def paths_of(distribution, shared=None, serial=(0, 0), count=4000, seed=1, **static):
    series, steps, _ = distribution.knots.shape
    shares = {layer: np.array(share, float) for layer, share in (shared or {}).items()}
    dependence = Dependence(shares, np.tile(np.array(serial, float), (len(REACH), 1)))
    return Paths(history_of(np.ones((series, 10)), steps, **static), distribution, dependence, seed, count)


def drawn(paths):
    """[series, steps, count]"""
    return np.array(list(paths.draw(np.arange(len(paths.history)))))
