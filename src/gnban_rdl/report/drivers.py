"""What the known columns, holidays and closures hold: during the baseline, and over the forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnban_rdl.data.columns import NO_LABEL
from gnban_rdl.data.panel import LABEL_SEPARATOR
from gnban_rdl.forecasters.predictions import CLOSED
from gnban_rdl.scoring.outcome import Outcome

HOLIDAY, CLOSURE = "effect:holiday", f"effect:{CLOSED}"


@dataclass(frozen=True)
class Driver:
    """The values behind a part. NaN is unknown."""

    recent: np.ndarray  # [series, the baseline's steps]
    ahead: np.ndarray  # [series, dates]
    labels: list[str]  # of a categorical one; "" is no label
    sign: int = 0  # which way a higher value must push, where the task says so
    centred: bool = False  # whether the model gives its recent mean the factor 1

    @property
    def is_flag(self) -> bool:
        return not self.labels and all(((v == 0) | (v == 1) | np.isnan(v)).all() for v in (self.recent, self.ahead))

    def labelled(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, np.flatnonzero(self.labels))


def drivers_of(outcome: Outcome, recent: int) -> dict[str, Driver]:
    """By the part's name."""
    history, prediction, steps = outcome.history, outcome.prediction, len(outcome.dates)
    window = slice(history.observed - recent, history.observed + steps)
    unseen = np.isnan(history.target[:, -recent:])  # such steps are not in the baseline

    def driver(values: np.ndarray, labels: list[str]) -> Driver:
        # Where the origin rolls, the history holds the first horizon only.
        ahead = np.pad(values[:, recent:], ((0, 0), (0, recent + steps - values.shape[1])), constant_values=np.nan)
        return Driver(np.where(unseen, np.nan, values[:, :recent]), ahead, labels)

    drivers = {}
    if prediction.holidays is not None and "holiday" in prediction.effects:
        codes, names = pd.factorize(prediction.holidays.ravel())
        values = np.pad(codes.reshape(-1, steps).astype(np.float32), ((0, 0), (recent, 0)), constant_values=np.nan)
        drivers[HOLIDAY] = driver(values, [str(name) for name in names])
    for column in history.columns:
        if column.name in prediction.effects:
            labels = ["" if label == NO_LABEL else label.replace(LABEL_SEPARATOR, " and ") for label in column.labels]
            sign, centred = history.signs.get(column.name, 0), not labels and column.name in prediction.own_evidence
            drivers[f"effect:{column.name}"] = replace(driver(column.dense(window), labels), sign=sign, centred=centred)
    if CLOSED in prediction.effects and (closed := history.closed) is not None:
        drivers[CLOSURE] = driver(closed[:, window].astype(np.float32), [])
    return drivers
