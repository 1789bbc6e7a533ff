"""The panel that a verb works on, checked before any time is spent on training."""

import warnings
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack
from typing import TypeAlias

import numpy as np
import pandas as pd

from gnban_rdl.api.opening import Table
from gnban_rdl.api.registry import Source
from gnban_rdl.data.findings import MAX_EXAMPLES, Finding
from gnban_rdl.data.future import missing_rows, with_future
from gnban_rdl.data.panel import History, Panel
from gnban_rdl.data.pooling import earliest, everywhere, pooled
from gnban_rdl.data.sources.relbench_folder import folder_origin
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError, GnbanWarning
from gnban_rdl.scoring.selection import origins

Names: TypeAlias = str | Sequence[str]


def held_out(source: Source, count: int = 1, last: str | date | None = None) -> tuple[Panel, list[pd.Timestamp]]:
    """The panel and `count` origins to score, with the columns' roles inferred from the data up to the first."""
    given = timestamp(last or source.spec.origin)
    panel = source.panel(given)
    end = given or folder_origin(source.spec, source.data or source.spec.folder or Path(), panel)
    days = origins(source.spec, panel, count, end)
    if days[-1] == panel.origin:
        final = panel.step.written(panel.origin)
        raise GnbanError(f"The data ends on {final}, so the origin must be earlier to score anything.")
    return panel if days[0] == given else source.panel(days[0]), days


def timestamp(origin: str | date | None) -> pd.Timestamp | None:
    try:
        moment = datetime.fromisoformat(origin) if isinstance(origin, str) else origin
        return None if moment is None else pd.Timestamp(moment).tz_localize(None)
    except ValueError:
        raise GnbanError(f"The origin {origin!r} is not a date such as 2016-04-24 or 2016-04-24T18:00.") from None


def latest(spec: TaskSpec, panel: Panel, future: Table | None = None) -> History:
    """All the history there is, with the known columns filled in from `future`."""
    history = panel.history(panel.origin, spec.horizon)
    return history if future is None else with_future(spec, history, future)


def warn(findings: Iterable[Finding | str]) -> None:
    """Each warning points at the caller's line, outside this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    depth = next((n for n, module in enumerate(modules, 1) if not module.startswith("gnban_rdl.")), 1)
    for finding in findings:
        warnings.warn(str(finding), GnbanWarning, stacklevel=depth)


def refuse_missing(spec: TaskSpec, history: History) -> None:
    """A forecast that silently lacks its prices or opening days would be wrong."""
    missing = missing_rows(spec, history)
    if not (count := pooled("missing rows", len(missing))):
        return
    remedy = (
        "to the data or to a --future table (`gnban future` writes it). "
        "Or mark what will not sell with `ends` or `open`, or pass --allow-missing."
    )
    horizon = slice(history.observed, None)
    known = [column for column in history.columns if column.known]
    if ended := [c.name for c in known if everywhere((c.name, "ended"), np.isnan(c.dense(horizon)).all())]:
        raise GnbanError(
            f"The values of {', '.join(ended)} end with the sales, on {history.step.written(history.origin)}. "
            f"Add those of the next {history.step.span(history.horizon)} {remedy}"
        )
    first = missing.head(MAX_EXAMPLES)
    named = first.iloc[:, : len(spec.id)].assign(**{spec.time: first[spec.time].map(history.step.written)})
    rows = pooled("first missing", tuple(" ".join(map(str, row)) for row in named.itertuples(index=False)), earliest)
    more = "; ..." if count > MAX_EXAMPLES else "."
    raise GnbanError(f"{count:,} future rows lack a known value: {'; '.join(rows)}{more} Add them {remedy}")
