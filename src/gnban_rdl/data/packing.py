"""A panel as JSON beside files of arrays and frames. Unlike a pickle, it runs no code when it is read."""

import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.step import Step


def pack(value: Any, stem: Path) -> Any:
    """JSON for `value`, as a pair of its kind and its content. Arrays and frames go to files that start with `stem`."""

    def parts(items: Any) -> dict[str, Any]:
        return {key: pack(item, Path(f"{stem}.{place}")) for place, (key, item) in enumerate(items)}

    match value:
        case np.ndarray() if value.dtype == object:
            return "objects", value.tolist()
        case np.ndarray():
            np.save(f"{stem}.npy", value)
            return "array", f"{stem.name}.npy"
        case pd.DataFrame() if value.shape[1]:
            value.to_parquet(f"{stem}.parquet")
            return "frame", f"{stem.name}.parquet"
        case pd.DataFrame():  # Parquet cannot count the rows of no columns
            return "rows", len(value)
        case pd.DatetimeIndex():
            return "dates", pack(value.to_numpy(), stem)
        case Step():
            return "step", value.value
        case tuple():
            return "tuple", list(parts(enumerate(value)).values())
        case dict():
            return "dict", parts(value.items())
        case _ if is_dataclass(value):
            own = parts((field.name, getattr(value, field.name)) for field in fields(value))
            return "record", (type(value).__module__, type(value).__name__, own)
    return "value", value.item() if isinstance(value, np.generic) else value


def unpack(packed: Any, folder: Path) -> Any:
    """What `pack` was given, with its arrays mapped into memory."""
    match packed:
        case "objects", items:
            return np.array(items, object)
        case "array", name:
            return np.asarray(np.load(folder / name, mmap_mode="c"))
        case "frame", name:
            return pd.read_parquet(folder / name)
        case "rows", count:
            return pd.DataFrame(index=range(count))
        case "dates", array:
            return pd.DatetimeIndex(unpack(array, folder), freq="infer")
        case "step", name:
            return Step(name)
        case "tuple", items:
            return tuple(unpack(item, folder) for item in items)
        case "dict", items:
            return {key: unpack(item, folder) for key, item in items.items()}
        case "record", (module, name, own) if module.startswith(f"{__package__}."):
            record = vars(sys.modules[module])[name]
            if is_dataclass(record) and isinstance(record, type):
                return record(**unpack(("dict", own), folder))
        case "value", value:
            return value
    raise ValueError("this was not written by pack")
