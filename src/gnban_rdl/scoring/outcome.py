"""One finished forecast, with all that the output folder and the report are made from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.forecasters.protocol import Prediction


@dataclass(frozen=True)
class Outcome:
    task: str
    model: str
    target_name: str
    history: Panel  # at the first origin
    dates: pd.DatetimeIndex  # the forecast steps: one horizon, or several end to end where the origin rolls
    prediction: Prediction  # [series, dates]
    actual: np.ndarray | None = None  # [series, dates], NaN where unknown; None for a forecast of the future
    baselines: dict[str, np.ndarray] = field(default_factory=dict)  # their means, [series, dates]
    metrics: dict[str, Any] = field(default_factory=dict)  # the content of metrics.json
