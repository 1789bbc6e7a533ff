"""What training learns about the columns: types, vocabularies and statistics. A saved model keeps it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel
from torch import Tensor
from torch_frame import TensorFrame, stype
from torch_frame.data.stats import StatType

from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, Panel
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.text import embed

SAMPLE = 4096  # series that the statistics of time-varying columns are taken from
MOST_LABELS = 128  # of a time-varying column; rarer ones share the unknown slot


class Feature(BaseModel):
    name: str
    stype: stype
    vocabulary: list[str] = []
    log1p: bool = False
    mean: float = 0
    std: float = 1
    embedder: str | None = None
    dimensions: int = 0

    @property
    def stats(self) -> dict[StatType, Any]:
        """For torch-frame's encoders. Numbers reach them already z-scored."""
        counts = (self.vocabulary, None)
        return {StatType.MEAN: 0.0, StatType.STD: 1.0, StatType.COUNT: counts, StatType.MULTI_COUNT: counts}

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        return (((_log1p(values) if self.log1p else values) - self.mean) / self.std).astype(np.float32)

    def words(self, label: str) -> list[str]:
        return label.split(LABEL_SEPARATOR) if self.stype == stype.multicategorical else [label]

    def members(self, labels: Sequence[str]) -> Tensor:
        """[labels, vocabulary] the weights with which torch-frame's bag averages a label's words."""
        positions = {word: position for position, word in enumerate(self.vocabulary)}
        table = np.zeros((len(labels), len(positions)), np.float32)
        for code, label in enumerate(labels):
            known = list({positions[word] for word in self.words(label) if word in positions})
            table[code, known] = 1 / max(len(known), 1)
        return torch.from_numpy(table)


NUMBER = Feature(name="number", stype=stype.numerical)


class Schema(BaseModel):
    step: Step
    horizon: int
    sales: Feature  # of log1p sales
    static: Sequence[Feature]
    numeric: Sequence[Feature]  # time-varying
    labelled: Sequence[Feature]  # likewise

    @classmethod
    def learn(cls, history: Panel, order: np.ndarray, log1p: Sequence[str] = ()) -> Self:
        """From the observed steps alone. `order` ranks the series, so that their names decide nothing."""
        numerical = [column.name for column in history.columns if column.kind == "numerical"]
        if absent := [name for name in log1p if name not in numerical]:
            raise GnbanError(f"Setting log1p: {absent[0]!r} is not a column of numbers that vary in time.")
        sample = history.select(order[:: -(-len(order) // SAMPLE)])
        timed = [feature for column in sample.columns for feature in _timed(column, sample.observed, log1p)]
        return cls(
            step=history.step,
            horizon=history.horizon,
            sales=_numerical("sales", np.log1p(sample.target)),
            static=list(_static(history, order)),
            numeric=[feature for feature in timed if feature.stype == stype.numerical],
            labelled=[feature for feature in timed if feature.stype != stype.numerical],
        )

    @property
    def categories(self) -> list[Feature]:
        return [feature for feature in self.static if feature.stype == stype.categorical]

    @property
    def static_names(self) -> dict[stype, list[str]]:
        """The columns of `static_frame`. Each dimension of an embedded text counts as a number."""
        numbers = [feature.name for feature in self.static if feature.stype == stype.numerical]
        numbers += [f"{feature.name} {n}" for feature in self.static for n in range(feature.dimensions)]
        return {stype.categorical: [feature.name for feature in self.categories], stype.numerical: numbers}

    def static_frame(self, static: pd.DataFrame) -> TensorFrame:
        """The series' attributes. A word that training never saw is missing, and a missing number is the mean."""
        codes, numbers, texts = [], [], []
        for feature in self.static:
            values = static[feature.name]
            if feature.stype == stype.categorical:
                codes.append(pd.Index(feature.vocabulary).get_indexer(values.astype(str).where(values.notna())))
            elif feature.embedder:
                texts.append(embed(values.fillna("").tolist(), feature.embedder).astype(np.float32))
            else:
                numbers.append(np.nan_to_num(feature.z_scores(values.to_numpy(np.float64))))
        columns = {stype.categorical: codes, stype.numerical: numbers + texts}
        tensors = {kind: torch.from_numpy(np.column_stack(found)) for kind, found in columns.items() if found}
        return TensorFrame(tensors, {kind: self.static_names[kind] for kind in tensors}, num_rows=len(static))

    def require(self, history: Panel) -> None:
        if history.step != self.step:
            raise GnbanError(f"The model forecasts by {self.step}, but this data is by {history.step}.")
        kinds = {column.name: column.kind for column in history.columns}
        absent = [feature.name for feature in self.static if feature.name not in history.static]
        absent += [f.name for f in (*self.numeric, *self.labelled) if kinds.get(f.name) != f.stype.value]
        if absent:
            raise GnbanError(
                f"The model was trained with {', '.join(absent)}, which this data lacks or has as another type."
            )


def _log1p(values: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(values, 0))


def _numerical(name: str, values: np.ndarray, log1p: bool = False) -> Feature:
    seen = (_log1p(values) if log1p else values)[np.isfinite(values)].astype(np.float64)
    if not len(seen):
        return Feature(name=name, stype=stype.numerical)
    std = seen.std() if seen.max() > seen.min() else 1
    return Feature(name=name, stype=stype.numerical, log1p=log1p, mean=seen.mean(), std=std)


def _static(history: Panel, order: np.ndarray) -> Iterator[Feature]:
    for name, values in history.static.iloc[order].items():
        if name in history.texts:
            model = history.texts[name]
            yield Feature(name=name, stype=stype.embedding, embedder=model, dimensions=embed([""], model).shape[1])
        elif pd.api.types.is_float_dtype(values):
            yield _numerical(str(name), values.to_numpy())
        else:
            yield Feature(name=name, stype=stype.categorical, vocabulary=list(values.dropna().astype(str).unique()))


def _timed(column: Column, observed: int, log1p: Sequence[str]) -> Iterator[Feature]:
    """The column's feature, unless it never changed: then nothing can be learned from it."""
    values = column.dense(slice(observed))
    seen = values[~np.isnan(values)]
    if column.kind == "numerical":
        if len(seen) and seen.min() < seen.max():
            yield _numerical(column.name, seen, column.name in log1p)
        return
    feature = Feature(name=column.name, stype=stype(column.kind))
    counts: Counter[str] = Counter()
    for code, count in pd.Series(seen).value_counts(sort=False).items():
        counts.update(dict.fromkeys(filter(None, feature.words(column.labels[int(code)])), count))
    if counts:
        feature.vocabulary = [label for label, _ in counts.most_common(MOST_LABELS)]
        yield feature
