"""A forecasting task as RelBench's `EntityTask`."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from relbench import train_std
from relbench.base import Database, EntityTask, Table, TaskType

from gnban_rdl.data.panel import History
from gnban_rdl.data.step import DAYS_A_WEEK
from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.dataset import ForecastDataset
from gnban_rdl.relbench_io.tables import cuts
from gnban_rdl.scoring.selection import origins

if TYPE_CHECKING:
    from gnban_rdl.forecasters.gnban.paper.hetero import HeteroLoader

SPLITS = ("train", "val", "test")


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
        length = pd.Timedelta(days=self.horizon * dataset.panel.step.days).round("h")  # months differ: their mean
        self.timedelta = min(length, dataset.test_timestamp - dataset.val_timestamp)
        self.num_eval_timestamps = dataset.spec.windows
        self.metrics = [mae, rmse]
        super().__init__(dataset)

    def timestamps(self, split: str) -> pd.DatetimeIndex:
        """The split's origins. Those for training are a week apart, and their horizons end before validation."""
        if split not in SPLITS:
            raise GnbanError(f"The split is train, val or test, not {split!r}.")
        spec, panel = self.dataset.spec, self.dataset.panel
        dates, test = panel.dates[: panel.observed], panel.position(self.dataset.test_timestamp)
        if split == "test":
            return dates[test :: self.horizon][: spec.windows]
        val = panel.position(origins(spec, panel, 2, self.dataset.test_timestamp)[0])
        if split == "val":
            return dates[val : test : self.horizon]
        stride = panel.step.within(DAYS_A_WEEK)
        return dates[test % stride : val - self.horizon + 1 : stride]

    def histories(self, split: str) -> list[History]:
        """What a forecaster may see at each of the split's origins."""
        return [self.dataset.panel.history(origin, self.horizon) for origin in self.timestamps(split)]

    def labels(self, split: str) -> np.ndarray:
        """[series, origins x horizon] the sales after each of the split's origins, side by side; NaN where unknown."""
        return np.hstack([self._labels(origin) for origin in self.timestamps(split)])

    def loader(self, split: str, neighbours: int = 256, batch_size: int = 128, shuffle: bool = False) -> "HeteroLoader":
        """A PyG `NeighborLoader` of `HeteroData` batches for the rows of `get_table(split)`. It needs no pyg-lib.

        Args:
            split: "train", "val" or "test". Statistics and vocabularies always come from before validation.
            neighbours: how many steps before its seed a series' sales nodes reach.
            batch_size: seeds in a batch.
            shuffle: whether each pass takes the rows in a new order.

        Example:
            for batch in task.loader("train", shuffle=True):
                batch["sales"].tf, batch.edge_index_dict, batch["series"].y
        """
        from gnban_rdl.relbench_io.loader import split_loader

        return split_loader(self, split, neighbours, batch_size, shuffle)

    def make_table(self, db: Database | None, timestamps: pd.DatetimeIndex) -> Table:
        """A row for each series that has begun and has something to score. The labels come from the panel."""
        panel = self.dataset.panel
        origin = np.array([panel.position(timestamp) for timestamp in timestamps], int)
        shape = (len(origin), len(panel), self.horizon)
        labels = np.array([self._labels(timestamp) for timestamp in timestamps], np.float32).reshape(shape)
        when, series = np.nonzero((self._first_steps <= origin[:, None]) & ~np.isnan(labels).all(2))
        frame = pd.DataFrame({self.time_col: panel.dates[origin[when]].as_unit("ns"), self.entity_col: series})
        frame = self._labelled(frame, labels[when, series])
        return Table(frame, {self.entity_col: self.entity_table}, time_col=self.time_col)

    def _get_table(self, split: str, db: Database | None = None) -> Table:
        # RelBench's own would sort inside each target, and set the training origins a horizon apart.
        return self.make_table(db, self.timestamps(split))

    def _labelled(self, rows: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
        return rows.assign(target=pd.Series(list(labels), dtype=object))

    def _labels(self, origin: pd.Timestamp) -> np.ndarray:
        first = self.dataset.panel.position(origin) + 1
        known = self.dataset.panel.target[:, first : first + self.horizon]
        return np.pad(known, ((0, 0), (0, self.horizon - known.shape[1])), constant_values=np.nan)

    @cached_property
    def _first_steps(self) -> np.ndarray:
        target = self.dataset.panel.target
        return np.concatenate([np.isnan(target[series]).argmin(1) for series in cuts(*target.shape)])


class TotalTask(ForecastTask):
    """For a series and its last observed step: the sum over the horizon, where all of it is known."""

    task_type = TaskType.REGRESSION

    def __init__(self, dataset: ForecastDataset) -> None:
        super().__init__(dataset)
        self.metrics = [mae, rmse, self.nmae]

    def nmae(self, target: np.ndarray, pred: np.ndarray) -> float:
        """RelBench's metric for a regression: the mean absolute error over the training targets' deviation."""
        return mae(target, pred) / self.nmae_std

    @cached_property
    def nmae_std(self) -> float:
        return train_std(self)

    def _labelled(self, rows: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
        return rows.assign(target=labels.sum(1, dtype=float)).dropna(ignore_index=True)


class MeanTask(ForecastTask):
    """For a series and its last observed step: the horizon's values in date order as `target`, and their `mean`."""

    # What an export holds in place of `ForecastTask`: RelBench's examples read each task's target as one number.
    task_type = TaskType.REGRESSION
    target_col = "mean"

    def _labelled(self, rows: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
        return super()._labelled(rows, labels).assign(mean=np.nanmean(labels, 1, dtype=float))
