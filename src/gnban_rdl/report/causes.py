"""Why a forecast differs from its baseline. A known column counts only as far as it differs from the baseline's."""

from dataclasses import replace

import numpy as np

from gnban_rdl.report.drivers import Driver
from gnban_rdl.report.record import CLOSED
from gnban_rdl.report.split import SMALLEST_FACTOR, split
from gnban_rdl.report.views import Views
from gnban_rdl.scoring import errors

WITH_LEVEL = ("trend", "generic")  # against the baseline these mostly cancel with the level, so they stay with it
SAME = 0.01  # two numbers closer than this share count as one value
LARGEST_GUESS = 10  # a factor for a value that the forecast does not hold


def with_causes(views: Views, drivers: dict[str, Driver]) -> Views:
    """Adds the arrays `cause:` and `known:`, and the facts `was:`: what a driver held during the baseline."""
    if not (shares := split(replace(views, arrays=_rebased(views, drivers)))):
        return views
    arrays, facts = dict(views.arrays), dict(views.facts)
    for name, units in shares.units.items():
        if name in WITH_LEVEL:
            continue
        if driver := drivers.get(name):
            arrays[f"known:{name}"] = driver.ahead
            if driver.is_flag:
                facts[f"was:{name}"] = (driver.recent == 1).sum(axis=1, dtype=float)
            elif not driver.labels:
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


def _rebased(views: Views, drivers: dict[str, Driver]) -> dict[str, np.ndarray]:
    """The same product, in which the level has taken over what each driver did during the baseline."""
    arrays = _merged(views.arrays, drivers)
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
        first = kept.setdefault(np.packbits(drivers[name].labelled()).tobytes(), name)
        if first != name:
            arrays[first] = arrays[first] * arrays.pop(name)
    return arrays


def _usual_factor(factor: np.ndarray, driver: Driver) -> np.ndarray:
    """[series, dates] the driver's mean factor during the baseline; its whole factor where it does not move.

    The model gives factors for the forecast only, so a past value gets the factor that it has there, or a guess.
    """
    tolerance, recent = 0 if driver.labels else SAME, _guessed(factor, driver)
    known = np.count_nonzero(~np.isnan(driver.ahead), axis=1)
    steady = (~np.isnan(driver.recent)).any(axis=1)
    for step, value in enumerate(driver.recent.T):
        alike = same(driver.ahead, value[:, None], tolerance)
        count = np.count_nonzero(alike, axis=1)
        np.divide(np.einsum("st,st->s", factor, alike), count, out=recent[:, step], where=count > 0)
        steady &= np.isnan(value) | (count == known)
    usual = np.nan_to_num(errors.mean(np.where(np.isnan(driver.recent), np.nan, recent), 1), nan=1)
    return np.where(steady[:, None] | np.isnan(driver.ahead), factor, usual[:, None]).astype(np.float32)


def _guessed(factor: np.ndarray, driver: Driver) -> np.ndarray:
    """[series, the baseline's steps] from a line through the forecast's log factors; for a label, the middle factor.

    A series whose value hardly moves over the forecast takes its slope from the others. Without any, the guess is 1.
    """
    if driver.labels:
        return np.median(factor, axis=1, keepdims=True).repeat(driver.recent.shape[1], axis=1)
    recent, ahead = driver.recent, driver.ahead
    if not ((recent <= 0).any() or (ahead <= 0).any()):
        recent, ahead = np.log(recent), np.log(ahead)  # prices act in proportion
    logs = np.where(np.isnan(ahead), np.nan, np.log(np.maximum(factor, SMALLEST_FACTOR)))
    centre, height = errors.mean(ahead, 1)[:, None], errors.mean(logs, 1)[:, None]
    spread, slant = errors.total((ahead - centre) ** 2, 1), errors.total((ahead - centre) * (logs - height), 1)
    slope = errors.ratio(slant + slant.mean(), spread + spread.mean())
    guess = np.exp(np.minimum(height + slope[:, None] * (recent - centre), np.log(LARGEST_GUESS)))
    shut = (factor < CLOSED).all(axis=1, keepdims=True)  # which says nothing of open steps
    return np.where(shut | np.isnan(guess), 1, guess)


def _middle(values: np.ndarray) -> np.ndarray:
    """Each row's median, as a value that it really holds; NaN for a row of NaN."""
    known = np.count_nonzero(~np.isnan(values), axis=1)
    return np.sort(values, axis=1)[np.arange(len(values)), known // 2].astype(float)
