"""Prepared panels of large inputs, kept on disk and mapped into memory."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from platformdirs import user_cache_path

from gnban_rdl.data.panel import Column, Panel, calendar
from gnban_rdl.data.spec import TaskSpec

MIN_INPUT_BYTES = 64 << 20
MAX_ENTRIES = 6
MAX_BYTES = 20 << 30
ABANDONED_SECONDS = 3_600


def root() -> Path:
    return Path(os.environ.get("GNBAN_CACHE") or user_cache_path("gnban-rdl"))


def entry_for(spec: TaskSpec, paths: Mapping[str, Path], origin: pd.Timestamp | None) -> Path | None:
    """Where this input's panel is kept, or None if it is quick enough to read again."""
    stats = {str(path): path.stat() for path in paths.values()}
    if sum(stat.st_size for stat in stats.values()) < MIN_INPUT_BYTES:
        return None
    # The time of the last status change catches an edit that keeps a file's size and restores its date.
    files = {name: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for name, stat in stats.items()}
    code = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))]
    libraries = [version(name) for name in ("duckdb", "pandas")]
    key = json.dumps([files, spec.model_dump_json(), str(origin), code, libraries])
    return root() / "panels" / f"panel-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def turn(entry: Path) -> AbstractContextManager:
    """Runs that want the same entry take turns, so that one prepares it and the others only map it."""
    try:
        return FileLock(root() / "locks" / entry.name[-2:]).acquire()  # few names, so that they need no pruning
    except OSError:
        return nullcontext()


def read(entry: Path) -> Panel | None:
    """The entry's panel. A damaged entry is removed, and so is built again."""
    if not entry.exists():
        return None
    try:
        about = json.loads((entry / "panel.json").read_bytes())
        if about["files"] != _listing(entry):
            raise ValueError("a file changed after it was written")

        def array(name: str) -> np.ndarray:
            return np.asarray(np.load(entry / f"{name}.npy", mmap_mode="c"))

        columns = tuple(
            Column(name, kind, known, array(f"values{n}"), array(f"row{n}"), array(f"slot{n}"), tuple(labels))
            for n, (name, kind, known, labels) in enumerate(about["columns"])
        )
        keys, static = (pd.read_parquet(entry / f"{name}.parquet") for name in ("keys", "static"))
        dates = calendar(pd.Timestamp(about["first"]), about["steps"], about["step"])
        rest = about["texts"], tuple(about["notes"]), about["fingerprint"]
        panel = Panel(keys, static, about["step"], dates, array("target"), columns, *rest)
    except (OSError, ValueError, KeyError, TypeError, EOFError):
        shutil.rmtree(entry, ignore_errors=True)
        return None
    with suppress(OSError):
        entry.touch()  # the entries that were used last are kept longest
    return panel


def write(entry: Path, panel: Panel) -> None:
    """Keep the panel if there is room. One rename publishes it, so another run sees all of it or none."""
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent, prefix="draft-") as scratch:
            draft = Path(scratch) / "panel"
            draft.mkdir()
            np.save(draft / "target.npy", panel.target)
            for n, column in enumerate(panel.columns):
                for part in ("values", "row", "slot"):
                    np.save(draft / f"{part}{n}.npy", getattr(column, part))
            panel.keys.to_parquet(draft / "keys.parquet")
            panel.static.to_parquet(draft / "static.parquet")
            about = {name: getattr(panel, name) for name in ("step", "texts", "notes", "fingerprint")}
            about |= {"first": f"{panel.dates[0]:%Y-%m-%d}", "steps": len(panel.dates), "files": _listing(draft)}
            about["columns"] = [(column.name, column.kind, column.known, column.labels) for column in panel.columns]
            (draft / "panel.json").write_text(json.dumps(about), encoding="utf-8")
            draft.rename(entry)
        _prune(entry.parent)


def _listing(entry: Path) -> dict[str, list[int]]:
    stats = {path.name: path.stat() for path in entry.iterdir() if path.name != "panel.json"}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}


def _prune(folder: Path) -> None:
    total = 0
    for place, entry in enumerate(sorted(folder.glob("panel-*"), key=lambda path: -path.stat().st_mtime_ns)):
        total += sum(size for size, _ in _listing(entry).values())
        if place and (place >= MAX_ENTRIES or total > MAX_BYTES):
            shutil.rmtree(entry, ignore_errors=True)
    for draft in folder.glob("draft-*"):
        if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
            shutil.rmtree(draft, ignore_errors=True)
