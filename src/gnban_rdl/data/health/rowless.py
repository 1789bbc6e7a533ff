"""What the known columns hold on steps without a row. Left empty, they would be missing just where nothing sold."""

from dataclasses import replace

import numpy as np

from gnban_rdl.data.health.planned import closing_flags
from gnban_rdl.data.health.sold_only import guard
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.pooling import anywhere
from gnban_rdl.data.spec import TaskSpec


def without_gaps(spec: TaskSpec, panel: Panel, filled: np.ndarray, own: set[str], seen: int) -> Panel:
    """`filled` marks the sales table's rows, `own` names its columns, and the first `seen` steps precede the origin."""
    rowless = ~filled
    incomplete = anywhere("steps without a row", rowless.any())
    gapped = tuple(column for column in panel.columns if column.known and column.name in own and incomplete)
    closing = closing_flags(gapped, panel.target[:, :seen], None, panel.step) | ({spec.open: 0} if spec.open else {})
    columns, findings = [], list(panel.findings)
    for column in panel.columns:
        has_gaps = any(column is other for other in gapped)
        if column.name in closing and "closures" not in spec.as_is:
            if has_gaps:  # carried forward from a closed Sunday, the flag would hide a feed that is late
                column.values[:, : panel.observed][rowless] = 1 - closing[column.name]
        elif (
            column.known
            and column.name not in closing
            and "sold_only" not in spec.as_is
            and (guarded := guard(panel, column, seen))
        ):
            column, finding = guarded
            findings += [finding] if finding else []
        elif has_gaps:
            _carry_forward(column.values, rowless)
        columns.append(column)
    return replace(panel, columns=tuple(columns), findings=tuple(findings))


def _carry_forward(values: np.ndarray, rowless: np.ndarray) -> None:
    """Give each cell that has no row the value before it."""
    for step in range(1, rowless.shape[1]):
        values[rowless[:, step], step] = values[rowless[:, step], step - 1]
