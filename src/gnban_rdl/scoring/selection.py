"""Which origins and which series a task is scored on."""

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

BLOCK = 4096  # series at a time


def origins(spec: TaskSpec, panel: Panel, count: int = 1, last: pd.Timestamp | None = None) -> list[pd.Timestamp]:
    """`count` origins whose forecasts lie end to end. The last is `last`, or the task's, or the latest that fits."""
    span = spec.horizon * spec.windows
    end = last or spec.origin
    position = panel.position(pd.Timestamp(end)) if end else panel.observed - 1 - span
    first = position - (count - 1) * span
    if first < spec.horizon:
        later = panel.observed - 1 - first
        held_out = f", besides the {later} that are held out" if later else ""
        raise GnbanError(
            f"The history is too short: it has {panel.step.span(panel.observed)}, "
            f"and a horizon of {spec.horizon} needs {spec.horizon + 1} to learn from{held_out}."
        )
    return list(panel.dates[first : position + 1 : span])


def top_series(spec: TaskSpec, panel: Panel, origin: pd.Timestamp) -> Panel:
    return panel.select(top_rows(spec, panel, origin))


def top_rows(spec: TaskSpec, panel: Panel, origin: pd.Timestamp) -> np.ndarray | slice:
    """The task's best sellers from its start up to the validation window, which is the horizon before `origin`."""
    if spec.top_series is None or len(panel) <= spec.top_series:
        return slice(None)
    first = int(panel.dates.searchsorted(pd.Timestamp(spec.start))) if spec.start else 0
    sales = panel.target[:, first : max(first, panel.position(origin) + 1 - spec.horizon)]
    volume = np.concatenate([np.nansum(block, 1, dtype=np.float64) for block in _blocks(sales)])
    # A series that starts after the origin must not take a place, even among those that sold nothing.
    ranking = np.lexsort((~_started(panel, origin), -volume))
    return np.sort(ranking[: spec.top_series])


def started_series(panel: Panel, origin: pd.Timestamp) -> Panel:
    """The series with a row up to `origin`: that the others will exist is knowledge of the future."""
    started = _started(panel, origin)
    if not started.any():
        raise GnbanError(f"No series has a known value up to {panel.step.written(origin)}.")
    return panel if started.all() else panel.select(started)


def _started(panel: Panel, origin: pd.Timestamp) -> np.ndarray:
    past = panel.target[:, : panel.position(origin) + 1]
    return np.concatenate([~np.isnan(block).all(1) for block in _blocks(past)])


def _blocks(sales: np.ndarray) -> list[np.ndarray]:
    return [sales[row : row + BLOCK] for row in range(0, len(sales), BLOCK)]
