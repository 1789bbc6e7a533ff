"""The forecasters that GNBAN is compared with, for daily data. They need `pip install '.[peers]'`.

Each is fitted and asked at one origin. Their settings name the task's `price` column and Chronos-2's `covariates`.
"""

import logging
import os
import warnings
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction


class Peer:
    packages: ClassVar[tuple[str, ...]]

    def __init__(self, options: Options) -> None:
        self.options = options

    def fit(self, history: Panel) -> None:
        """Nothing to do for a model that learns as it forecasts."""

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"settings": self.options.settings, "training": {name: version(name) for name in self.packages}}, {}


class LightGbm(Peer):
    """One recursive Tweedie model, after the M5 winners."""

    packages = ("lightgbm", "mlforecast")

    def fit(self, history: Panel) -> None:
        from lightgbm import LGBMRegressor
        from mlforecast import MLForecast
        from mlforecast.lag_transforms import ExpandingMean, RollingMean, SeasonalRollingMean

        def means(*windows: int) -> list[RollingMean]:
            return [RollingMean(window, min_samples=1) for window in windows]

        trees = LGBMRegressor(
            objective="tweedie",
            tweedie_variance_power=1.1,
            n_estimators=500,
            learning_rate=0.05,
            num_leaves=127,
            min_child_samples=200,
            colsample_bytree=0.6,
            subsample=0.5,
            subsample_freq=1,
            n_jobs=cores(),
            random_state=self.options.seed,
            verbose=-1,
        )
        self.model = MLForecast(
            {"forecast": trees},
            freq=1,
            lags=[7, 14, 21, 28],
            lag_transforms={
                1: [*means(7, 14, 28, 56, 182), ExpandingMean()],
                7: [*means(7, 14, 28), SeasonalRollingMean(7, 8, min_samples=1)],
                28: means(7, 14, 28),
            },
            num_threads=cores(),
        )
        static = history.static.loc[:, history.static.nunique() < 100]
        labels = [name for name in static if static[name].dtype.kind != "f"]
        static = static.assign(**{name: pd.factorize(static[name], sort=True)[0] for name in labels})
        columns = {name: static[name].to_numpy(np.float32)[:, None] for name in static}
        past, future = long_tables(history, 1200, columns | self.drivers(history))
        self.future = future.drop(columns=list(static))
        labels += [column.name for column in history.columns if column.known and column.kind != "numerical"]
        self.model.fit(
            past,
            static_features=list(static),
            dropna=False,
            cache_train_df=False,
            models_fit_kwargs={"forecast": {"categorical_feature": labels}},
        )

    def drivers(self, history: Panel) -> dict[str, np.ndarray]:
        dates = history.dates
        columns = {column.name: column.dense() for column in history.columns if column.known}
        columns |= {
            f"date_{part}": getattr(dates, part).to_numpy() for part in ("day_of_week", "day", "month", "day_of_year")
        }
        if name := self.options.settings.get("price"):
            price = columns[name]
            columns["price_to_max"] = price / np.fmax.reduce(price, axis=1, keepdims=True)
            columns["price_to_last_week"] = price / np.pad(price[:, :-7], ((0, 0), (7, 0)), constant_values=np.nan)
        return columns

    def predict(self, history: Panel, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Found null values")  # LightGBM takes them
            return to_prediction(history, self.model.predict(history.horizon, X_df=self.future))


class Ets(Peer):
    packages = ("statsforecast",)

    def predict(self, history: Panel, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        from statsforecast import StatsForecast
        from statsforecast.models import AutoETS, HistoricAverage

        ets = AutoETS(season_length=7, model="ZNA", alias="forecast")
        model = StatsForecast([ets], freq=1, n_jobs=cores(), fallback_model=HistoricAverage())
        return to_prediction(history, model.forecast(df=long_tables(history, 364, {})[0], h=history.horizon))


class Nhits(Peer):
    packages = ("neuralforecast",)

    def fit(self, history: Panel) -> None:
        from neuralforecast import NeuralForecast
        from neuralforecast.losses.pytorch import MSE
        from neuralforecast.models import NHITS

        logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
        flags = {}
        for column in history.columns:
            if column.known and column.name != self.options.settings.get("price"):
                values = column.dense()
                if column.kind != "numerical":  # is there an event?
                    values = np.isin(values, np.flatnonzero([bool(label) for label in column.labels]))
                flags[column.name] = np.nan_to_num(values)
        network = NHITS(
            h=history.horizon,
            input_size=112,
            start_padding_enabled=True,  # or a young series is refused
            loss=MSE(),
            scaler_type="standard",
            max_steps=self.options.settings.get("steps", 1000),
            futr_exog_list=list(flags),
            random_seed=self.options.seed,
            alias="forecast",
            logger=False,
            enable_model_summary=False,
            enable_progress_bar=self.options.progress,
        )
        past, self.future = long_tables(history, history.observed, flags)
        self.model = NeuralForecast([network], freq=1)
        self.model.fit(past)

    def predict(self, history: Panel, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        return to_prediction(history, self.model.predict(futr_df=self.future))


class Chronos2(Peer):
    """Zero-shot. The mean is that of the 19 quantiles from 5% to 95%."""

    packages = ("chronos-forecasting",)

    def predict(self, history: Panel, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        from chronos import Chronos2Pipeline

        past, future = slice(max(0, history.observed - 512), history.observed), slice(history.observed, None)
        names = self.options.settings.get("covariates", ())
        by_name = {column.name: column for column in history.columns}
        known = {name: by_name[name].dense() for name in names}
        inputs = [
            {
                "target": history.target[series, past],
                "past_covariates": {name: values[series, past] for name, values in known.items()},
                "future_covariates": {name: values[series, future] for name, values in known.items()},
            }
            for series in range(len(history))
        ]
        grid = [step / 20 for step in range(1, 20)]
        pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map=self.options.device or "auto")
        forecasts, _ = pipeline.predict_quantiles(inputs, history.horizon, quantile_levels=[*grid, *quantiles])
        levels = np.nan_to_num(np.concatenate([each.numpy() for each in forecasts])).clip(
            0
        )  # [series, horizon, levels]
        return Prediction(
            mean=levels[..., : len(grid)].mean(axis=-1),
            quantiles={level: levels[..., len(grid) + index] for index, level in enumerate(quantiles)},
        )


PEERS = {"ets": Ets, "nhits": Nhits, "chronos-2": Chronos2, "lightgbm": LightGbm}


def cores() -> int:
    """The cores that PyTorch takes too, so that every model gets the same."""
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


def long_tables(history: Panel, days: int, columns: dict[str, np.ndarray]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The last `days` and the horizon as Nixtla's libraries take them. `columns` broadcast to [series, steps].

    Those libraries refuse gaps, so unknown days are left out and `ds` counts rows, with the origin at 0.
    Everything is float32: one wider column would double LightGBM's matrix.
    """
    shape = (len(history), len(history.dates))
    past, future = np.zeros(shape, bool), np.zeros(shape, bool)
    past[:, : history.observed] = ~np.isnan(history.target) & np.logical_or.accumulate(history.target > 0, axis=1)
    past[:, : max(0, history.observed - days)] = False
    future[past.any(axis=1), history.observed :] = True
    ds = (past | future).cumsum(axis=1, dtype=np.int32) - past.sum(axis=1, keepdims=True, dtype=np.int32)

    def table(rows: np.ndarray) -> pd.DataFrame:
        values = {name: np.broadcast_to(column, shape)[rows].astype(np.float32) for name, column in columns.items()}
        return pd.DataFrame({"unique_id": rows.nonzero()[0].astype(np.int32), "ds": ds[rows], **values}, copy=False)

    observed = table(past)
    observed["y"] = history.target[past[:, : history.observed]]
    return observed, table(future)


def to_prediction(history: Panel, table: pd.DataFrame) -> Prediction:
    """A series that has never sold has no rows, and stays at zero."""
    mean = np.zeros((len(history), history.horizon), np.float32)
    mean[table["unique_id"], table["ds"] - 1] = table["forecast"].clip(lower=0)
    return Prediction(mean)
