"""Each series' own distribution, from any model that has quantiles."""

import numpy as np

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.distribution import Distribution
from gnban_rdl.forecasters.predictions import predicted
from gnban_rdl.forecasters.protocol import QUANTILES, Forecaster, Prediction


def distribution_of(prediction: Prediction, history: History) -> Distribution | None:
    if prediction.distribution is not None or not prediction.quantiles:
        return prediction.distribution
    last_year = history.target[:, -history.step.year :]
    whole = ~(last_year > np.floor(last_year)).any(1)
    return Distribution.through({level: prediction.quantiles[level] for level in QUANTILES}, prediction.mean, whole)


def forecast_distribution(forecaster: Forecaster, history: History) -> Distribution:
    distribution = distribution_of(predicted(forecaster, history, QUANTILES), history)
    assert distribution is not None, "a model that has quantiles has them at every origin"
    return distribution
