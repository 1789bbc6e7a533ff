"""What training learns about the columns: types, vocabularies and statistics. A saved model keeps it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from torch_frame import stype
from torch_frame.data.stats import StatType

from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, Panel, Step

SAMPLE = 4096  # series that the statistics of time-varying columns are taken from
MOST_LABELS = 128  # of a time-varying column; rarer ones share the unknown slot
CLOSED_STEPS = 30  # without a sale, before a flag's value is believed to mean "closed"
LASTING = 0.3  # the correlation between a column's values two steps apart


class Feature(BaseModel):
    name: str
    stype: stype
    known: bool = False
    vocabulary: list[str] = []
    logged: bool = False  # a positive quantity, such as a price, is read on a log scale
    mean: float = 0
    std: float = 1
    within: float = 1  # the spread within a series, as a share of `std`
    closed: float | None = None  # the value of a known flag under which nothing sells
    lasting: bool = False  # a known column keeps its value for several steps, as a price does and a holiday does not
    embedder: str | None = None
    dimensions: int = 0

    @property
    def stats(self) -> dict[StatType, Any]:
        """For torch-frame's encoders. Numbers reach them already z-scored."""
        counts = (self.vocabulary, None)
        return {
            StatType.MEAN: 0.0,
            StatType.STD: 1.0,
            StatType.COUNT: counts,
            StatType.MULTI_COUNT: counts,
            StatType.EMB_DIM: self.dimensions,
        }

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        if self.logged:
            values = np.log(np.maximum(values, np.exp(self.mean - 10 * self.std)))
        return ((values - self.mean) / self.std).astype(np.float32)

    def members(self, label: str) -> list[str]:
        return label.split(LABEL_SEPARATOR) if self.stype == stype.multicategorical else [label]


class Schema(BaseModel):
    step: Step
    horizon: int
    sales: Feature  # of log1p sales
    cells: int  # series times steps
    steps: int
    unit: float  # a small sale
    static: list[Feature]
    numeric: list[Feature]  # time-varying, the known ones first
    labelled: list[Feature]  # likewise
    groups: list[list[str]] = []  # the static columns that define each kind of group node

    @classmethod
    def learn(cls, history: Panel, order: np.ndarray, paper: bool) -> Self:
        """From the observed steps alone. `order` ranks the series, so that their names decide nothing."""
        sample = history.select(order[:: -(-len(order) // SAMPLE)])
        sold = sample.target[sample.target > 0]
        columns = sorted(sample.columns, key=lambda column: not column.known)
        timed = [feature for column in columns for feature in _timed(column, sample.target, paper)]
        return cls(
            step=history.step,
            horizon=history.horizon,
            cells=history.target.size,
            steps=history.observed,
            sales=_numerical("sales", np.log1p(sample.target)),
            unit=float(np.quantile(sold, 0.01)) if len(sold) else 1,
            static=list(_static(history, order, paper)),
            numeric=[feature for feature in timed if feature.stype == stype.numerical],
            labelled=[feature for feature in timed if feature.stype != stype.numerical],
        )


def _numerical(name: str, values: np.ndarray, may_log: bool = False, **fields: Any) -> Feature:
    seen = np.ma.masked_invalid(values.astype(np.float64))
    if not seen.count():
        return Feature(name=name, stype=stype.numerical, **fields)
    logged = may_log and bool(seen.min() > 0)
    seen = np.ma.log(seen) if logged else seen
    std = seen.std() if seen.max() > seen.min() else 1
    within = max(np.sqrt(seen.var(-1).mean()) / std, 0.02)
    return Feature(name=name, stype=stype.numerical, logged=logged, mean=seen.mean(), std=std, within=within, **fields)


def _static(history: Panel, order: np.ndarray, paper: bool) -> Iterator[Feature]:
    for name, values in history.static.iloc[order].items():
        if name in history.texts:
            from gnban_rdl.forecasters.gnban.text import embed

            model = history.texts[name]
            yield Feature(name=name, stype=stype.embedding, embedder=model, dimensions=embed([""], model).shape[1])
        elif pd.api.types.is_float_dtype(values):
            yield _numerical(str(name), values.to_numpy(), may_log=not paper)
        else:
            yield Feature(name=name, stype=stype.categorical, vocabulary=list(values.dropna().astype(str).unique()))


def _timed(column: Column, target: np.ndarray, paper: bool) -> Iterator[Feature]:
    """The column's feature, unless it never changed: then nothing can be learned from it."""
    values = column.dense(slice(target.shape[1]))
    seen = values[~np.isnan(values)]
    if column.kind == "numerical":
        if len(seen) and seen.min() < seen.max():
            drives = column.known and not paper
            traits = {"closed": _closed_value(values, target), "lasting": _lasts(values)} if drives else {}
            yield _numerical(column.name, values, may_log=not paper, known=column.known, **traits)
        return
    feature = Feature(name=column.name, stype=stype(column.kind), known=column.known)
    counts: Counter[str] = Counter()
    for code, count in pd.Series(seen).value_counts(sort=False).items():
        counts.update(dict.fromkeys(filter(None, feature.members(column.labels[int(code)])), count))
    if counts:
        feature.vocabulary = [label for label, _ in counts.most_common(MOST_LABELS)]
        yield feature


def _lasts(values: np.ndarray) -> bool:
    usual = np.nansum(values, 1, keepdims=True) / np.isfinite(values).sum(1, keepdims=True).clip(1)
    moves = np.nan_to_num(values - usual)
    return bool(np.vdot(moves[:, 2:], moves[:, :-2]) > LASTING * np.vdot(moves, moves))


def _closed_value(values: np.ndarray, target: np.ndarray) -> float | None:
    launched = np.logical_or.accumulate(target > 0, axis=1) & ~np.isnan(target) & ~np.isnan(values)
    flags, sold = values[launched], target[launched] > 0
    if not np.isin(flags, (0, 1)).all():
        return None
    for value in (0, 1):
        chosen = flags == value
        expected = chosen.sum() * sold[~chosen].mean() if not chosen.all() else 0
        if expected >= CLOSED_STEPS and sold[chosen].sum() <= expected / 1000:
            return value
    return None
