"""Series or groups as the page holds them: a table of all rows, and blocks of rows with their charts."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gnban_rdl.report.figures import figures_of
from gnban_rdl.report.layers import cause_layers, drawn_arrays, sales_layers
from gnban_rdl.report.packing import fit_rows, pack_array, pack_json, pack_labels, rounded, size
from gnban_rdl.report.record import STATES
from gnban_rdl.report.views import Views
from gnban_rdl.report.words import narrate

BLOCK = 32  # rows that the page unpacks together, when it first shows one of them
BATCH = 32 * BLOCK  # rows that are put into words together
TABLE_SHARE = 0.4  # of a sheet's bytes, at most
BITS = {"quantile": 15, "cause": 13}  # sales and forecasts are exact; these keep the digits that the page shows
FLOAT32_CENTS = 1e5  # above this, float32 loses the second decimal
UNLISTED = ("rate", "state", "first_sale", "last_sale", "run_first", "run_last", "was:")
INTERESTING = ("forecast", "change", "miss", "effect", "lost", "orders:order")


def by_interest(views: Views, first: np.ndarray) -> np.ndarray:
    """All rows: `first`, then in turn the top of each of the page's lists."""
    numbers, place = views.facts | figures_of(views), np.full(len(views), len(views))
    for sizes in (np.abs(numbers[name]) for name in INTERESTING if name in numbers):
        ranked = np.argsort(-sizes, kind="stable")[: (sizes > 0).sum()]
        place[ranked] = np.minimum(place[ranked], np.arange(len(ranked)))
    place[first] = -1
    return np.argsort(place, kind="stable")


def pack_sheet(views: Views, order: np.ndarray, budget: int, whole: bool = False) -> dict[str, Any]:
    """The rows in `order`, as far as `budget` bytes allow. A `whole` sheet's table holds all of them."""
    numbers = {name: values for name, values in views.facts.items() if not name.startswith(UNLISTED)}
    numbers |= figures_of(views)

    def table(count: int) -> dict[str, Any]:
        return _table(views, numbers, order[:count])

    sheet = table(len(order)) if whole else fit_rows(table, len(order), int(TABLE_SHARE * budget))
    return sheet | {
        "block": BLOCK,
        "blocks": _blocks(views, order[: sheet["count"]], budget - size(sheet)),
        "layout": [[name, array.shape[1]] for name, array in drawn_arrays(views.take(slice(1))).items()],
        "sales": [asdict(layer) for layer in sales_layers(views)],
        "causes": [asdict(layer) for layer in cause_layers(views)],
    }


def _table(views: Views, numbers: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Any]:
    texts = {}
    if "state" in views.facts:
        starts, start = np.unique(views.facts["run_first"][rows], return_inverse=True)
        dates = np.array(["" if np.isnan(at) else views.context.full_date(at) for at in starts], object)
        texts = {"state": np.array(STATES, object)[views.facts["state"][rows].astype(int)], "since": dates[start]}
    return {
        "count": len(rows),
        "columns": list(views.labels),
        "labels": [pack_labels(labels.iloc[rows]) for _, labels in views.labels.items()],
        "texts": {name: pack_labels(values) for name, values in texts.items()},
        "numbers": {name: pack_array(values[rows], precise=True) for name, values in numbers.items()},
    }


def _blocks(views: Views, order: np.ndarray, budget: int) -> list[dict[str, Any]]:
    """At least one."""
    blocks: list[dict[str, Any]] = []
    for first in range(0, len(order), BATCH):
        batch = views.take(order[first : first + BATCH])
        words, values = narrate(batch), _side_by_side(drawn_arrays(batch))
        for row in range(0, len(batch), BLOCK):
            rows = slice(row, row + BLOCK)
            precise = bool((values[rows] > FLOAT32_CENTS).any())
            block = {"words": pack_json(words[rows]), "values": pack_array(values[rows], precise)}
            budget -= size(block)
            if budget < 0 and blocks:
                return blocks
            blocks.append(block)
    return blocks


def _side_by_side(arrays: dict[str, np.ndarray]) -> np.ndarray:
    def shortened(name: str, array: np.ndarray) -> np.ndarray:
        bits = BITS.get(name.partition(":")[0])
        return np.where(np.abs(array) < FLOAT32_CENTS / 100, rounded(array, bits), array) if bits else array

    return np.hstack([shortened(name, array) for name, array in arrays.items()])
