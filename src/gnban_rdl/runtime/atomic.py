"""Files and folders that are either whole or not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

DRAFT_PREFIX = ".writing-"  # a killed process leaves a folder of this name beside its target


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """A temporary path at which to make a file or a folder. It takes the place of `path` if the block succeeds.

    Without `durable` it does not wait for the disk, which suits what can be made again.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        if durable:
            flush(draft)
        if path.is_dir() and not draft.is_dir():
            raise IsADirectoryError(f"{path} is a folder.")
        move(draft, path, aside=Path(scratch, f"old-{path.name}"))


def move(source: Path, target: Path, aside: Path) -> None:
    """Only a file can replace a file in one step. So a folder goes `aside` first, and comes back if the move fails."""
    try:
        if target.exists() and (source.is_dir() or target.is_dir()):
            target.replace(aside)
        source.replace(target)
    finally:
        if aside.exists() and not target.exists():
            aside.replace(target)


def flush(path: Path) -> None:
    """Wait for the disk to hold a file, or a folder's files, so that a power cut cannot leave a renamed one empty."""
    for found in filter(Path.is_file, [path, *path.rglob("*")]):
        with found.open("r+b") as file:
            os.fsync(file)
