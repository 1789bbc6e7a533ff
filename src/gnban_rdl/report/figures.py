"""Each row's totals over the forecast, rounded once, so that lists, tiles and sentences agree and add up."""

import numpy as np

from gnban_rdl.report.views import Views

DIGITS = 3  # the baseline keeps this many, and all of its whole part
MOST_DECIMALS = 6
LEVEL = "level"  # the cause that holds what no other does
SUMMED = ("forecast", "before", "actual", "compared")


def figures_of(views: Views) -> dict[str, np.ndarray]:
    """Each is [rows]; a difference is that of the rounded figures."""
    totals = {name: _total(array) for name, array in views.named(*SUMMED).items()}
    totals["baseline"] = views.facts["rate"] * views.context.ahead
    causes = {f"cause:{name}": _total(units) for name, units in views.of_kind("cause").items()}
    size = np.where(totals["baseline"] > 0, totals["baseline"], np.maximum(totals["forecast"], 1))
    decimals = (DIGITS - 1 - np.floor(np.log10(size))).clip(0, MOST_DECIMALS)

    def rounded(values: np.ndarray) -> np.ndarray:
        return np.round(values * 10**decimals) / 10**decimals + 0.0  # adding zero drops the sign of -0.0

    figures = {name: rounded(values) for name, values in (totals | causes).items()} | {"decimals": decimals}
    figures["change"] = rounded(figures["forecast"] - figures["baseline"])
    if causes:
        explained = np.nan_to_num(figures["baseline"]) + sum(figures[name] for name in causes)
        figures[f"cause:{LEVEL}"] = rounded(figures["forecast"] - explained)
    if "actual" in figures:
        figures["miss"] = rounded(figures["compared"] - figures["actual"])
    if "before" in figures:
        figures["effect"] = rounded(figures["forecast"] - figures["before"])
    return figures | {name: rounded(views.facts[name]) for name in ("low", "high") if name in views.facts}


def _total(array: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(array).all(axis=1), np.nan, np.nansum(array, axis=1, dtype=np.float64))
