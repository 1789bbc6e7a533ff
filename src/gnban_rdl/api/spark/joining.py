"""A few series from several parts as one history."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.panel import Column, History
from gnban_rdl.data.pooling import earliest, naturally

# Each part counts these for itself. It learns all other findings from the whole table.
COUNTED = ("ended", "sold_only", "stray_rows", "subtotals", "totals_row")
COUNTED_IF_SPLIT = ("error_cells", "respelt_ids")  # a table that every part has whole gives each the same finding


def joined(histories: Sequence[History]) -> History:
    """In the order of one machine, and without the values of any other series."""
    first = histories[0]

    def stacked(name: str) -> np.ndarray | None:
        return None if getattr(first, name) is None else np.concatenate([getattr(each, name) for each in histories])

    stores = [each.feeds.store for each in histories if each.feeds]
    together = replace(
        first,
        keys=pd.concat([each.keys for each in histories], ignore_index=True),
        static=pd.concat([each.static for each in histories], ignore_index=True),
        target=np.concatenate([each.target for each in histories]),
        columns=tuple(map(_column, zip(*(each.columns for each in histories), strict=True))),
        countries=stacked("countries"),
        ends=stacked("ends"),
        feeds=first.feeds and replace(first.feeds, store=np.concatenate(stores)),
    )
    return together.select(natural_order(together.static[list(first.keys)]))


def natural_order(ids: pd.DataFrame) -> np.ndarray:
    def ranks(names: pd.Series) -> np.ndarray:
        place, distinct = pd.factorize(names)
        return np.argsort(np.argsort(distinct.map(naturally), kind="stable"))[place]

    return np.lexsort([np.zeros(len(ids)), *(ranks(ids[name]) for name in ids.columns[::-1])])


def added_findings(parts: Iterable[Sequence[Finding]]) -> tuple[Finding, ...]:
    """Each part's findings as those of the whole table."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for findings in parts:
        for finding in findings:
            alike.setdefault((finding.kind, _worded(finding, "")), []).append(finding)
    return tuple(map(_added, alike.values()))


def _added(findings: list[Finding]) -> Finding:
    first = findings[0]
    if first.kind not in COUNTED and not (first.kind in COUNTED_IF_SPLIT and len(set(findings)) > 1):
        return first
    count = sum(finding.count for finding in findings)
    examples = earliest((example for finding in findings for example in finding.examples), ())
    return replace(first, count=count, problem=_worded(first, f"{count:,}"), examples=examples)


def _worded(finding: Finding, count: str) -> str:
    return re.sub(rf"(?<!\S){finding.count:,}(?!\S)", count, finding.problem, count=1)


def _column(columns: Sequence[Column]) -> Column:
    """Steps share a slot where they do in every part."""
    slots = np.stack([column.slot for column in columns])
    slot, _ = pd.factorize(np.unique(slots, axis=1, return_inverse=True)[1].ravel())
    step_of_slot = np.unique(slot, return_index=True)[1]
    labels = tuple(sorted({label for column in columns for label in column.labels}))
    values, marks, rows, count = [], [], [], 0
    for column in columns:
        used, row = np.unique(column.row, return_inverse=True)
        rows.append(count + row)
        count += len(used)
        own = replace(column, row=used, slot=column.slot[step_of_slot])
        cells = own.dense()
        if labels:
            places = np.append(pd.Index(labels).get_indexer(column.labels), np.nan).astype(np.float32)
            cells = places[np.nan_to_num(cells, nan=-1).astype(int)]
        values.append(cells)
        marks.append(np.zeros(cells.shape, bool))
        if column.with_sale is not None:
            recorded = (own.slot >= 0) & (own.slot < column.with_sale.shape[1])
            marks[-1][:, recorded] = column.with_sale[np.ix_(used, own.slot[recorded])]
    return replace(
        columns[0],
        values=np.concatenate(values),
        row=np.concatenate(rows),
        slot=np.where((slots < 0).all(0), -1, slot),
        labels=labels,
        with_sale=np.concatenate(marks) if any(column.with_sale is not None for column in columns) else None,
    )
