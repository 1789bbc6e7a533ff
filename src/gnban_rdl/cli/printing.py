"""What the commands say when they are done."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gnban_rdl.runtime import ranks

if TYPE_CHECKING:
    import pandas as pd

    from gnban_rdl.api.results import Result

PIPE_WIDTH = 200


def done(out: Path, result: "Result | None" = None, *lines: str) -> None:
    """Sum up an output folder, with any scores and any `lines` of the command's own."""
    if ranks.rank() > 0:
        return
    from gnban_rdl.storage.folder import Folder

    metrics = json.loads((out / "metrics.json").read_text())
    last = metrics.get("runs", [metrics])[-1]
    print(*last["notes"], f"{last['series']:,} series, observed up to {last['origin']}.", sep="\n")
    for reason, count in last.get("left_out", {}).items():
        if count:
            print(f"{count:,} more were left out: {reason.replace('_', ' ')}.")
    if result:
        show(result.headline().reset_index())
        if undefined := result.scores["undefined"].max():
            print(f"{undefined:,} series have no scaled error: their history never changes, or no actual is known.")
    if own := metrics.get("relbench"):
        print("The plugin's own scores:", ", ".join(f"{name} {value:.4g}" for name, value in own.items()))
    if what_if := metrics.get("what_if"):
        print(*what_if["changes"], _moved(what_if, "What if: {} units in total", ""), sep="\n")
        if "revenue_change" in what_if:
            print(_moved(what_if, "Revenue: {}", "revenue_"))
    files = ", ".join(sorted({name.split("/")[0] for name in Folder(out).written()}))
    print(*lines, f"Wrote {out}: {files}", sep="\n")


def _moved(totals: dict[str, float], opening: str, prefix: str) -> str:
    change, before, after = (totals[prefix + name] for name in ("change", "before", "after"))
    return f"{opening.format(f'{change:+,.1f}')}, from {before:,.1f} to {after:,.1f}."


def show(table: "pd.DataFrame") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = [
        Column(str(name), justify="left" if kind.kind == "O" else "right", overflow="fold")
        for name, kind in table.dtypes.items()
    ]
    grid = Table(*columns, box=None, pad_edge=False)
    for row in table.astype(object).where(table.notna(), "").itertuples(index=False):
        grid.add_row(*map(str, row))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else PIPE_WIDTH).print(grid)
