"""The forecasts that a caller names, as tables."""

import json
from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, TypeAlias

from gnban_rdl.api.opening import TABLE_SUFFIXES, Table
from gnban_rdl.errors import GnbanError

Forecasts: TypeAlias = "Table | Sequence[Forecasts] | Mapping[str, Forecasts]"

OURS = "forecast.parquet"


def named_tables(forecasts: Forecasts) -> list[tuple[str, Table]]:
    """Each table with its forecast's name. A folder of nights is one forecast in several tables."""
    if isinstance(forecasts, Mapping):
        return [(str(name), table) for name, given in forecasts.items() for _, table in named_tables(given)]
    given: list[Any] = list(forecasts) if isinstance(forecasts, list | tuple) else [forecasts]
    names = iter(_names([one for one in given if not isinstance(one, Mapping)]))
    named: list[tuple[str, Table]] = []
    for one in given:
        named += named_tables(one) if isinstance(one, Mapping) else zip(repeat(next(names)), _tables(one))
    return named


def _names(given: list[Table]) -> list[str]:
    """Output folders with different origins, as a shell makes of `nights/*`, are the nights of one forecast."""
    names = list(map(_name, given))
    names = [f"{name} {number}" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    origins = {place: origin for place, one in enumerate(given) if (origin := _origin(one))}
    if len(set(origins.values())) == len(origins) > 1:
        parent = Path(str(given[min(origins)])).absolute().parent.name
        names = [parent if place in origins else name for place, name in enumerate(names)]
    return names


def _name(given: Table) -> str:
    if not isinstance(given, str | Path):
        return "forecast"
    path = Path(given).resolve()
    return path.parent.name if path.name == OURS else path.name if path.is_dir() else path.stem


def _origin(given: Table) -> str | None:
    try:
        return json.loads(Path(given, "metrics.json").read_bytes())["origin"]  # type: ignore[arg-type]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _tables(given: Table) -> list[Table]:
    if not isinstance(given, str | Path) or not Path(given).is_dir() or Path(given).suffix == ".parquet":
        return [given]
    folder = Path(given)
    if (folder / OURS).exists():
        return [folder / OURS]
    visible = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~")))
    paths = [path / OURS if (path / OURS).exists() else path for path in visible]
    if tables := [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES]:
        return list(tables)
    raise GnbanError(f"{folder} holds no forecast: neither tables nor the output folders of earlier runs.")
