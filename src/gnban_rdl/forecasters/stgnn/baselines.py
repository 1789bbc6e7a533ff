"""The paper's baselines, on the same features as STGNN."""

import warnings
from abc import abstractmethod
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from pydantic import PositiveInt

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.forecasters.stgnn.features import last_known
from gnban_rdl.forecasters.stgnn.networks import LstmNetwork
from gnban_rdl.forecasters.stgnn.neural import NeuralForecaster
from gnban_rdl.forecasters.stgnn.one_step import MIN_STEPS, OneStepForecaster, Settings, moments


class PerSeriesForecaster(OneStepForecaster):
    """A model for each series. One that is constant, or too short to fit, repeats its last value."""

    module: str

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        try:
            self.library: ModuleType = import_module(self.module)
        except ImportError:
            package = self.module.partition(".")[0]
            raise GnbanError(f"{options.model} needs {package}: pip install 'gnban-rdl[baselines]'") from None

    @abstractmethod
    def learn_series(self, series: int, inputs: np.ndarray, target: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def next_value(self, series: int, inputs: np.ndarray, target: np.ndarray) -> float: ...

    def learn(self, inputs: np.ndarray, target: np.ndarray) -> None:
        for series, sales in enumerate(teachable(target)):
            known = sales[~np.isnan(sales)]
            if len(known) >= MIN_STEPS - 1 and np.ptp(known) > 0:
                self.arrays[f"series.{series}"] = self.learn_series(series, inputs[series], sales)

    def next_step(self, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        step = np.nan_to_num(last_known(target)[:, -1])
        for series, sales in enumerate(teachable(target)):
            if f"series.{series}" in self.arrays:
                step[series] = self.next_value(series, inputs[series], sales)
        return step


def teachable(target: np.ndarray) -> np.ndarray:
    """The target without each series' first value, which has no past to be forecast from."""
    return np.where(np.isnan(last_known(target)[:, :-1]), np.nan, target)


class Arima(PerSeriesForecaster):
    """ARIMA(1,0,1) with every feature as a regressor. Later origins update its state, not its parameters."""

    module = "statsmodels.tsa.arima.model"

    def learn(self, inputs: np.ndarray, target: np.ndarray) -> None:
        # The optimiser needs standardised values; the model is the same.
        sales = teachable(target)[..., None]
        both = np.where(np.isnan(sales), np.nan, np.concatenate([sales, inputs], axis=-1))
        self.arrays["center"], self.arrays["spread"] = moments(both, axis=1)  # [series, 1, 1 + features]
        self.arrays["varies"] = np.fmax.reduce(both[..., 1:], axis=1) > np.fmin.reduce(both[..., 1:], axis=1)
        super().learn(inputs, target)

    def model(self, series: int, inputs: np.ndarray, target: np.ndarray) -> Any:
        center, spread = self.arrays["center"][series, 0], self.arrays["spread"][series, 0]
        regressors = ((inputs - center[1:]) / spread[1:])[:, self.arrays["varies"][series]].astype(float)
        with_constant = np.column_stack([np.ones(len(inputs)), regressors])
        sales = ((target - center[0]) / spread[0]).astype(float)
        return self.library.ARIMA(sales, with_constant, order=(1, 0, 1), trend="n")

    def learn_series(self, series: int, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the paper's regressors are collinear, so convergence is never clean
            return self.model(series, inputs, target).fit(return_params=True)

    def next_value(self, series: int, inputs: np.ndarray, target: np.ndarray) -> float:
        model = self.model(series, inputs, np.append(target, np.nan))
        standard = model.filter(self.arrays[f"series.{series}"], return_ssm=True).forecasts[0, -1]
        return standard * self.arrays["spread"][series, 0, 0] + self.arrays["center"][series, 0, 0]


class XgboostSettings(Settings):
    trees: PositiveInt = 1000


class Xgboost(PerSeriesForecaster):
    module = "xgboost"
    settings_type = XgboostSettings

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.boosters: dict[int, Any] = {}  # parsing one takes longer than its forecast

    def learn_series(self, series: int, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        known = ~np.isnan(target)
        parameters = {"eta": 0.05, "max_depth": 6, "subsample": 0.8, "colsample_bytree": 0.8, "nthread": 1}
        rows = self.library.DMatrix(inputs[known], target[known])
        self.boosters[series] = self.library.train(parameters | {"seed": self.options.seed}, rows, self.settings.trees)
        return np.frombuffer(self.boosters[series].save_raw("ubj"), np.uint8)

    def next_value(self, series: int, inputs: np.ndarray, target: np.ndarray) -> float:
        if series not in self.boosters:
            self.boosters[series] = self.library.Booster(model_file=bytearray(self.arrays[f"series.{series}"]))
        return self.boosters[series].inplace_predict(inputs[-1:])[0]


class Lstm(NeuralForecaster):
    """One LSTM for all series. It forecasts log sales, measured from the series' mean in training."""

    window = 10
    weight_decay = 0.0  # AdamW is then Adam

    def network(self) -> LstmNetwork:
        return LstmNetwork(len(self.names), self.settings.hidden, self.settings.dropout)

    def base(self, log_target: np.ndarray) -> np.ndarray:
        return self.arrays["level"].repeat(log_target.shape[1] + 1, axis=1)

    def learn(self, inputs: np.ndarray, target: np.ndarray) -> None:
        self.arrays["level"] = moments(np.log1p(target), axis=1)[0]
        super().learn(inputs, target)
