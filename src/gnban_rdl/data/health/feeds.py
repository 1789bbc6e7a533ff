"""What each store sent, step by step. A feed is one store's rows, or the whole table's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from gnban_rdl.data.pooling import each_plus, naturally, pooled
from gnban_rdl.data.spec import TaskSpec

TABLE = -1  # the feed of the whole table comes last
BLOCK_CELLS = 1 << 19
MOST_STORES = 100_000
STORE = (
    r"(?<![a-z])(?:store|shop|branch|outlet|site|location|loc|warehouse|depot|restaurant|filiale|laden|magasin|tienda"
    r"|sucursal|loja|negozio|winkel|butik|sklep)(?:[ _.-]?(?:id|no|nr|nbr|num|number|code|key|name))?$"
)
PRODUCT = r"item|sku|product|article|artikel|upc|ean|gtin|plu|brand|categ|dep(?:t|art)|family|size|colou?r"


@dataclass(frozen=True)
class Feeds:
    store: np.ndarray  # [series] each one's feed
    names: tuple[str, ...]  # [feeds]
    countries: tuple[str, ...]  # [feeds] "" where its series have none, or several
    rows: np.ndarray  # [feeds, observed] the series that have a row
    selling: np.ndarray  # [feeds, observed] the series that sold
    units: np.ndarray  # [feeds, observed] NaN before its first row, and where its rows have no target
    absent_is_zero: bool
    as_is: tuple[str, ...]  # the checks that are turned off
    # The verdict, which is passed anew at each origin.
    unknown: np.ndarray  # [feeds, observed] bool
    closed: np.ndarray  # [feeds, steps] bool: the closures that recur
    flags_decide: bool = False  # a known flag has announced those closures so far, so it may also call one off

    def within(self, steps: slice) -> Self:
        parts = ("rows", "selling", "units", "unknown", "closed")
        return replace(self, **{part: getattr(self, part)[:, steps] for part in parts})  # type: ignore[arg-type]


def store_column(spec: TaskSpec, static: pd.DataFrame) -> str | None:
    """The task's `store`, or a column named like one, or of several ids the coarsest that names no product."""
    if spec.store:
        return spec.store
    ordered = [*spec.id, *(name for name in static if name not in spec.id)]
    words = {name: re.sub("(?<=[a-z])(?=[A-Z])", "_", name).casefold() for name in ordered}
    if named := [name for name in ordered if re.search(STORE, words[name])]:
        return named[0]
    others = [name for name in spec.id if not re.search(PRODUCT, words[name])] if len(spec.id) > 1 else []
    return min(others, key=lambda name: len(pooled((name, "ids"), set(static[name]), _some_of_both)), default=None)


def _some_of_both(some: set, others: set) -> set:
    return set(sorted(some | others)[:MOST_STORES])


def read_feeds(
    spec: TaskSpec, stores: pd.Series | None, countries: np.ndarray | None, target: np.ndarray, filled: np.ndarray
) -> Feeds:
    """`stores` names each series' store, and `filled` says which cells of `target` had a row."""
    own = {"store": "" if stores is None else stores.to_numpy(), "country": "" if countries is None else countries}
    places = pd.DataFrame(own, range(len(target)))
    codes = pooled("stores", places.drop_duplicates(ignore_index=True), _all_places)
    feed, labels = pd.factorize(codes["store"], use_na_sentinel=False)
    store = labels.get_indexer(pd.Index(places["store"]))
    own_names = [] if stores is None or len(labels) == 1 else [f"{stores.name} {label}" for label in labels]
    names = (*own_names, "the whole table")
    rows = by_store(store, len(names), filled, lambda block: block.sum(0, np.int32))
    selling = by_store(store, len(names), target, lambda block: (block > 0).sum(0, np.int32))
    units = by_store(store, len(names), target, lambda block: np.fmax(block, 0).sum(0))
    known = by_store(store, len(names), target, lambda block: ~np.isnan(block).all(0))
    rows, selling, units, known = pooled(("feeds", names), (rows, selling, units, known), each_plus, guess=False)
    units = np.where(from_first(known) & (known | (rows == 0)), units, np.float32("nan"))

    by_feed = codes["country"].groupby(feed)
    each = by_feed.first().where(by_feed.size() == 1, "").tolist()
    common = (*each[: len(own_names)], each[0] if codes["country"].nunique() == 1 else "")
    nowhere, absent_is_zero = np.zeros(units.shape, bool), spec.missing == "zero"
    return Feeds(store, names, common, rows, selling, units, absent_is_zero, tuple(spec.as_is), nowhere, nowhere)


def _all_places(some: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    places = pd.concat([some, others]).drop_duplicates()
    return places.sort_values(["store", "country"], key=lambda names: names.map(naturally), ignore_index=True)


def by_store(store: np.ndarray, feeds: int, cells: np.ndarray, total: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """[feeds, steps]: `total` over each store's rows of `cells`, and last over all of them."""
    sums = np.zeros((feeds, cells.shape[1]), total(cells[:1]).dtype)
    members = np.split(np.argsort(store, kind="stable"), np.cumsum(np.bincount(store))[:-1])
    for feed, series in enumerate(members):
        for block in blocks(series, cells.shape[1]):
            sums[feed] += total(cells[block])
    sums[TABLE] += sums[:TABLE].sum(0, sums.dtype)
    return sums


def blocks(rows: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    """The rows, as many at a time as keep the work on them in the processor's cache."""
    size = max(1, BLOCK_CELLS // max(1, steps))
    return (rows[first : first + size] for first in range(0, len(rows), size))


def from_first(marked: np.ndarray) -> np.ndarray:
    """In each row, the steps from its first mark on."""
    steps = marked.shape[1]
    return (
        np.arange(steps, dtype=np.int32) >= np.where(marked.any(1), marked.argmax(1), steps).astype(np.int32)[:, None]
    )


def runs(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, first step and end of each unbroken run of marked steps."""
    edges = np.diff(marked, axis=1, prepend=False, append=False)
    row, step = np.nonzero(edges)
    return row[::2], step[::2], step[1::2]


def covered(shape: tuple[int, ...], row: np.ndarray, first: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The steps of such runs."""
    edges = np.zeros((shape[0], shape[1] + 1), bool)
    edges[row, first] = edges[row, end] = True
    return np.logical_xor.accumulate(edges, axis=1)[:, :-1]
