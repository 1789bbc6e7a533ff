"""The commands that use a fitted model or its forecast."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import gnban_rdl as gnban
from gnban_rdl.cli import options as o
from gnban_rdl.cli.printing import done
from gnban_rdl.cli.task_keys import drivers, reading


@o.taking(o.tables)
def predict(
    model: o.ModelFolder,
    out: o.Out,
    data: o.Data = None,
    future: o.Future = None,
    what_if: Annotated[Path | None, Option(help="A table of changed prices, promotions and the like.")] = None,
    allow_missing: o.AllowMissing = False,
    allow_changed: o.AllowChanged = False,
    device: o.Device = None,
    **options: Any,
) -> None:
    """Forecast from the newest data with a saved model."""
    options |= {"allow_missing": allow_missing, "allow_changed": allow_changed}
    gnban.predict(model, data, out=out, future=future, what_if=what_if, device=device, **options)
    done(out)


@o.taking(reading, drivers)
def future(
    task: Annotated[str, Argument(help="A model folder, a task's name, a task file, or one table of sales.")],
    out: Annotated[Path, Option(help="The .csv or .parquet file to write.")],
    data: o.Data = None,
    missing: Annotated[bool, Option("--missing", help="Only the rows that lack a value.")] = False,
    **keys: Any,
) -> None:
    """Write the future rows whose known columns a forecast needs."""
    rows = gnban.future(task, data, missing=missing, out=out, **keys)
    print(f"Wrote {len(rows):,} rows to {out}, of which {rows.isna().any(axis=1).sum():,} lack a value.")


def explain(
    folder: Annotated[Path, Argument(help="An output folder.")],
    series: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE,...", help="Which series. By default the largest.")
    ] = None,
    out: Annotated[Path | None, Option(help="The file to write. [FOLDER/explain.html]")] = None,
) -> None:
    """Show why one series has its forecast."""
    from gnban_rdl.storage.folder import EXPLANATION

    out = out or folder / EXPLANATION
    explanation = gnban.explain(folder, _ids(series, folder) if series else None, out)
    print(f"{explanation.name}: {explanation.sentence}\nWrote {out}")


def _ids(texts: list[str], folder: Path) -> dict[str, str]:
    """A comma separates only before the name of a column that is still to be given, so an id may hold anything."""
    from gnban_rdl.report.store import read_view

    unnamed = set(read_view(folder, None).labels) - {text.partition("=")[0] for text in texts}
    items: list[str] = []
    for text in texts:
        first, *rest = text.split(",")
        items.append(first)
        for piece in rest:
            name, equals, _ = piece.partition("=")
            if equals and name in unnamed:
                unnamed.remove(name)
                items.append(piece)
            else:
                items[-1] += f",{piece}"
    return o.pairs(items, "--series")


COMMANDS = (future, predict, explain)
