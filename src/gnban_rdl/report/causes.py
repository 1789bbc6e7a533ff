"""Why a forecast differs from its baseline. A known column counts only as far as it differs from the baseline's."""

from dataclasses import replace

import numpy as np

from gnban_rdl.report.drivers import Driver
from gnban_rdl.report.split import split
from gnban_rdl.report.views import Views
from gnban_rdl.scoring import errors

WITH_LEVEL = ("trend", "generic")  # against the baseline these mostly cancel with the level, so they stay with it
SAME = 0.01  # two numbers closer than this share count as one value


def with_causes(views: Views, drivers: dict[str, Driver]) -> Views:
    """Adds the arrays `cause:` and `known:`, and the facts `was:`: what a driver held during the baseline."""
    merged = _merged(views.arrays, drivers)
    rebased = _rebased(merged, drivers)
    if not (shares := split(replace(views, arrays=rebased))):
        return views
    arrays, facts = dict(views.arrays), dict(views.facts)
    for name, units in shares.units.items():
        if name in WITH_LEVEL:
            continue
        if driver := drivers.get(name):
            arrays[f"known:{name}"] = driver.ahead
            if driver.is_flag:
                facts[f"was:{name}"] = (driver.recent == 1).sum(axis=1, dtype=float)
                as_often = same(errors.mean(driver.ahead, 1), errors.mean(driver.recent, 1))
                units[as_often] -= units[as_often].mean(axis=1, keepdims=True)  # it moves single steps, not the total
            elif driver.labels:  # counted only where the baseline's labels come again
                recurs = (rebased[name] != merged[name]).any(axis=1)
                facts[f"was:{name}"] = recurs * driver.labelled(driver.recent).sum(axis=1, dtype=float)
            else:
                value = np.take_along_axis(driver.ahead, peak(units)[:, None], axis=1)
                facts[f"was:{name}"] = was = _middle(np.where(same(driver.recent, value), np.nan, driver.recent))
                units[driver.sign * (value[:, 0] - was) * units.sum(axis=1) < 0] = 0  # a higher price explains no rise
        arrays[f"cause:{name}"] = units
    return replace(views, arrays=arrays, facts=facts)


def peak(units: np.ndarray) -> np.ndarray:
    """[series] the step on which a cause pushes hardest in the direction of its total."""
    return (units * np.sign(units.sum(axis=1, keepdims=True))).argmax(axis=1)


def same(first: np.ndarray, second: np.ndarray, tolerance: float = SAME) -> np.ndarray:
    return np.abs(first - second) <= tolerance * np.abs(second)


def _rebased(arrays: dict[str, np.ndarray], drivers: dict[str, Driver]) -> dict[str, np.ndarray]:
    """The same product, in which the level has taken over what each driver did during the baseline."""
    arrays = dict(arrays)
    for name in (name for name in drivers if name in arrays and "part:level" in arrays):
        usual = _usual_factor(arrays[name], drivers[name])
        arrays["part:level"] = arrays["part:level"] * usual
        arrays[name] = np.divide(arrays[name], usual, out=np.ones_like(usual), where=usual > 0)
    return arrays


def _merged(arrays: dict[str, np.ndarray], drivers: dict[str, Driver]) -> dict[str, np.ndarray]:
    """Columns that label the same steps, such as an event's name and its type, are one cause: the most detailed."""
    named = [name for name, driver in drivers.items() if "" in driver.labels]
    arrays, kept = dict(arrays), dict[bytes, str]()
    for name in sorted(named, key=lambda name: -len(drivers[name].labels)):
        driver = drivers[name]
        first = kept.setdefault(np.packbits(driver.labelled(np.hstack([driver.recent, driver.ahead]))).tobytes(), name)
        if first != name:
            arrays[first] = arrays[first] * arrays.pop(name)
    return arrays


def _usual_factor(factor: np.ndarray, driver: Driver) -> np.ndarray:
    """[series, dates] the driver's mean factor during the baseline; its whole factor where it does not move.

    A past value has the factor that it has in the forecast. Where the forecast lacks one of them, the mean is taken
    as 1, since the network sets a known column against its recent values.
    """
    tolerance, unknown = 0 if driver.labels else SAME, np.isnan(driver.recent)
    known = np.count_nonzero(~np.isnan(driver.ahead), axis=1)
    steady, total = ~unknown.all(axis=1), np.zeros(len(factor))
    for value, skipped in zip(driver.recent.T, unknown.T, strict=True):
        alike = same(driver.ahead, value[:, None], tolerance)
        count = np.count_nonzero(alike, axis=1)
        found = errors.ratio(np.einsum("st,st->s", factor, alike), count)
        if driver.labels:  # a step without a label is plain, though in the forecast it may be an event's eve
            found = np.where(driver.labelled(value), found, 1)
        total += np.where(skipped, 0, found)
        steady &= skipped | (count == known)
    usual = np.nan_to_num(errors.ratio(total, np.count_nonzero(~unknown, axis=1)), nan=1)
    return np.where(steady[:, None] | np.isnan(driver.ahead), factor, usual[:, None]).astype(np.float32)


def _middle(values: np.ndarray) -> np.ndarray:
    """Each row's median, as a value that it really holds; NaN for a row of NaN."""
    known = np.count_nonzero(~np.isnan(values), axis=1)
    return np.sort(values, axis=1)[np.arange(len(values)), known // 2].astype(float)
