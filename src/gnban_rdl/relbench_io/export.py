"""A task as the folder that `relbench.load_dataset` opens, with no need for this package."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from relbench.manifest import KIND_EXTERNAL, DatasetManifest, TableSpec, TaskManifest

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.dataset import ForecastDataset
from gnban_rdl.relbench_io.tables import Tables, cuts
from gnban_rdl.relbench_io.task import SPLITS, ForecastTask, MeanTask, TotalTask
from gnban_rdl.runtime.atomic import replacing

RECORD = ".gnban-export"  # lists the files of an export, which are all that the next one may replace


def export(spec: TaskSpec, panel: Panel, out: str | Path) -> Path:
    """Write the database with two tasks: `forecast` for each step of the horizon, and `total` for their sum."""
    out = Path(out).resolve()
    _refuse_others(out)
    dataset = ForecastDataset(spec, panel)
    with replacing(out) as draft:
        _write_task(MeanTask(dataset), draft / "tasks" / "forecast")
        _write_task(TotalTask(dataset), draft / "tasks" / "total")
        _write_dataset(dataset, draft)
        (draft / RECORD).write_text("\n".join([RECORD, *_files(draft)]), "utf-8")
    return out


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _refuse_others(out: Path) -> None:
    ours = (out / RECORD).read_text("utf-8").split("\n") if (out / RECORD).exists() else []
    others = (path for path in out.rglob("*") if not path.is_dir() and path.relative_to(out).as_posix() not in ours)
    if other := out if out.is_file() else next(others, None):
        raise GnbanError(f"{other} is not from an earlier export. Move it, or choose another --out.")


def _write_dataset(dataset: ForecastDataset, folder: Path) -> None:
    tables, step = Tables(dataset.spec, dataset.panel), dataset.panel.step
    DatasetManifest(
        name=dataset.spec.name,
        description=dataset.spec.description,
        val_timestamp=step.written(dataset.val_timestamp),
        test_timestamp=step.written(dataset.test_timestamp),
        tables={name: TableSpec(table.pkey, table.time, table.fkeys) for name, table in tables.items()},
    ).save(folder / "manifest.yaml")
    for name, table in tables.items():
        _write(table.pieces(), folder / "db" / f"{name}.parquet")


def _write_task(task: ForecastTask, folder: Path) -> None:
    TaskManifest(
        name=folder.name,
        kind=KIND_EXTERNAL,  # served as written: RelBench sorts inside the targets that it generates
        task_type=task.task_type.value,
        description=task.__doc__,
        entity_table=task.entity_table,
        entity_col=task.entity_col,
        target_col=task.target_col,
        time_col=task.time_col,
        timedelta=str(task.timedelta),
        num_eval_timestamps=task.num_eval_timestamps,
    ).save(folder / "manifest.yaml")
    for split in SPLITS:
        origins = task.timestamps(split)
        pieces = cuts(len(origins), len(task.dataset.panel) * task.horizon)
        _write((task.make_table(None, origins[piece]).df for piece in pieces), folder / f"{split}.parquet")


def _write(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    """The first piece with rows gives the types. Its lists of labels may all be empty, and so have none."""
    path.parent.mkdir(exist_ok=True)
    for first in pieces:
        if len(first):
            break
    found = pa.Schema.from_pandas(first, preserve_index=False)
    schema = pa.schema(f.with_type(pa.list_(pa.string())) if f.type == pa.list_(pa.null()) else f for f in found)
    with pq.ParquetWriter(path, schema) as writer:
        for piece in chain([first], pieces):
            writer.write_table(pa.Table.from_pandas(piece, schema, preserve_index=False))
