"""The options that several commands share, and their text as the Python calls' arguments."""

import csv
import json
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import MODELS

Task = Annotated[str, Argument(help="A task's name (see `gnban tasks`), a task file, or one table of sales.")]
ModelFolder = Annotated[Path, Argument(help="A model folder.")]
Out = Annotated[Path, Option(help="The folder to write.")]
Data = Annotated[str | None, Option(help="Where the task's tables are: a folder, a file or a database's URL.")]
Origin = Annotated[str | None, Option(metavar="DATE", help="The last observed step. By default the task's.")]
Future = Annotated[Path | None, Option(help="A table of the known columns over the horizon.")]
AllowMissing = Annotated[bool, Option("--allow-missing", help="Forecast although future values are missing.")]
AllowChanged = Annotated[
    bool, Option("--allow-changed", help="Forecast although the data is older than the model, or in other units.")
]
Csv = Annotated[bool, Option("--csv", help="Also write the tables as CSV.")]
Model = Annotated[str, Option(help=f"One of {', '.join(MODELS)}.")]
Device = Annotated[str | None, Option(help="cpu or cuda. By default a GPU where there is one.")]

Command = Callable[..., None]


def taking(*groups: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command the options of `groups`. It gets what the groups make of them as `**options`.

    An option of the command's own takes the place of a group's that has its name.
    """

    def decorate(command: Command) -> Command:
        own = {name: p for name, p in signature(command).parameters.items() if p.kind is not Parameter.VAR_KEYWORD}
        shared = [{name: p for name, p in signature(group).parameters.items() if name not in own} for group in groups]

        @wraps(command)
        def with_groups(**given: Any) -> None:
            options: dict[str, Any] = {}
            for group, parameters in zip(groups, shared, strict=True):
                options |= group(**{name: given.pop(name) for name in parameters})
            command(**given, **options)

        every = [p.replace(kind=Parameter.KEYWORD_ONLY) for parameters in (own, *shared) for p in parameters.values()]
        vars(with_groups)["__signature__"] = Signature(every)
        return with_groups

    return decorate


def training(
    recipe: Annotated[str, Option(help="default, or paper for the published model.")] = "default",
    seed: Annotated[int, Option(help="The same seed gives the same forecast.")] = 42,
    device: Device = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a model setting; repeat it for more.")
    ] = None,
) -> dict[str, Any]:
    values = {name: _value(text) for name, text in pairs(settings or [], "--set").items()}
    return {"recipe": recipe, "seed": seed, "device": device, "settings": values, "progress": True}


def tables(
    quantiles: Annotated[str, Option(metavar="Q,...", help="Quantiles besides the usual nine, such as 0.1,0.9.")] = "",
    by: Annotated[str | None, Option(metavar="COLUMNS", help="Also sum by these static columns, or `total`.")] = None,
    per: Annotated[
        str | None, Option(metavar="PERIOD", help="Also sum over each day, week, month, quarter, horizon or N steps.")
    ] = None,
    samples: Annotated[int | None, Option(help="Also write so many joint paths.")] = None,
    csv: Csv = False,
) -> dict[str, Any]:
    try:
        wanted = [float(quantile) for quantile in names(quantiles)]
    except ValueError:
        raise GnbanError(f"--quantiles takes numbers such as 0.1,0.9, not {quantiles!r}.") from None
    groups = None if by is None else [] if by == "total" else names(by)
    return {"quantiles": wanted, "by": groups, "per": per, "samples": samples, "csv": csv}


def names(text: str) -> list[str]:
    """A list with commas, read as a line of CSV so that a name with a comma can be quoted."""
    return next(csv.reader(text.splitlines(), skipinitialspace=True), [])


def pairs(items: list[str], option: str) -> dict[str, str]:
    if wrong := [item for item in items if "=" not in item]:
        raise GnbanError(f"{option} takes NAME=VALUE, not {wrong[0]!r}.")
    return dict(item.split("=", 1) for item in items)


def _value(text: str) -> Any:
    """A number, true, false, null or a list as in JSON; anything else is text."""
    try:
        return json.loads(text)
    except ValueError:
        return text
