"""The models by name. Each is imported when it is first asked for."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gnban_rdl.errors import GnbanError

if TYPE_CHECKING:
    from gnban_rdl.forecasters.protocol import Forecaster

GNBAN = "gnban_rdl.forecasters.gnban.forecaster:Gnban"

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


def model_class(name: str) -> "type[Forecaster]":
    if name not in MODELS:
        raise GnbanError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")
    return resolve_name(MODELS[name])
