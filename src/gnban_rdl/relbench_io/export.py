"""A task as the folder that `relbench.load_dataset` opens, with no need for this package."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from relbench.manifest import KIND_EXTERNAL, DatasetManifest, TableSpec, TaskManifest

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.dataset import ForecastDataset
from gnban_rdl.relbench_io.task import SPLITS, ForecastTask, TotalTask
from gnban_rdl.runtime.atomic import flush

RECORD = ".gnban-export"  # lists the files of an export, which are all that the next one may replace


def export(spec: TaskSpec, panel: Panel, out: str | Path) -> Path:
    """Write the database with two tasks: `forecast` for each step of the horizon, and `total` for their sum."""
    out = Path(out).resolve()
    _refuse_others(out)
    dataset = ForecastDataset(spec, panel)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".writing-") as scratch:
        draft, earlier = Path(scratch, "new"), Path(scratch, "old")
        _write_dataset(dataset, draft)
        _write_task(ForecastTask(dataset), draft / "tasks" / "forecast")
        _write_task(TotalTask(dataset), draft / "tasks" / "total")
        (draft / RECORD).write_text("\n".join([RECORD, *_files(draft)]), "utf-8")
        for name in _files(draft):
            flush(draft / name)
        try:
            if out.exists():
                out.rename(earlier)
            draft.rename(out)
        finally:
            if earlier.exists() and not out.exists():
                earlier.rename(out)
    return out


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _refuse_others(out: Path) -> None:
    ours = (out / RECORD).read_text("utf-8").split("\n") if (out / RECORD).exists() else []
    others = (path for path in out.rglob("*") if not path.is_dir() and path.relative_to(out).as_posix() not in ours)
    if other := out if out.is_file() else next(others, None):
        raise GnbanError(f"{other} is not from an earlier export. Move it, or choose another --out.")


def _write_dataset(dataset: ForecastDataset, folder: Path) -> None:
    tables = dataset.make_db().table_dict
    DatasetManifest(
        name=dataset.spec.name,
        description=dataset.spec.description,
        val_timestamp=f"{dataset.val_timestamp:%Y-%m-%d}",
        test_timestamp=f"{dataset.test_timestamp:%Y-%m-%d}",
        tables={name: TableSpec(t.pkey_col, t.time_col, t.fkey_col_to_pkey_table) for name, t in tables.items()},
    ).save(folder / "manifest.yaml")
    for name, table in tables.items():
        _write(table.df, folder / "db" / f"{name}.parquet")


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
        timedelta=f"{task.timedelta.days} days",
        num_eval_timestamps=task.num_eval_timestamps,
    ).save(folder / "manifest.yaml")
    for split in SPLITS:
        _write(task.get_table(split, mask_input_cols=False).df, folder / f"{split}.parquet")


def _write(frame: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    frame.to_parquet(path, index=False)
