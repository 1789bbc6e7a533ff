"""The role and kind of each column besides the ids, the time and the target.

All that is inferred here looks only at the rows up to the origin, which are called `seen`.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.grid import Grid, joined
from gnban_rdl.data.panel import Column, Kind
from gnban_rdl.data.parsing.rows import Rows, lookup, recoded
from gnban_rdl.data.parsing.values import as_numbers, as_text, is_blank, require_numbers
from gnban_rdl.data.pooling import anywhere, everywhere, pooled
from gnban_rdl.data.spec import TaskSpec

NO_LABEL = "none"
MAX_INFERRED_LABELS = 1_000
SPREADSHEET_ERROR = r"#(?:DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|SPILL!|CALC!|WERT!|BEZUG!|NV|VALEUR!|##+)"
ROW_NUMBERS = r"__index_level_\d+__|Unnamed: \d+"  # what pandas calls an index that it saved
MOSTLY_NUMBERS = 0.75


@dataclass(frozen=True)
class Placement:
    """Where a table's rows lie, and where the panel's series and steps find them."""

    grid: Grid
    seen: np.ndarray  # [table rows] bool
    row: np.ndarray  # [series]
    slot: np.ndarray  # [steps]
    sparse: bool = False


@dataclass
class Columns:
    """Collects the columns of one table after another."""

    spec: TaskSpec
    static: pd.DataFrame
    notes: list[str]
    timed: dict[str, Column] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def title(self, table: str, name: str) -> str:
        """The first column of a name keeps it, and later ones are called table.name."""
        taken = {title.casefold() for title in (*self.static, *self.timed, self.spec.time, self.spec.target)}
        return f"{table}.{name}" if name.casefold() in taken else name

    def typed(self, rows: Rows, name: str, title: str, seen: np.ndarray) -> pd.Categorical:
        """Take a column out of `rows`, with floats or text for its values."""
        spec, column = self.spec, self._without_errors(rows.pop(name), title)
        values, where = column.categories, rows.where(name)
        grouping = title not in spec.numerical and any(title in level for level in spec.levels)
        naming = title in (spec.ends, spec.store) or title.casefold() == (spec.country or "").casefold()
        if title not in (*spec.categorical, *spec.multicategorical, *spec.text) and not (grouping or naming):
            numbers = as_numbers(values, spec, where, rows.may_group)
            evidence = used(column, seen) & ~is_blank(values)
            evidence = evidence if evidence.any() else ~is_blank(values)
            spelt, is_number = as_text(values[evidence]), np.isfinite(numbers[evidence])
            several = anywhere((title, "several values"), len(spelt) > 1)
            # 0123 is a code, and so is N unless there is a Y beside it.
            are_codes = spelt.str.fullmatch(r"0\d+" if several else r"0\d+|[A-Za-z]").any()
            inferred = is_number.all() and not are_codes
            if title in spec.known and not is_number.all():
                # Prices with a typing error or a unit among them must not turn into labels unnoticed.
                inferred = (is_number | spelt.str.fullmatch(r"\D{0,4}\d+[.,]\d+\D{0,5}")).mean() >= MOSTLY_NUMBERS
            if everywhere((title, "numbers"), inferred) or title in (
                *spec.numerical,
                *spec.combine,
                *spec.signs,
                spec.price,
                spec.out_of_stock,
                spec.open,
            ):
                advice = ": correct it, or list the column under `categorical`"
                return recoded(column, pd.Series(require_numbers(values, numbers, where, advice)))
        text = as_text(values).astype(object)
        text = text.map(joined) if title in spec.multicategorical else text
        return recoded(column, text.where(text != "").astype(object))

    def may_be_static(self, title: str) -> bool:
        return title not in (*self.spec.known, *self.spec.past, self.spec.price, self.spec.out_of_stock)

    def add_static(self, title: str, column: pd.Categorical, at: Placement) -> None:
        latest = at.grid.latest(column, at.seen)[at.row]
        if is_numerical(column):
            self.static[title] = lookup(latest, latest.categories, np.nan)
        else:
            self.static[title] = lookup(latest, latest.categories.to_numpy(object), NO_LABEL)

    def add_timed(self, title: str, column: pd.Categorical, at: Placement) -> Column | None:
        spec, known = self.spec, title in self.spec.known
        labels: tuple[str, ...] = ()
        kind: Kind = "numerical"
        if is_numerical(column):
            values = at.grid.numbers(column, spec.combine.get(title, "max" if title == spec.out_of_stock else "mean"))
        elif title not in spec.columns() and (count := _labels(title, column, at)) > MAX_INFERRED_LABELS:
            self.notes.append(f"{title} has {count:,} labels and is left out; list it under `categorical` to keep it.")
            return None
        else:
            kind, labels, values = self._labelled(title, column, at)
        if at.sparse:
            values[~at.grid.filled] = labels.index(NO_LABEL) if labels else title == spec.open
        self.timed[title] = Column(title, kind, known, values, at.row, at.slot, labels)
        return self.timed[title]

    def is_empty(self, title: str, column: pd.Categorical, at: Placement) -> bool:
        """Whether there is nothing to learn from the column, and nothing in the task that counts on it."""
        spec = self.spec
        if re.fullmatch(ROW_NUMBERS, title) and title not in spec.columns():
            return True
        needed = (*spec.known, *spec.static, *spec.numerical, *spec.categorical, *spec.multicategorical, *spec.text)
        empty = title not in (*needed, spec.price, spec.out_of_stock) and not _has_values(title, column, at)
        if empty and not title.startswith("(column "):
            self.notes.append(f"{title} is empty and is left out.")
        return empty

    def _without_errors(self, column: pd.Categorical, title: str) -> pd.Categorical:
        values = column.categories
        if not is_string_dtype(values) or not (errors := as_text(values).str.fullmatch(SPREADSHEET_ERROR)).any():
            return column
        count, examples = lookup(column, errors.to_numpy(bool), False).sum(), tuple(sorted(values[errors]))
        problem = f"{title} holds a spreadsheet's error in {count:,} of its rows"
        self.findings.append(Finding("error_cells", count, problem, "those cells count as empty", examples))
        return column.remove_categories(values[errors])

    def _labelled(self, title: str, column: pd.Categorical, at: Placement) -> tuple[Kind, tuple[str, ...], np.ndarray]:
        several = title in self.spec.multicategorical
        if at.grid.surplus:
            column, united = at.grid.united(column)
            several |= title not in self.spec.categorical and bool(at.seen[united].any())
        # Where a column has been empty before, as one of events is on most days, empty is a label and not a gap.
        if at.sparse or anywhere((title, "gaps"), (column.codes[at.seen] < 0).any()):
            column = column.add_categories({NO_LABEL} - set(column.categories)).fillna(NO_LABEL)
        names = column.categories.tolist()
        early, ever = used(column, at.seen), used(column, slice(None))
        if at.sparse:
            early[names.index(NO_LABEL)] = ever[names.index(NO_LABEL)] = True
        # Labels that first appear after the origin come last, so that they move no other.
        order = sorted(np.flatnonzero(ever).tolist(), key=lambda code: (not early[code], names[code]))
        position = np.zeros(len(names), np.float32)
        position[order] = np.arange(len(order))
        values = at.grid.place(lookup(column, position, np.nan))
        several = anywhere((title, "several labels"), several)
        return "multicategorical" if several else "categorical", tuple(names[code] for code in order), values


def _has_values(title: str, column: pd.Categorical, at: Placement) -> bool:
    return anywhere((title, "has values"), used(column, at.seen).any())


def _labels(title: str, column: pd.Categorical, at: Placement) -> int:
    return pooled((title, "labels"), int(used(column, at.seen).sum()), max)


def is_numerical(column: pd.Categorical) -> bool:
    return column.categories.dtype == float


def used(column: pd.Categorical, rows: np.ndarray | slice) -> np.ndarray:
    """Which of the column's distinct values occur in `rows`."""
    occurs = np.zeros(len(column.categories) + 1, bool)
    occurs[column.codes[rows]] = True
    return occurs[:-1]
