"""What is done to any model's predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.protocol import Forecaster, Prediction

CLOSED = "closed"  # the name of the effect that is 0 where nothing can sell, and otherwise 1


def predicted(
    forecaster: Forecaster, history: History, quantiles: tuple[float, ...] = (), explain: bool = False
) -> Prediction:
    """The model's prediction, with zeros where nothing can sell."""
    # A model of format 1 forecasts closed steps as it always has. Series that have ended, it used to refuse.
    as_released = forecaster.options.format == 1
    closed = history.ended[:, None].repeat(history.horizon, axis=1) if as_released else history.closed
    return zero_where(closed, forecaster.predict(history, quantiles, explain))


def zero_where(closed: np.ndarray | None, prediction: Prediction) -> Prediction:
    """The prediction with exact zeros where nothing can sell. `closed` is as `History.closed`."""
    if closed is None or not (shut := closed[:, -prediction.mean.shape[1] :]).any():
        return prediction
    factor = (~shut).astype(np.float32)
    parts, effects, distribution = prediction.parts, prediction.effects, prediction.distribution
    if "drivers" in parts:
        parts = {**parts, "drivers": parts["drivers"] * factor}
        effects = {**effects, CLOSED: effects.get(CLOSED, 1) * factor}
    return replace(
        prediction,
        mean=prediction.mean * factor,
        quantiles={level: values * factor for level, values in prediction.quantiles.items()},
        parts=parts,
        effects=effects,
        distribution=distribution and replace(distribution, knots=distribution.knots * factor[..., None]),
    )


def end_to_end(windows: Sequence[Prediction]) -> Prediction:
    """One prediction from those of consecutive windows. What has no axis of steps is the first window's."""
    first = windows[0]
    if len(windows) == 1:
        return first

    def joined(field: str) -> dict:
        each = [getattr(window, field) for window in windows]
        no_effect = np.ones_like(first.mean)  # for a window in which nothing is closed
        names = dict.fromkeys(name for arrays in each for name in arrays)
        return {name: np.hstack([arrays.get(name, no_effect) for arrays in each]) for name in names}

    knots = [window.distribution.knots for window in windows if window.distribution]
    holidays = [window.holidays for window in windows if window.holidays is not None]
    return replace(
        first,
        mean=np.hstack([window.mean for window in windows]),
        quantiles=joined("quantiles"),
        parts=joined("parts"),
        effects=joined("effects"),
        distribution=first.distribution and replace(first.distribution, knots=np.hstack(knots)),
        holidays=np.hstack(holidays) if len(holidays) == len(windows) else None,
    )
