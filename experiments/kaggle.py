"""Write the submission files of Kaggle's M5 competitions (accuracy and uncertainty) and of Favorita's.

    python experiments/kaggle.py --data DIR --out out/kaggle

DIR holds m5/ and favorita/ with the competitions' files, Favorita's test.csv among them.
"""

import json
from pathlib import Path

import common
import numpy as np
import pandas as pd

from gnban_rdl.api import steps
from gnban_rdl.api.evaluate import task_options
from gnban_rdl.api.opening import open_source
from gnban_rdl.api.totals import Request, with_paths
from gnban_rdl.data.future import with_future
from gnban_rdl.data.panel import History
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.forecasters.distribution import MASSES
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import QUANTILES, Forecaster, Options
from gnban_rdl.planning.marginals import distribution_of
from gnban_rdl.scoring.hierarchy import Hierarchy
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.wspl import level_quantiles

M5_WINDOWS = {"validation": "2016-04-24", "evaluation": "2016-05-22"}  # the public and the private leaderboard
M5_DAYS = [f"F{day}" for day in range(1, 29)]


def forecast(spec: TaskSpec, history: History, options: Options) -> tuple[Forecaster, Outcome]:
    selection, forecaster = steps.select_future(spec, history), forecaster_class(options)(task_options(spec, options))
    forecaster.fit(selection.history)
    return forecaster, steps.predict(selection, forecaster, options.model)


def m5(folder: Path, options: Options) -> dict[str, pd.DataFrame]:
    """Each window has a fit of its own, on the days before it."""
    source, means, quantiles = open_source("m5", folder), [], []
    for window, day in M5_WINDOWS.items():
        spec, origin = source.spec, pd.Timestamp(day)
        forecaster, outcome = forecast(spec, source.panel(origin).history(origin, spec.horizon), options)
        history, paths = outcome.history, with_paths(outcome, forecaster, options.seed, Request(by=[])).paths
        ids = [f"{name}_{window}" for name in m5_names(history.static, spec.id)]
        means.append(pd.DataFrame(outcome.prediction.mean, ids, M5_DAYS))

        hierarchy, names = Hierarchy(history, spec.levels, spec.price), []
        for level, groups in zip(spec.levels, hierarchy.groups, strict=True):
            names += m5_names(history.static.iloc[np.unique(groups, return_index=True)[1]], level)
        ids = [f"{name}_{quantile:.3f}_{window}" for name in names for quantile in QUANTILES]
        quantiles.append(
            pd.DataFrame(level_quantiles(hierarchy, paths).swapaxes(1, 2).reshape(len(ids), -1), ids, M5_DAYS)
        )
    return {"m5_accuracy": pd.concat(means), "m5_uncertainty": pd.concat(quantiles)}


def m5_names(static: pd.DataFrame, level: list[str]) -> list[str]:
    """As Kaggle spells them: the state comes first, and X stands for the second column where there is only one."""
    columns = sorted(level, key=lambda name: name != "state_id")
    return ["_".join([*row, "X"][:2]) for row in static[columns].to_numpy()] if columns else ["Total_X"]


def favorita(folder: Path, options: Options) -> dict[str, pd.DataFrame]:
    """Every series, with its promotions known. A store and item that train.csv lacks gets zero."""
    source = open_source("favorita", folder)
    spec = source.spec
    roles = {"known": [*spec.known, "onpromotion"], "past": [name for name in spec.past if name != "onpromotion"]}
    source = open_source(spec.model_copy(update={**roles, "top_series": None}), folder)
    spec, panel = source.spec, source.panel()
    test = pd.read_csv(folder / "test.csv", index_col="id", parse_dates=["date"], dtype=dict.fromkeys(spec.id, str))
    series = pd.MultiIndex.from_frame(panel.static[spec.id]).get_indexer(pd.MultiIndex.from_frame(test[spec.id]))
    history = with_future(spec, panel.history(panel.origin, spec.horizon), test[series >= 0])
    _, outcome = forecast(spec, history, options)
    # The competition squares the errors of log(1 + sales), which the mean of that logarithm makes smallest.
    best = np.expm1(np.log1p(distribution_of(outcome.prediction, history).knots) @ MASSES)
    sales = np.where(series >= 0, best[series, outcome.dates.get_indexer(test["date"])], 0)
    return {"favorita": pd.DataFrame({"unit_sales": sales}, test.index)}


COMPETITIONS = {"m5": m5, "favorita": favorita}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=COMPETITIONS, default=list(COMPETITIONS))
    parser.add_argument("--settings", type=json.loads, default={}, help="changes to the model's settings, as JSON")
    parser.add_argument("--out", type=Path, default=Path("out/kaggle"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.sets:
        for stem, table in COMPETITIONS[name](
            args.data / name, Options(device=args.device, settings=args.settings)
        ).items():
            table.to_csv(args.out / f"{stem}.csv", index_label="id", float_format="%.6g")
            print(f"Wrote {len(table):,} rows to {args.out / stem}.csv")


if __name__ == "__main__":
    main()
