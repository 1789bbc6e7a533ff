"""One finished forecast, with all that the output folder and the report are made from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.planning.paths import Paths


@dataclass(frozen=True)
class Scenario:
    """What a what-if is compared with. Its outcome's own history and prediction are those after the changes."""

    history: History  # with the known columns as they were
    before: np.ndarray  # [series, dates] the mean forecast from that history
    changes: tuple[str, ...] = ()  # what was changed, a sentence each
    cautions: tuple[str, ...] = ()  # changes that lie far outside what the model has seen, a sentence each


@dataclass(frozen=True)
class Outcome:
    task: str
    model: str
    target_name: str
    history: History  # at the first origin
    dates: pd.DatetimeIndex  # the forecast steps: one horizon, or several end to end where the origin rolls
    prediction: Prediction  # [series, dates]
    actual: np.ndarray | None = None  # [series, dates], NaN where unknown; None for a forecast of the future
    baselines: dict[str, np.ndarray] = field(default_factory=dict)  # their means, [series, dates]
    metrics: dict[str, Any] = field(default_factory=dict)  # the content of metrics.json
    paths: Paths | None = None  # joint draws from the prediction, which give sums their quantiles
    scenario: Scenario | None = None
    runs: tuple["Outcome", ...] = ()  # of a backtest or `score`: every model at every origin, oldest first
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # more output, such as "totals", by its file's stem
