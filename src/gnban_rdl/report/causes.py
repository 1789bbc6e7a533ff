"""Why a forecast differs from its baseline. A known column counts only as far as it differs from the baseline's."""

from dataclasses import replace

import numpy as np

from gnban_rdl.report.drivers import Driver
from gnban_rdl.report.split import SMALLEST_FACTOR, split
from gnban_rdl.report.views import Views
from gnban_rdl.scoring import errors

WITH_LEVEL = ("trend", "generic")  # against the baseline these mostly cancel with the level, so they stay with it
SAME = 0.01  # two numbers closer than this share count as one value
LARGEST_ESTIMATE = 10  # of a past factor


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

    A past value has the factor that it has in the forecast, or else an estimate.
    """
    tolerance, unknown = 0 if driver.labels else SAME, np.isnan(driver.recent)
    known = np.count_nonzero(~np.isnan(driver.ahead), axis=1)
    steady, past = ~unknown.all(axis=1), _estimated(factor, driver)
    for step, value in enumerate(driver.recent.T):
        alike = same(driver.ahead, value[:, None], tolerance)
        count = np.count_nonzero(alike, axis=1)
        # A step without a label is plain, though in the forecast it may be an event's eve.
        found = (count > 0) & (driver.labelled(value) if driver.labels else True)
        np.divide(np.einsum("st,st->s", factor, alike), count, out=past[:, step], where=found)
        steady &= unknown[:, step] | (count == known)
    usual = np.nan_to_num(errors.mean(np.where(unknown, np.nan, past), 1), nan=1)
    return np.where(steady[:, None] | np.isnan(driver.ahead), factor, usual[:, None]).astype(np.float32)


def _estimated(factor: np.ndarray, driver: Driver) -> np.ndarray:
    """[series, the baseline's steps] from the line of the log factors, which is zero at the recent mean; or else 1."""
    recent, ahead = driver.recent, driver.ahead
    if not driver.centred:
        return np.ones(recent.shape)
    if not ((recent <= 0).any() or (ahead <= 0).any()):
        recent, ahead = np.log(recent), np.log(ahead)  # prices act in proportion
    centre, logs = errors.mean(recent, 1)[:, None], np.log(np.maximum(factor, SMALLEST_FACTOR))
    slope = errors.ratio(errors.total((ahead - centre) * logs, 1), errors.total((ahead - centre) ** 2, 1))
    return np.exp(np.nan_to_num(slope[:, None] * (recent - centre)).clip(max=np.log(LARGEST_ESTIMATE)))


def _middle(values: np.ndarray) -> np.ndarray:
    """Each row's median, as a value that it really holds; NaN for a row of NaN."""
    known = np.count_nonzero(~np.isnan(values), axis=1)
    return np.sort(values, axis=1)[np.arange(len(values)), known // 2].astype(float)
