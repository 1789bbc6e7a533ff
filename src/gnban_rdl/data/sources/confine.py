"""A saved model may come from anyone, so it is the user who says which data it reads."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from gnban_rdl.data.sources.address import checked, is_url
from gnban_rdl.data.spec import File, TaskSpec, read_spec
from gnban_rdl.errors import GnbanError

TASK_SUFFIXES = (".yaml", ".yml")
PLACE = {"file", "url", "table"}
ADVICE = "pass your task file as the data, to say where each table is"


def confined(spec: TaskSpec, data: Any) -> tuple[TaskSpec, Any]:
    """A saved model's task, held to `data`, and the data that is still to be opened with it.

    `data` is a folder, a file, frames, a database's URL or a task file. With None, files are where they were.
    """
    spec, rest = relocated(spec.model_copy(update={"download": None}), data)
    if rest is not data:
        return spec, rest

    is_path = isinstance(data, str | Path)
    if is_path or data is None:
        replaced = {spec.sales} if is_path and not Path(data).is_dir() else set()
    else:
        replaced = set(data) if isinstance(data, Mapping) else {spec.sales}
    entries = {name: entry for name, entry in (spec.sources | spec.tables).items() if name not in replaced}
    for name, entry in entries.items():
        if entry.url:
            raise GnbanError(f"The model reads {name!r} from a database: pass its URL, or {ADVICE}.")
    if data is None:
        return spec, None

    for file in filter(None, [spec.relbench, *(entry.file for entry in entries.values())]):
        if not is_path or _leaves_folder(file):
            raise GnbanError(f"The model reads {file}, which is outside the data that it was given: {ADVICE}.")
    return spec.model_copy(update={"folder": None}), data


def relocated(spec: TaskSpec, data: Any) -> tuple[TaskSpec, Any]:
    """The task with its tables where a database's URL or a task file says, and None. Other `data` changes nothing."""
    stored = [name for name, entry in (spec.sources | spec.tables).items() if entry.file or entry.url]
    update: dict[str, Any]
    if is_url(data):
        try:
            place = File.model_validate(checked(data)).model_dump(include={"file", "url"})
        except ValueError as error:
            raise GnbanError(f"The data cannot be opened: {error}.") from None
        places, update = dict.fromkeys(stored or [spec.sales], place), {"folder": Path.cwd(), "relbench": None}
    elif isinstance(data, str | Path) and Path(data).suffix in TASK_SUFFIXES:
        own = read_spec(data)
        places = {name: entry.model_dump(include=PLACE) for name, entry in (own.sources | own.tables).items()}
        if lacking := [name for name in stored if name not in places]:
            raise GnbanError(f"{data} does not say where the table {lacking[0]!r} is.")
        update = {"folder": own.folder, "relbench": own.relbench}
    else:
        return spec, data

    def moved(entries: Mapping[str, File]) -> dict[str, File]:
        return {name: entry.model_copy(update=places.get(name)) for name, entry in entries.items()}

    entries = {"tables": moved(spec.tables), "sources": moved(spec.sources), "download": None}
    return spec.model_copy(update=update | entries), None


def _leaves_folder(file: str) -> bool:
    path = PureWindowsPath(file)  # it takes both kinds of slash
    return bool(path.anchor) or ".." in path.parts
