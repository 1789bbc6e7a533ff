"""Arrays and long lists as compressed text, which assets/unpack.js reads back."""

import base64
import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

FIRST_TRY = 256


def rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """Keep `bits` of each float32's 23 bits of fraction. The zeros that are left compress to nothing."""
    dropped = 23 - bits
    words = np.ascontiguousarray(values, dtype=np.float32).view(np.uint32)
    return ((words + (1 << dropped >> 1)) >> dropped << dropped).view(np.float32)


def pack_array(values: np.ndarray, precise: bool = False) -> dict[str, Any]:
    """Floats, as all first bytes, then all second bytes and so on: like bytes compress better."""
    floats = np.ascontiguousarray(values, dtype="<f8" if precise else "<f4")
    planes = floats.reshape(-1, 1).view(np.uint8).T  # [bytes of a float, values]
    return {"$floats": _compress(planes.tobytes()), "bytes": floats.itemsize}


def pack_json(value: Any) -> dict[str, str]:
    return {"$json": _compress(json.dumps(value).encode())}


def pack_labels(labels: pd.Series | np.ndarray) -> dict[str, Any]:
    codes, names = pd.factorize(labels)
    return {"names": pack_json(names.tolist()), "codes": pack_array(codes)}


def _compress(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 3)).decode()


def size(packed: Any) -> int:
    return len(json.dumps(packed))


def fit_rows(pack: Callable[[int], dict[str, Any]], rows: int, budget: int) -> dict[str, Any]:
    """`pack(count)` for all the rows, or for about as many as fit in `budget` bytes. At least one is kept."""
    count = min(rows, FIRST_TRY)
    packed = pack(count)
    if count < rows and size(packed) < budget:
        count = min(rows, max(1, int(0.95 * count * budget / size(packed))))
        packed = pack(count)
    while count > 1 and size(packed) > budget:
        count = max(1, int(0.95 * count * budget / size(packed)))
        packed = pack(count)
    return packed
