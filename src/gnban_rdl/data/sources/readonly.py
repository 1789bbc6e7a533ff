"""The only file system that DuckDB gets: the task's own files, which it can read and cannot write.

DuckDB's `allowed_paths` allows writing too, and no list of harmless statements holds, since a SELECT can hold a COPY.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from fsspec import AbstractFileSystem

PROTOCOL = "task"
ROOT = f"{PROTOCOL}://"
REFUSAL = "the task's files are read-only"


class TaskFiles(AbstractFileSystem):
    protocol = PROTOCOL
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self.paths: dict[str, Path] = {}

    def offer(self, path: Path, name: str) -> str:
        """The address at which DuckDB can read `path`. It ends in `name`."""
        address = f"{ROOT}{len(self.paths)}/{name}"
        self.paths[address] = path
        if (log := Path(f"{path}.wal")).exists():  # a DuckDB file's newest rows
            self.paths[f"{address}.wal"] = log
        return address

    def glob(self, path: str, *args: Any, **options: Any) -> list[str]:
        return [path] if self.exists(path) else []  # an address is never a pattern

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": self._local(path).stat().st_size}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self._local(path).stat().st_mtime, UTC)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> BinaryIO:
        if mode != "rb":
            raise PermissionError(REFUSAL)
        return self._local(path).open("rb")

    def _local(self, address: str) -> Path:
        if not (path := self.paths.get(ROOT + address.removeprefix(ROOT))):
            raise FileNotFoundError(address)
        return path
