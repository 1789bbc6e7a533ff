"""Forecasts as tables, and tables as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime.atomic import replacing
from gnban_rdl.scoring.hierarchy import group_numbers, summing_matrix
from gnban_rdl.scoring.outcome import Outcome

# What a spreadsheet would run. A plain signed number is only a number.
FORMULA = r"\s*[=+\-@]|[\t\r]"
NUMBER = r"[+-]?\d+(?:\.\d+)?"


def forecast_table(outcome: Outcome, labels: Mapping[str, object] | None = None) -> pd.DataFrame:
    """A row for each series and date. `labels` are the same on all rows."""
    prediction = outcome.prediction
    values = {
        "forecast": prediction.mean,
        **_change(outcome),
        **{f"q{quantile}": prediction.quantiles[quantile] for quantile in sorted(prediction.quantiles)},
        **prediction.parts,
        **{f"effect_{name}": effect for name, effect in prediction.effects.items()},
        **({} if outcome.actual is None else {"actual": outcome.actual}),
    }
    return _long(outcome.history.keys, outcome.dates, values, **(labels or {}))


def totals_table(outcome: Outcome, by: Sequence[str]) -> pd.DataFrame:
    """A row for each group and date. Only means add up, and a group's actual is known if all its members' are."""
    actual = {} if outcome.actual is None else {"actual": outcome.actual}
    keys, sums = summed(outcome.history, by, {"forecast": outcome.prediction.mean, **_change(outcome), **actual})
    return _long(keys, outcome.dates, sums)


def summed(
    panel: Panel, by: Sequence[str], values: Mapping[str, np.ndarray]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The groups of the static columns `by`, and each array summed over their series."""
    groups = group_numbers(panel.static, by)
    _, first = np.unique(groups, return_index=True)
    keys = panel.static.assign(**{name: panel.keys[name] for name in panel.keys})[list(by)].iloc[first]
    matrix = summing_matrix(groups)
    return keys, {name: matrix @ array.astype(np.float64) for name, array in values.items()}


def beside(keys: pd.DataFrame, values: Mapping[str, object]) -> pd.DataFrame:
    """The keys, then the values. A key with the name of a value gets the suffix `_id`."""
    taken, names = {*values, *keys}, {}
    for key in (key for key in keys if key in values):
        name = key
        while name in taken:
            name += "_id"
        names[key] = name
        taken.add(name)
    keys = keys.rename(columns=names).reset_index(drop=True)
    return pd.concat([keys, pd.DataFrame(values, index=keys.index, copy=False)], axis=1)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the suffix."""
    if path.suffix not in (".parquet", ".csv"):
        raise GnbanError(f"Cannot write {path}: its name must end in .csv or .parquet.")
    with replacing(path) as draft:
        if path.suffix == ".parquet":
            # Dictionaries only pay for the repeated columns, and trying them on floats triples the time.
            repeated = [name for name, kind in table.dtypes.items() if kind.kind != "f"]
            table.to_parquet(draft, index=False, use_dictionary=repeated)
        else:
            safe = table.apply(_defused) if len(table) else table
            # With these line ends a bare carriage return in a cell is quoted too, so it cannot start a new cell.
            safe.to_csv(draft, index=False, header=list(_defused(table.columns.to_series())), lineterminator="\r\n")


def _change(outcome: Outcome) -> dict[str, np.ndarray]:
    return {"change": outcome.prediction.mean - outcome.scenario.before} if outcome.scenario else {}


def _defused(column: pd.Series) -> pd.Series:
    """Text that a spreadsheet would run gets an apostrophe in front."""
    if column.dtype.kind != "O":
        return column
    text = column.astype("string")
    risky = text.str.match(f"(?:{FORMULA})", na=False) & ~text.str.fullmatch(NUMBER, na=False)
    return text.mask(risky, "'" + text)


def _long(
    keys: pd.DataFrame, dates: pd.DatetimeIndex, values: Mapping[str, np.ndarray], **labels: object
) -> pd.DataFrame:
    rows = keys.iloc[np.repeat(np.arange(len(keys)), len(dates))]
    return beside(
        rows, {**labels, "date": np.tile(dates, len(keys)), **{name: v.ravel() for name, v in values.items()}}
    )
