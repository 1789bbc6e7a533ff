"""Prepared panels of large inputs, kept on disk and mapped into memory."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path

from gnban_rdl.data.packing import pack, unpack
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.sources.files import members
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.runtime.atomic import DRAFT_PREFIX, replacing

MIN_INPUT_BYTES = 8 << 20
NOT_READ = {"name", "description", "folder", "download", "paper"}  # keys that change nothing in a panel
DATABASE_LOGS = ("-wal", ".wal")  # the newest rows of SQLite and DuckDB are beside their files
MAX_ENTRIES = 6
MAX_BYTES = 20 << 30
ABANDONED_SECONDS = 3_600


def root() -> Path:
    return Path(os.environ.get("GNBAN_CACHE") or user_cache_path("gnban-rdl"))


def prepared(
    spec: TaskSpec,
    paths: Mapping[str, Path],
    origin: pd.Timestamp | None,
    prepare: Callable[[], Panel],
    pin: Callable[[TaskSpec, Panel], TaskSpec],
) -> Panel:
    """The panel that `prepare` makes of the files, or its copy from an earlier run.

    A model keeps the task as `pin` writes it down, and finds the same copy under that task.
    """
    if not (entry := entry_for(spec, paths, origin)):
        return prepare()
    with turn(entry):
        for found in (entry, *(alias.parent for alias in entry.parent.glob(f"panel-*/{entry.name}"))):
            if cached := read(found):
                return cached
        panel = prepare()
        alias = entry_for(pin(spec, panel), paths, origin)
        if alias and entry == entry_for(spec, paths, origin):  # or a file changed while it was read
            write(entry, panel, alias.name)
        return read(entry) or panel  # mapped, so that a machine's processes share one copy


def entry_for(spec: TaskSpec, paths: Mapping[str, Path], origin: pd.Timestamp | None) -> Path | None:
    """Where this input's panel is kept. None if it is quick to read again, or if a server may have changed it."""
    files = [file for path in paths.values() for file in members(path)]
    logs = [log for file in files for suffix in DATABASE_LOGS if (log := Path(f"{file}{suffix}")).exists()]
    stats = {str(file.resolve()): file.stat() for file in files + logs}
    is_small = sum(stat.st_size for stat in stats.values()) < MIN_INPUT_BYTES
    if is_small or any(entry.url for entry in (spec.sources | spec.tables).values()):
        return None
    # The time of the last status change catches an edit that keeps a file's size and restores its date.
    states = {name: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for name, stat in stats.items()}
    code = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))]
    libraries = [version(name) for name in ("duckdb", "pandas")]
    key = json.dumps([states, spec.model_dump_json(exclude=NOT_READ), str(origin), code, libraries])
    return root() / "panels" / f"panel-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def turn(entry: Path) -> AbstractContextManager:
    """Runs that want the same entry take turns, so that one prepares it and the others only map it."""
    from filelock import FileLock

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
        panel = unpack(about["panel"], entry)
    except (OSError, ValueError, KeyError, TypeError, EOFError):
        shutil.rmtree(entry, ignore_errors=True)
        return None
    with suppress(OSError):
        entry.touch()  # the entries that were used last are kept longest
    return panel


def write(entry: Path, panel: Panel, alias: str) -> None:
    """Keep the panel if there is room. One rename publishes it, so another run sees all of it or none."""
    with suppress(OSError):
        with replacing(entry, durable=False) as draft:
            draft.mkdir()
            (draft / alias).touch()
            about = {"panel": pack(panel, draft / "panel"), "files": _listing(draft)}
            (draft / "panel.json").write_text(json.dumps(about), encoding="utf-8")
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
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
            shutil.rmtree(draft, ignore_errors=True)
