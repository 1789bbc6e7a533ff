"""Retail demand forecasting with graph neural basis attention."""

from importlib import import_module
from typing import TYPE_CHECKING

from gnban_rdl.errors import GnbanError, GnbanWarning

if TYPE_CHECKING:
    from gnban_rdl.api.backtesting import backtest
    from gnban_rdl.api.deciding import elasticity, order
    from gnban_rdl.api.fitting import fit, forecast, run
    from gnban_rdl.api.model import Model
    from gnban_rdl.api.predicting import future, predict
    from gnban_rdl.api.preparing import check, export, init, relbench_task
    from gnban_rdl.api.registry import tasks
    from gnban_rdl.api.scoring import score
    from gnban_rdl.report import explain
    from gnban_rdl.simulator.demo import simulate

# Each is imported on first use, so that the command line starts at once.
_MODULES = {
    "api.backtesting": ["backtest"],
    "api.deciding": ["elasticity", "order"],
    "api.fitting": ["fit", "forecast", "run"],
    "api.model": ["Model"],
    "api.predicting": ["future", "predict"],
    "api.preparing": ["check", "export", "init", "relbench_task"],
    "api.registry": ["tasks"],
    "api.scoring": ["score"],
    "report": ["explain"],
    "simulator.demo": ["simulate"],
}

__all__ = [
    "GnbanError",
    "GnbanWarning",
    "Model",
    "backtest",
    "check",
    "elasticity",
    "explain",
    "export",
    "fit",
    "forecast",
    "future",
    "init",
    "order",
    "predict",
    "relbench_task",
    "run",
    "score",
    "simulate",
    "tasks",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
