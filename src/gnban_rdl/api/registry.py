"""From a task's name or path to its data: the built-in tasks, task files and plugins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pandas as pd

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.sources.download import fetch, holds
from gnban_rdl.data.spec import TaskSpec, read_spec
from gnban_rdl.errors import GnbanError

PLUGIN_GROUP = "gnban_rdl.tasks"
BUILT_IN = Path(__file__).parents[1] / "tasks"


@dataclass(frozen=True)
class Source:
    """A task and where its tables are."""

    spec: TaskSpec
    data: Path | None = None  # None: the task's own folder
    frames: dict[str, pd.DataFrame] | None = None  # tables that stand in for files
    task: Any = None  # a plugin's own RelBench `EntityTask`

    def panel(self, origin: pd.Timestamp | None = None) -> Panel:
        return load_panel(self.spec, self.data, self.frames, origin)


def tasks() -> pd.DataFrame:
    """Every task that has a name, with its package. A plugin that does not load is listed with its problem.

    Example:
        gnban.tasks()["name"]
    """
    built_in = _built_in()
    rows = [(name, "built in", "ok", read_spec(path).description) for name, path in built_in.items()]
    for plugin in _plugins():
        try:
            if any(plugin.name == name for name, *_ in rows):
                raise GnbanError(f"The name {plugin.name} is taken.")
            task = _load(plugin)
            description = task.description if isinstance(task, TaskSpec) else type(task).__doc__ or ""
            status, description = "ok", description.strip().partition("\n")[0]
        except GnbanError as error:
            status, description = "broken", str(error)
        rows.append((plugin.name, plugin.dist.name if plugin.dist else plugin.module, status, description))
    return pd.DataFrame(rows, columns=["name", "package", "status", "description"])


def is_named(task: str | Path) -> bool:
    return task in _built_in() or any(plugin.name == task for plugin in _plugins())


def open_task(task: str | Path | TaskSpec, data: str | Path | None = None, frames: Any = None) -> Source:
    """Open a task by name, path or specification. Files that neither `data` nor `frames` stand for are downloaded.

    `frames` are tables by name, or the sales table alone.
    """
    found = task if isinstance(task, TaskSpec) else _find(task)
    if isinstance(found, TaskSpec):
        source = Source(found, None if data is None else Path(data))
    elif data is None:
        source = _adopted(found, str(task))
    else:
        raise GnbanError(f"{task} makes its own tables, so it takes no data folder.")
    spec = source.spec
    if frames is not None:
        given = frames if isinstance(frames, Mapping) else {spec.sales: frames}
        source = replace(source, frames={**(source.frames or {}), **given})
    if data is None and spec.download and not holds(spec.folder or Path(), spec, source.frames or ()):
        source = replace(source, data=fetch(spec, spec.download))
    return source


def open_plugin(name: str) -> Source:
    """Only ever an installed plugin, whatever a saved model gives as its name."""
    if not any(plugin.name == name for plugin in _plugins()):
        raise GnbanError(f"The plugin {name}, which makes this model's tables, is not installed.")
    return open_task(name)


def _adopted(task: Any, name: str) -> Source:
    from gnban_rdl.relbench_io.adopt import adopt

    spec, frames = _guarded(name, lambda: adopt(task, name))
    return Source(spec, frames=frames, task=task)


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}


def _plugins() -> list[EntryPoint]:
    return sorted(entry_points(group=PLUGIN_GROUP), key=lambda plugin: (plugin.name, plugin.value))


def _find(task: str | Path) -> Any:
    built_in = _built_in()
    if task in built_in:
        return read_spec(built_in[str(task)])
    plugins = _plugins()
    for plugin in plugins:
        if plugin.name == task:
            return _load(plugin)
    if Path(task).exists() or Path(task).suffix:
        return read_spec(task)
    close = get_close_matches(str(task), [*built_in, *(plugin.name for plugin in plugins)], n=1)
    advice = f"Did you mean {close[0]}?" if close else "`gnban tasks` lists the names."
    raise GnbanError(f"{task} is neither a task's name nor a task file. {advice}")


def _load(plugin: EntryPoint) -> Any:
    """A plugin's TaskSpec, or its RelBench task."""

    def load() -> Any:
        task = plugin.load()
        task = task() if callable(task) else task
        task = read_spec(task) if isinstance(task, str | Path) else task
        if isinstance(task, TaskSpec):
            return task.model_copy(update={"name": plugin.name})
        from relbench.base import EntityTask

        if not isinstance(task, EntityTask):
            raise TypeError(f"expected a task file's path, a TaskSpec or an EntityTask, not {type(task).__name__}")
        return task

    return _guarded(plugin.name, load)


def _guarded(name: str, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (Exception, SystemExit) as error:  # a plugin's code may fail in any way
        reason = str(error) if isinstance(error, GnbanError) else f"{type(error).__name__}: {error}"
        raise GnbanError(f"The plugin {name} does not load. {' '.join(reason.split())}") from error
