"""The output folder. A run writes beside it and moves each finished file in, so a failure leaves the old ones whole."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime.atomic import flush, move, replacing

USUAL_FILES = ("forecast.parquet", "metrics.json", "report.html", "model/model.json")
EXPLANATION = "explain.html"  # `gnban explain` adds it later, and the next run outdates it


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def hidden(self) -> Path:
        return self.path / ".gnban"

    @property
    def staging(self) -> Path:
        return self.hidden / "staging"

    @property
    def checkpoints(self) -> Path:
        return self.hidden / "checkpoints"

    def written(self) -> list[str]:
        record = self.hidden / "files.json"
        try:
            return [str(name) for name in json.loads(record.read_bytes())] if record.exists() else []
        except (ValueError, TypeError):
            raise GnbanError(
                f"{record} is damaged, so it is unknown which files an earlier run wrote. "
                f"Move {self.path} away, or choose another --out."
            ) from None

    def ours(self) -> set[str]:
        """The files from earlier runs. No others are ever replaced or removed."""
        written = self.written()
        return {*written, EXPLANATION} if written else set()

    def refuse_others(self, names: Iterable[str]) -> None:
        for name in sorted(set(names) - self.ours()):
            if (self.path / name).exists():
                raise GnbanError(f"{self.path / name} is not from an earlier run. Move it, or choose another --out.")

    def publish(self) -> None:
        flush(self.staging)
        old, new = self.ours(), {path.relative_to(self.staging).as_posix() for path in _files(self.staging)}
        self.refuse_others(new)
        self._record(old | new)
        # JSON goes last: model.json names its weights, so the old model is whole until the new one is.
        for name in sorted(new, key=lambda name: (name.endswith(".json"), name == "metrics.json")):
            self._move_in(name)
        for path in _files(self.path, among=old - new):
            path.replace(self.staging / f"stale-{path.name}")
            if path.parent != self.path:
                with suppress(OSError):
                    path.parent.rmdir()
        self._record(new)

    def _move_in(self, name: str) -> None:
        source, target = self.staging / name, self.path / name
        target.parent.mkdir(exist_ok=True)
        move(source, target, aside=self.staging / f"old-{target.name}")

    def _record(self, names: set[str]) -> None:
        with replacing(self.hidden / "files.json") as draft:
            draft.write_text(json.dumps(sorted(names - {EXPLANATION})))


@contextmanager
def writing(out: Path) -> Iterator[Folder]:
    """Hold `out` for one run, and publish what the block wrote to `staging` if it succeeds."""
    folder = Folder(out)
    folder.refuse_others(USUAL_FILES)
    made = [path for path in (folder.hidden, out) if not path.exists()]
    folder.hidden.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.hidden / "lock").acquire(timeout=0)
    except Timeout:
        raise GnbanError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    with lock:
        try:
            shutil.rmtree(folder.staging, ignore_errors=True)
            folder.staging.mkdir()
            yield folder
            folder.publish()
            shutil.rmtree(folder.checkpoints, ignore_errors=True)
        finally:
            shutil.rmtree(folder.staging, ignore_errors=True)
            with suppress(OSError):  # a first run that failed with nothing to resume leaves no folder
                if made and [path.name for path in folder.hidden.iterdir()] == ["lock"]:
                    (folder.hidden / "lock").unlink()
                    for path in made:
                        path.rmdir()


def _files(folder: Path, among: set[str] | None = None) -> list[Path]:
    """The files in `folder` and in its model/. A Parquet folder of parts, from an older version, counts as one file."""
    paths = [*folder.iterdir(), *folder.glob("model/*")]
    return [
        path
        for path in paths
        if (path.is_file() or path.suffix == ".parquet")
        and (among is None or path.relative_to(folder).as_posix() in among)
    ]
