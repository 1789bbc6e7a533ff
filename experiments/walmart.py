"""Every model on the last 26 weeks of Walmart's 45 stores, one week ahead, beside the STGNN paper's Table 3.

    python experiments/walmart.py --data DIR

It also writes a report on the first of --models, with all the others among its baselines, and stores.csv
with every model's MAE, RMSE and MAPE in each store.
"""

from dataclasses import replace
from pathlib import Path

import common
import pandas as pd

from gnban_rdl import report
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.errors import series_errors
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.tables import write_table

METRICS = {"ntae": "NTAE", "win_rate": "win rate", "mape_p90": "P90 of MAPE", "mape_variance": "variance of MAPE"}
PUBLISHED = {
    "stgnn": (4.93, 49.02, 6.98, 1.75),
    "xgboost": (4.99, 48.17, 7.30, 9.79),
    "lstm": (12.95, 18.11, 21.75, 72.38),
    "arima": (13.36, 22.06, 24.09, 70.85),
}
PLAIN = {"naive": "persistence (naive)", "last-year": "last-year"}


def merged(first: Outcome, *others: Outcome) -> Outcome:
    baselines = {name: first.baselines[name] for name in PLAIN}
    baselines |= {other.model: other.prediction.mean for other in others}
    scores = {name: score for outcome in (first, *others) for name, score in outcome.metrics["scores"].items()}
    scores = {name: scores[name] for name in (first.model, *baselines)}
    return replace(first, baselines=baselines, metrics=first.metrics | {"scores": scores})


def store_errors(outcome: Outcome) -> pd.DataFrame:
    assert outcome.actual is not None
    forecasts, stores = {outcome.model: outcome.prediction.mean} | outcome.baselines, outcome.history.keys
    return pd.concat(
        stores.assign(model=name).join(series_errors(outcome.actual, mean)) for name, mean in forecasts.items()
    )


def table(scores: dict[str, dict], seconds: dict[str, float]) -> str:
    rows = []
    for model in sorted(scores, key=lambda name: scores[name]["ntae"]):
        ours = {title: common.number(scores[model][metric], ".2f") for metric, title in METRICS.items()}
        paper = ", ".join(f"{value:.2f}" for value in PUBLISHED.get(model, ()))
        time = common.number(seconds.get(model), ".0f")
        rows.append({"model": PLAIN.get(model, model), **ours, "the paper's four": paper, "seconds": time})
    return common.markdown(rows)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--models", nargs="+", default=[*PUBLISHED, "gnban"])
    parser.add_argument("--seed", type=int, default=Options.seed)
    parser.add_argument("--out", type=Path, default=Path("out/walmart"), help="the report's folder")
    args = parser.parse_args()
    spec, panel = common.load("walmart-weekly", args.data)
    choices = [Options(model, seed=args.seed, device=args.device, progress=True) for model in args.models]
    outcomes = [common.run(spec, panel, options, explain=True) for options in choices]
    seconds = {each.model: each.metrics["seconds"]["fit"] + each.metrics["seconds"]["predict"] for each in outcomes}
    outcome = merged(*outcomes)
    print(table(outcome.metrics["scores"], seconds))
    args.out.mkdir(parents=True, exist_ok=True)
    report.write(outcome, args.out)
    write_table(store_errors(outcome), args.out / "stores.csv")


if __name__ == "__main__":
    main()
