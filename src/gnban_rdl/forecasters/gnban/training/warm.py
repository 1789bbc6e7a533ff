"""The model that a warm start goes on from."""

import warnings
from typing import Any

import numpy as np

from gnban_rdl.errors import GnbanError, GnbanWarning
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.storage.model_folder import read_model


def earlier_model(options: Options) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
    """What `restore` takes of the model in `options.warm_start`. None if the fit starts afresh."""
    if not options.warm_start:
        return None
    record, arrays = read_model(options.warm_start)
    made = record["options"]
    if (made["model"], made["recipe"]) != (options.model, options.recipe):
        raise GnbanError(f"The earlier model is {made['model']} by the {made['recipe']} recipe; this one must be too.")
    if (record["format"], made["recipe"]) == (1, "default"):
        warnings.warn(
            "The earlier model has format 1, whose network is retired, so this fit starts afresh.",
            GnbanWarning,
            stacklevel=2,
        )
        return None
    return record["state"], arrays
