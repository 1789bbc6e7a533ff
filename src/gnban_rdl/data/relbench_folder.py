"""A RelBench folder as a task's tables, joined by the foreign keys in its manifest."""

from pathlib import Path

import yaml

from gnban_rdl.data.rows import listed
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.errors import GnbanError


def with_relbench_tables(spec: TaskSpec, folder: Path) -> TaskSpec:
    """The task with the folder's tables written out. One that the task lists itself is kept as it is."""
    if not spec.relbench:
        return spec
    path = folder / spec.relbench / "manifest.yaml"
    try:
        manifest = {name: dict(entry or {}) for name, entry in yaml.safe_load(path.read_bytes())["tables"].items()}
    except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
        raise GnbanError(f"{path} is missing, or is not a RelBench manifest.") from error
    if spec.sales not in manifest | spec.tables:
        raise GnbanError(f"Set `sales` to the table that holds the target: {path} has {listed(manifest)}.")

    tables, ignore = {spec.sales: Table()}, list(spec.ignore)
    reached: dict[str, str] = {}  # a table of entities: the series' column that holds its primary key
    queue = [spec.sales] if spec.sales in manifest else []
    for name in queue:
        for key, parent in (manifest[name].get("fkeys") or {}).items():
            if parent in tables or parent not in manifest:
                continue
            entry = manifest[parent]
            if name == spec.sales and key not in (*spec.id, *spec.static) and entry.get("time_col"):
                # Sales point at a day, which changes within a series: the date joins it instead.
                tables[parent] = Table(keys={}, time=entry["time_col"])
                ignore += [f"{name}.{key}"] * (key != spec.time)
                continue
            tables[parent], reached[parent] = Table(keys={entry["pkey"]: key}), key
            ignore += [f"{parent}.{entry['time_col']}"] if entry.get("time_col") else []
            queue.append(parent)
    for name, entry in manifest.items():
        links = {key: to for key, to in (entry.get("fkeys") or {}).items() if to in reached or to not in tables}
        joins = entry.get("time_col") or links
        if name not in tables and joins and all(parent in reached for parent in links.values()):
            tables[name] = Table(keys={key: reached[to] for key, to in links.items()}, time=entry.get("time_col"))
            ignore += [
                f"{name}.{key}" for key in (entry.get("fkeys") or {}) if key not in (*links, entry.get("time_col"))
            ]
        if name in tables and name not in reached:
            own = entry.get("pkey")
            is_row_number = own and own not in (*spec.columns(), *links, entry.get("time_col"))
            ignore += [f"{name}.{own}"] if is_row_number else []

    files = {name: f"{spec.relbench}/db/{name}.parquet" for name in manifest}
    tables |= spec.tables
    tables = {name: table.model_copy(update={"file": table.file or files.get(name)}) for name, table in tables.items()}
    sources = {name: Table(file=file) for name, file in files.items() if name not in tables and spec.sql}
    return spec.model_copy(
        update={"tables": tables, "sources": sources | spec.sources, "ignore": ignore, "relbench": None}
    )
