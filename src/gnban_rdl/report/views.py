"""All that is needed to explain each series, cut loose from the source data."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import LABEL_SEPARATOR, Step
from gnban_rdl.scoring import errors
from gnban_rdl.scoring.outcome import Outcome

SHOWN = {"day": 84, "week": 104, "month": 48}  # steps of history that a view keeps
RECENT = {"day": 28, "week": 8, "month": 3}  # steps that count as recent


@dataclass(frozen=True)
class Context:
    """What all series share. It holds plain JSON values only."""

    task: str
    model: str
    target: str
    step: Step
    ids: list[str]
    past: list[str]  # ISO dates
    dates: list[str]
    intervals: list[list[float]]  # lower and upper quantile, the widest first
    node_lags: list[list[int]]
    categories: dict[str, list[str]]  # what the codes of a categorical known column stand for


@dataclass(frozen=True)
class Views:
    """`arrays` are float32 [series, ...], named `history`, `forecast`, `actual` or `kind:name`.

    The kinds are `quantile`, `part`, `effect`, `attention`, `known` (a known column over the forecast) and `before`
    (a numerical known column's recent mean). All but `history` and `forecast` may be absent.
    """

    context: Context
    labels: pd.DataFrame  # the ids and the other static columns that are not numbers, as text
    arrays: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.labels)

    def of_kind(self, kind: str) -> dict[str, np.ndarray]:
        prefix = f"{kind}:"
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def named(self, *names: str) -> dict[str, np.ndarray]:
        """Those of these arrays that are there."""
        return {name: self.arrays[name] for name in names if name in self.arrays}

    def take(self, rows: np.ndarray | slice) -> Self:
        arrays = {name: array[rows] for name, array in self.arrays.items()}
        return replace(self, labels=self.labels.iloc[rows].reset_index(drop=True), arrays=arrays)

    def names(self) -> list[str]:
        """A bare number says nothing, so it follows its column's name."""
        return [
            " · ".join(f"{column} {label}" if label.isdigit() else label for column, label in ids.items())
            for ids in self.labels[self.context.ids].to_dict("records")
        ]

    def recent(self) -> np.ndarray:
        """What each series would total over the forecast at its recent rate; NaN for one with no recent data."""
        return errors.mean(self.arrays["history"][:, -RECENT[self.context.step] :], 1) * len(self.context.dates)


def views_of(outcome: Outcome) -> Views:
    history, prediction = outcome.history, outcome.prediction
    shown = min(SHOWN[history.step], history.observed)
    intervals = _intervals(sorted(prediction.quantiles))
    arrays = {"history": history.target[:, -shown:], "forecast": prediction.mean}
    if outcome.actual is not None:
        arrays["actual"] = outcome.actual
    arrays |= {f"quantile:{level}": prediction.quantiles[level] for pair in intervals for level in pair}
    arrays |= {f"part:{name}": values for name, values in prediction.parts.items()}
    arrays |= {f"effect:{name}": values for name, values in prediction.effects.items()}
    arrays |= {f"attention:{name}": values for name, values in prediction.attention.items()}
    context = Context(
        task=outcome.task,
        model=outcome.model,
        target=outcome.target_name,
        step=history.step,
        ids=list(history.keys.columns),
        past=list(history.dates[history.observed - shown : history.observed].strftime("%Y-%m-%d")),
        dates=list(outcome.dates.strftime("%Y-%m-%d")),
        intervals=intervals,
        node_lags=[] if prediction.node_lags is None else prediction.node_lags.tolist(),
        categories={
            column.name: [label.replace(LABEL_SEPARATOR, ", ") for label in column.labels]
            for column in history.columns
            if column.name in prediction.effects and column.kind != "numerical"
        },
    )
    attributes = history.static.drop(columns=context.ids, errors="ignore").select_dtypes(exclude="floating")
    labels = pd.concat([history.keys, attributes], axis=1).astype("string").fillna("")
    arrays |= _known_values(outcome)
    return Views(context, labels, {name: array.astype(np.float32, copy=False) for name, array in arrays.items()})


def _intervals(levels: list[float]) -> list[list[float]]:
    """The widest interval up to 95% (a wider one flattens the chart), and the narrowest."""
    pairs = [[low, high] for low, high in zip(levels, reversed(levels), strict=True) if low < high]
    pairs = [pair for pair in pairs if round(pair[1] - pair[0], 6) <= 0.95] or pairs[-1:]
    return pairs[:1] + pairs[1:][-1:]


def _known_values(outcome: Outcome) -> dict[str, np.ndarray]:
    history, steps = outcome.history, len(outcome.dates)
    arrays = {}
    for column in history.columns:
        if column.name not in outcome.prediction.effects:
            continue
        # Where the origin rolls, the history holds the first horizon only.
        ahead = column.dense(slice(history.observed, history.observed + steps))
        arrays[f"known:{column.name}"] = np.pad(ahead, ((0, 0), (0, steps - ahead.shape[1])), constant_values=np.nan)
        if column.kind == "numerical":
            recent = slice(max(0, history.observed - RECENT[history.step]), history.observed)
            arrays[f"before:{column.name}"] = errors.mean(column.dense(recent), 1)[:, None]
    return arrays
