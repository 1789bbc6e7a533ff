"""From a caller's keywords to a model's options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from gnban_rdl.api.evaluate import task_options
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import check_model, forecaster_class, is_gnban
from gnban_rdl.forecasters.protocol import QUANTILES, Forecaster, Options
from gnban_rdl.runtime import ranks
from gnban_rdl.storage.folder import Folder

CHOICES = ("model", "recipe", "seed", "device", "settings", "warm_start", "progress")
MAX_SEED = 2**32 - 1


def split_keywords(keywords: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """The model's options, and the keys of a task file."""
    names = [*CHOICES, *TaskSpec.model_fields, "table_name"]
    if unknown := [name for name in keywords if name not in names]:
        close = get_close_matches(unknown[0], names, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"Those are {', '.join(CHOICES)} and a task file's keys."
        raise GnbanError(f"There is no option {unknown[0]!r}. {advice}")
    given = {name: value for name, value in keywords.items() if value is not None}
    options = Options(**{name: given.pop(name) for name in CHOICES if name in given})
    return checked(options), given


def checked(options: Options) -> Options:
    if options.recipe not in ("default", "paper"):
        raise GnbanError(f"There is no recipe {options.recipe!r}. The recipes are default and paper.")
    if not 0 <= options.seed <= MAX_SEED:
        raise GnbanError(f"The seed must be from 0 to {MAX_SEED}.")
    check_model(options.model)
    if not is_gnban(options.model) and (options.warm_start or ranks.world() > 1):
        feature = "start from an earlier model" if options.warm_start else "run under torchrun"
        raise GnbanError(f"The model {options.model} cannot {feature}.")
    return replace(options, warm_start=Path(options.warm_start) if options.warm_start else None)


def untrained(spec: TaskSpec, choices: Options, out: str | Path | None) -> tuple[Options, Forecaster]:
    options = replace(task_options(spec, choices), checkpoints=None if out is None else Folder(Path(out)).checkpoints)
    return options, forecaster_class(options)(options)


def with_quantiles(others: Sequence[float]) -> tuple[float, ...]:
    if wrong := [quantile for quantile in others if not 0 < quantile < 1]:
        raise GnbanError(f"A quantile lies between 0 and 1, and {wrong[0]} does not.")
    return tuple(sorted({*QUANTILES, *map(float, others)}))
