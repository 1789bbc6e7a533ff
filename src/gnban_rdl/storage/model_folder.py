"""A fitted model on disk: model.json and the safetensors file that it names."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import FORMAT


def write_model(folder: Path, content: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """`content` may be a record from `read_model`, which then keeps its format."""
    weights = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    digest = hashlib.sha256(weights).hexdigest()
    record = json.loads(json.dumps({"format": FORMAT, **content, "weights": digest}))
    folder.mkdir()
    _weights_file(folder, digest).write_bytes(weights)
    (folder / "model.json").write_text(json.dumps({**record, "checksum": _checksum(record)}, indent=1))


def holds_model(folder: Path) -> bool:
    return (folder / "model.json").exists() or (folder / "model").is_dir()


def read_model(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """`folder` is a model folder, or the output folder that holds one."""
    if (folder / "model").is_dir():
        folder /= "model"
    if not (folder / "model.json").is_file():
        raise GnbanError(f"{folder} is not a model folder: it has no model.json. `gnban fit` writes one.")

    def damaged(cause: str) -> GnbanError:
        return GnbanError(f"The model in {folder} is damaged: {cause}. Restore it, or fit it again.")

    try:
        record = json.loads((folder / "model.json").read_bytes())
        newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise damaged("model.json cannot be read") from None
    if newer:
        raise GnbanError(
            f"The model in {folder} has format {record['format']}, and this version reads {FORMAT}. Upgrade gnban-rdl."
        )
    if record.pop("checksum", None) != _checksum(record):
        raise damaged("model.json does not match its checksum")
    path = _weights_file(folder, record["weights"])
    if not path.is_file():
        raise damaged(f"{path.name} is missing")
    weights = path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != record["weights"]:
        raise damaged(f"{path.name} does not match its checksum")
    return record, {name: array.copy() for name, array in safetensors.numpy.load(weights).items()}


def _weights_file(folder: Path, digest: str) -> Path:
    """Named by content, so that new weights never overwrite those that the old model.json names."""
    return folder / f"weights-{digest[:12]}.safetensors"


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
