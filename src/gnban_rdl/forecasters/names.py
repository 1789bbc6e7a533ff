"""The models by name. Each is imported when it is first asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gnban_rdl.errors import GnbanError

if TYPE_CHECKING:
    from gnban_rdl.forecasters.protocol import Forecaster, Options

GNBAN = "gnban_rdl.forecasters.gnban.default.forecaster:Pretrained"
RECIPES = {"default": GNBAN, "paper": "gnban_rdl.forecasters.gnban.paper.forecaster:Paper"}
RETIRED = {("default", 1): "gnban_rdl.forecasters.gnban.format1.forecaster:Format1"}  # by recipe and format

MODELS = {
    "gnban": GNBAN,
    "base-graph": GNBAN,
    "gnban-3q": GNBAN,
    "stgnn": "gnban_rdl.forecasters.stgnn.forecaster:Stgnn",
    "arima": "gnban_rdl.forecasters.stgnn.baselines:Arima",
    "xgboost": "gnban_rdl.forecasters.stgnn.baselines:Xgboost",
    "lstm": "gnban_rdl.forecasters.stgnn.baselines:Lstm",
    "naive": "gnban_rdl.forecasters.baselines:Naive",
    "seasonal-naive": "gnban_rdl.forecasters.baselines:SeasonalNaive",
    "mean": "gnban_rdl.forecasters.baselines:Mean",
    "last-year": "gnban_rdl.forecasters.baselines:LastYear",
}


def check_model(name: str) -> None:
    if name not in MODELS:
        raise GnbanError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")


def is_gnban(name: str) -> bool:
    """Whether the model has recipes, warm starts and training on several ranks."""
    return MODELS.get(name) == GNBAN


def forecaster_class(options: "Options") -> "type[Forecaster]":
    """The class that fits the model by its recipe, or that reads it in the format that it was saved in."""
    check_model(options.model)
    if not is_gnban(options.model):
        return resolve_name(MODELS[options.model])
    return resolve_name(RETIRED.get((options.recipe, options.format), RECIPES[options.recipe]))
