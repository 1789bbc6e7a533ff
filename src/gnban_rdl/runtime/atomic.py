"""Files that are either whole or not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder, path.name)
        yield draft
        flush(draft)
        draft.replace(path)


def flush(path: Path) -> None:
    """Wait for the disk, so that a power cut cannot leave a renamed file empty."""
    with path.open("r+b") as file:
        os.fsync(file)
