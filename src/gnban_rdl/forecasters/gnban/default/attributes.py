"""Attributes and past-only columns as words, whose embeddings start at zero and are learnt in fine-tuning."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel
from torch import Tensor

from gnban_rdl.data.panel import Column, History
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm

BANDS = (0.2, 0.4, 0.6, 0.8)  # the quantiles that part a number into words
DIRECTIONS = 4  # of a text's embedding, each of which counts as a number
FEWEST = 6  # series that share a word. One of their own would only learn their latest level by heart
MOST_LABELS = 32  # of a past-only column


class Words(NamedTuple):
    """Rows of the table of embeddings; -1 where there is none."""

    static: Tensor  # [series, attributes]
    timed: Tensor  # [series, past-only columns, observed]

    @classmethod
    def none(cls, series: int, observed: int) -> "Words":
        return cls(torch.zeros(series, 0).long(), torch.zeros(series, 0, observed).long())

    def at(self, series: Tensor, seed: Tensor) -> Tensor:
        """[B, words] the series' attributes, and the state of each past-only column just before the seed."""
        return torch.cat([self.static[series], self.timed[series, :, seed - 1].long()], 1)


class Attribute(BaseModel):
    name: str
    timed: bool = False
    embedder: str | None = None  # of a text
    direction: list[float] = []  # in its embedding
    edges: list[float] | None = None  # of a number's bands
    rows: dict[str, int] = {}  # each word's

    def values(self, history: History) -> np.ndarray:
        """[series] or [series, observed]: numbers, or labels."""
        if self.timed:
            column = next(column for column in history.columns if column.name == self.name)
            return (
                _latest_change(column, history) if column.kind == "numerical" else column.dense(slice(history.observed))
            )
        if self.embedder:
            return _embedded(history, self.name, self.embedder) @ np.array(self.direction)
        return history.static[self.name].to_numpy()

    def spelt(self, history: History) -> tuple[list[str], np.ndarray]:
        """The distinct words, and each value's place among them; -1 where it is missing."""
        values = self.values(history)
        if self.edges is not None:
            bands = np.where(np.isnan(values), -1, np.searchsorted(self.edges, values))
            return [str(band) for band in range(len(self.edges) + 1)], bands
        if self.timed:
            labels = next(column.labels for column in history.columns if column.name == self.name)
            return list(labels), np.nan_to_num(values, nan=-1).astype(int)
        places, words = pd.factorize(values)
        return list(map(str, words)), places

    def looked_up(self, history: History) -> Tensor:
        words, places = self.spelt(history)
        return torch.tensor([*(self.rows.get(word, -1) for word in words), -1], dtype=torch.int32)[places]


class Attributes(BaseModel):
    attributes: list[Attribute] = []

    def extended(self, history: History, room: int) -> Self:
        """With rows for this data's columns and words, as far as `room` goes. Those with few words come first."""
        extended = self.model_copy(deep=True)
        present = {*history.static, *(column.name for column in history.columns)}
        known = {attribute.name for attribute in self.attributes}
        taken = max((row + 1 for attribute in self.attributes for row in attribute.rows.values()), default=0)
        extended.attributes = [attribute for attribute in extended.attributes if attribute.name in present]
        extended.attributes += [attribute for attribute in _attributes(history) if attribute.name not in known]
        spelt = [(attribute, *attribute.spelt(history)) for attribute in extended.attributes]
        for attribute, words, places in sorted(spelt, key=lambda each: len(each[1])):
            counts = np.bincount(places[places >= 0], minlength=len(words))
            common = [words[place] for place in np.argsort(-counts, kind="stable") if counts[place] >= FEWEST]
            new = [word for word in common[: MOST_LABELS if attribute.timed else None] if word not in attribute.rows]
            attribute.rows |= dict(zip(new, range(taken, room), strict=False))
            taken = min(room, taken + len(new))
        return extended

    def words(self, history: History) -> Words:
        none = Words.none(len(history), history.observed)
        static, timed = (
            [attribute.looked_up(history)[:, None] for attribute in self.attributes if attribute.timed == timed]
            for timed in (False, True)
        )
        return Words(torch.cat([none.static, *static], 1), torch.cat([none.timed.int(), *timed], 1))


def _attributes(history: History) -> list[Attribute]:
    found = []
    for name, values in history.static.items():
        if embedder := history.texts.get(str(name)):
            vectors = _embedded(history, str(name), embedder)
            directions = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)[2][:DIRECTIONS]
            found += [Attribute(name=name, embedder=embedder, direction=each.tolist(), edges=[]) for each in directions]
        elif values.nunique() > 1:
            found.append(Attribute(name=name, edges=[] if pd.api.types.is_float_dtype(values) else None))
    for column in history.columns:
        if not column.known:
            found.append(Attribute(name=column.name, timed=True, edges=[] if column.kind == "numerical" else None))
    for attribute in found:
        if attribute.edges is not None and np.isfinite(numbers := attribute.values(history)).any():
            attribute.edges = np.unique(np.nanquantile(numbers, BANDS)).tolist()
    return found


def _embedded(history: History, name: str, embedder: str) -> np.ndarray:
    from gnban_rdl.forecasters.gnban.text import embed

    return embed(history.static[name].fillna("").tolist(), embedder)


def _latest_change(column: Column, history: History) -> np.ndarray:
    """[series, observed] the mean of the last few steps against that of the recent past, as a share of the two."""
    rows, row = np.unique(column.row, return_inverse=True)
    slot, span = column.slot[: history.observed], Rhythm.of(history.step).recent
    values = pd.DataFrame(np.where(slot >= 0, column.values[np.ix_(rows, slot)], np.nan).T)
    latest, usual = (
        values.rolling(steps, min_periods=1).mean().to_numpy().T for steps in (max(1, span // 4), 2 * span)
    )
    return ((latest - usual) / (abs(latest) + abs(usual) + 1e-9)).round(6)[row]
