"""What a model was fitted on, in a few figures, and whether newer data still fits them."""

from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.panel import History
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.errors import GnbanError

SAMPLE = 200  # series
SAME_STEPS = 28  # the last of the fit, which newer data usually still holds
NEW_STEPS = 7
MIN_VALUES = 3
TAILS = (0.05, 0.95)
RESTATED = 1.8  # the factor by which the same dates may differ
# The factors by which new values may lie outside a series' range. Seasons move sales, and campaigns other columns.
BEYOND = {"price": 5, "target": 8, "other": 30}
OLD_YEARS = 1
TARGET = ""  # no column has this name


def profile(history: History) -> dict[str, Any]:
    """JSON for `check_profile`. It holds no id, only a hash of each sampled series' ids."""
    hashes = series_hashes(history)
    sample = history.select(rows := np.argsort(hashes)[:SAMPLE])
    figures = {}
    for name, values in _positive(sample).items():
        past = values.iloc[:, : sample.observed]
        ranges = past.T.quantile(list(TAILS)).T.set_axis(["low", "high"], axis=1)
        table = ranges.assign(same=past.iloc[:, -SAME_STEPS:].mean(axis=1)).astype(float)
        figures[name] = {part: [None if np.isnan(x) else float(f"{x:.4g}") for x in table[part]] for part in table}
    return {"origin": history.origin.isoformat(), "series": list(map(str, hashes[rows])), "figures": figures}


def check_profile(stored: dict[str, Any], history: History, allow: bool = False) -> tuple[Finding, ...]:
    """Stop on data that is older than the model or in other units; with `allow`, report that as findings instead."""
    origin, step = pd.Timestamp(stored["origin"]), history.step
    place = pd.Index(series_hashes(history).astype(str)).get_indexer(stored["series"])
    faults = [*_units(stored["figures"], place >= 0, history.select(place[place >= 0]), origin)]
    if history.origin < origin:
        ends = f"ends on {step.written(history.origin)}, but the model was fitted on data up to {step.written(origin)}"
        faults.insert(0, ("stale_data", f"The data {ends}"))
    if faults and not allow:
        raise GnbanError(f"{faults[0][1]}: correct the data, fit a new model, or pass --allow-changed.")
    findings = [Finding(kind, 1, problem, "the forecast was made all the same") for kind, problem in faults]
    if (age := int((history.dates[: history.observed] > origin).sum())) > OLD_YEARS * step.year:
        problem = f"The data runs {step.span(age)} past the model's fit"
        findings.append(Finding("old_model", age, problem, "the model was used, but a new fit would be better"))
    return tuple(findings)


def _units(figures: dict[str, Any], found: np.ndarray, sample: History, origin: pd.Timestamp) -> list[tuple[str, str]]:
    faults, fitted = [], int(sample.dates.searchsorted(origin, "right"))
    for name, values in _positive(sample).items():
        if name not in figures or not len(sample):
            continue
        then = pd.DataFrame(figures[name], dtype=float)[found].reset_index(drop=True)
        limit = BEYOND["target" if name == TARGET else "price" if name == sample.price else "other"]
        factors = []
        if SAME_STEPS <= fitted <= sample.observed:
            factors.append(
                ((values.iloc[:, fitted - SAME_STEPS : fitted].mean(axis=1) / then["same"]).median(), RESTATED)
            )
        newest = max(sample.observed - NEW_STEPS, fitted if fitted <= sample.observed else 0)
        for new in (values.iloc[:, newest : sample.observed], values.iloc[:, sample.observed :]):
            if new.count().sum() >= MIN_VALUES:
                usual = new.median(axis=1)
                outside = usual / usual.clip(then["low"], then["high"])
                factors.append((outside.where(then["low"].notna()).dropna().median(), limit))
        if wrong := [factor for factor, most in factors if factor > most or factor < 1 / most]:
            size = f"{wrong[0]:,.0f} times" if wrong[0] > 1 else f"1/{1 / wrong[0]:,.0f} of"
            what = f"The values of {name}" if name else "The sales"
            faults.append(("changed_units", f"{what} are about {size} those of the model's fit, as if in other units"))
    return faults


def _positive(history: History) -> dict[str, pd.DataFrame]:
    """The target and the known numbers, as [series, steps], with NaN for all that is not above zero."""
    known = {column.name: column.dense() for column in history.columns if column.known and column.kind == "numerical"}
    arrays = {TARGET: history.target} | known
    return {name: pd.DataFrame(np.where(values > 0, values, np.nan), dtype=float) for name, values in arrays.items()}


def series_hashes(history: History) -> np.ndarray:
    ids = pd.DataFrame({"": np.zeros(len(history), int)} | {name: as_text(history.keys[name]) for name in history.keys})
    return pd.util.hash_pandas_object(ids.astype(object).astype(str), index=False).to_numpy()
