"""From a task's Spark tables to a history for each part, by the code that reads them on one machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import RDD, Broadcast
from pyspark.sql import SparkSession

from gnban_rdl.api import inputs
from gnban_rdl.api.registry import Source
from gnban_rdl.api.spark.outline import Outline
from gnban_rdl.api.spark.settling import settled
from gnban_rdl.api.spark.shipping import unpacked
from gnban_rdl.api.spark.splitting import dealt, survey
from gnban_rdl.api.spark.tables import spark_table, spark_tables, spelling, whole, without_rows
from gnban_rdl.data.load import Draft, load_panel, read_draft, with_names_checked
from gnban_rdl.data.panel import History
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.pooling import pooled
from gnban_rdl.data.sources.database import connect
from gnban_rdl.data.spec import Table, TaskSpec

FUTURE = "future"  # the name under which `with_future` reads its table
PLAN = ""  # and the one under which it travels, which no table of a task has


@dataclass(frozen=True)
class Reader:
    """What an executor needs besides a part's own rows."""

    spec: TaskSpec
    shared: Broadcast  # by name, the tables that lack the split's ids, and the others without their rows
    split: frozenset[str]  # the others
    complete: bool  # missing future values are refused

    def draft(self, pieces: Mapping[str, list[bytes]]) -> tuple[Draft, pa.Table | None]:
        tables = self.shared.value | {name: unpacked(rows) for name, rows in pieces.items()}
        plan = tables.pop(PLAN, None)
        with connect(self.spec, {}, tables) as database:
            return read_draft(self.spec, database), plan

    def history(self, read: tuple[Draft, pa.Table | None]) -> History:
        draft, plan = read
        panel = draft.judged()
        if plan is not None and PLAN not in self.split:
            plan = _without_other_parts(plan, panel.static)
        history = inputs.latest(self.spec, panel, plan)
        if self.complete:
            inputs.refuse_missing(self.spec, history)
        _ = history.closed  # it is cached now, while the other parts can be asked
        return history


def read(spark: SparkSession, source: Source, future: Any = None, complete: bool = False) -> Outline:
    spec, frames = source.spec, spark_tables(spark, source)
    sales = frames[spec.sales]
    empty = {name: without_rows(frame) for name, frame in frames.items()}
    with connect(spec, {}, empty) as database:
        with_names_checked(spec, database)
    if not {name.casefold() for name in spec.id} <= spelling(sales).keys() or sales.isEmpty():
        load_panel(spec, frames=empty)  # which says what is wrong
    split = survey(spec, sales)
    if future is not None:
        frames[PLAN] = spark_table(spark, spec, FUTURE, future)
    names = {name: split.columns(spec.tables.get(name, Table()), frame) for name, frame in frames.items()}
    divided = {name: (frames[name], ids) for name, ids in names.items() if ids is not None}
    shared = {
        name: without_rows(frame) if name in divided else whole(name or FUTURE, frame) for name, frame in frames.items()
    }
    reader = Reader(spec, spark.sparkContext.broadcast(shared), frozenset(divided), complete)
    return Outline.of(histories(dealt(divided, split.parts), reader), split.series, split.ids)


def histories(parts: RDD, reader: Reader) -> RDD:
    """Reading is the slow stage, and usually settles in one round. So it is not repeated with the rounds of health."""
    undivided = [name or FUTURE for name in reader.shared.value if name not in reader.split]
    with_sales = parts.filter(partial(_holds, reader.spec.sales))
    drafts, kept = settled(with_sales, reader.draft, undivided)
    try:
        return settled(drafts, reader.history, undivided)[0]
    finally:
        kept.unpersist()


def _holds(table: str, part: tuple[int, Mapping[str, object]]) -> bool:
    return table in part[1]


def _without_other_parts(plan: pa.Table, static: pd.DataFrame) -> pa.Table:
    """A row that names the series of no part stays, to be refused."""
    own = {name.casefold(): name for name in static}
    keys = {name: own[name.strip().casefold()] for name in plan.column_names if name.strip().casefold() in own}
    if not keys:
        return plan
    theirs = pd.MultiIndex.from_arrays([as_text(plan[name].to_pandas()) for name in keys])
    here = theirs.isin(pd.MultiIndex.from_arrays([as_text(static[name]) for name in keys.values()]))
    return plan.filter(here | ~pooled("future rows that match", here, np.logical_or))
