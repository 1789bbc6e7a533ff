"""A forecasting task as RelBench's `EntityTask`."""

import numpy as np
import pandas as pd
from relbench.base import Database, EntityTask, Table, TaskType

from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.dataset import ForecastDataset

SPLITS = ("train", "val", "test")
SHORTEST_STEP = {"day": pd.Timedelta(days=1), "week": pd.Timedelta(days=7), "month": pd.Timedelta(days=28)}


def mae(target: np.ndarray, pred: np.ndarray) -> float:
    return float(np.abs(_errors(target, pred)).mean())


def rmse(target: np.ndarray, pred: np.ndarray) -> float:
    return float(np.sqrt(np.square(_errors(target, pred)).mean()))


def _errors(target: np.ndarray, pred: np.ndarray) -> np.ndarray:
    """The errors where the target is known. A forecast that is NaN there makes the score NaN."""
    actual, forecast = np.array(list(target), float), np.array(list(pred), float)
    if actual.shape != forecast.shape:
        raise GnbanError(f"The forecast has the shape {forecast.shape}, and the target {actual.shape}.")
    return (forecast - actual)[~np.isnan(actual)]


class ForecastTask(EntityTask):
    """For a series and its last observed step: the horizon's values in date order, NaN where unknown."""

    # Not classification, but the only type whose targets RelBench's loaders take as vectors.
    task_type = TaskType.MULTILABEL_CLASSIFICATION
    entity_table = "series"
    entity_col = "series_id"
    time_col = "timestamp"
    target_col = "target"
    dataset: ForecastDataset

    def __init__(self, dataset: ForecastDataset) -> None:
        self.horizon = dataset.spec.horizon
        self.timedelta = self.horizon * SHORTEST_STEP[dataset.panel.step]
        self.num_eval_timestamps = dataset.spec.windows
        self.metrics = [mae, rmse]
        super().__init__(dataset)

    def timestamps(self, split: str) -> pd.DatetimeIndex:
        """The split's origins. Those for training are a week apart, and their horizons end before validation."""
        if split not in SPLITS:
            raise GnbanError(f"The split is train, val or test, not {split!r}.")
        dataset = self.dataset
        val, test = map(dataset.panel.position, (dataset.val_timestamp, dataset.test_timestamp))
        if split == "train":
            stride = 7 if dataset.panel.step == "day" else 1
            return dataset.dates[test % stride : val - self.horizon + 1 : stride]
        first = val if split == "val" else test
        return dataset.dates[first : first + self.horizon * self.num_eval_timestamps : self.horizon]

    def make_table(self, db: Database | None, timestamps: pd.DatetimeIndex) -> Table:
        """A row for each series that has begun and has something to score. The labels come from the panel."""
        panel = self.dataset.panel
        origin = np.array([panel.position(timestamp) for timestamp in timestamps], int)
        target = np.pad(panel.target, ((0, 0), (0, self.horizon)), constant_values=np.nan)
        windows = np.lib.stride_tricks.sliding_window_view(target[:, 1:], self.horizon, axis=1)
        labels = windows.swapaxes(0, 1)[origin]  # [origins, series, horizon]
        begun = np.isnan(panel.target).argmin(1) <= origin[:, None]  # [origins, series]
        when, series = np.nonzero(begun & ~np.isnan(labels).all(2))
        frame = pd.DataFrame(
            {
                self.time_col: self.dataset.dates[origin[when]],
                self.entity_col: series,
                self.target_col: pd.Series(list(labels[when, series]), dtype=object),
            }
        )
        return Table(frame, {self.entity_col: self.entity_table}, time_col=self.time_col)

    def _get_table(self, split: str, db: Database | None = None) -> Table:
        # RelBench's own would sort inside each target, and set the training origins a horizon apart.
        return self.make_table(db, self.timestamps(split))


class TotalTask(ForecastTask):
    """For a series and its last observed step: the sum over the horizon, where all of it is known."""

    task_type = TaskType.REGRESSION

    def make_table(self, db: Database | None, timestamps: pd.DatetimeIndex) -> Table:
        table = super().make_table(db, timestamps)
        totals = np.array(list(table.df[self.target_col]), float).reshape(-1, self.horizon).sum(1)
        table.df = table.df.assign(**{self.target_col: totals}).dropna(ignore_index=True)
        return table
