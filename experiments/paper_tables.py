"""The GNBAN paper's two tables under its own recipe, beside its figures and the mean of the last 28 days.

    python experiments/paper_tables.py --data DIR

The paper's figures are for all 30,490 series of M5 and 50,000 of Favorita. Scores on a sample are not comparable
with them; the order of the models is. Results are appended to --results, and the tables cover that whole file.
"""

import json
from pathlib import Path

import common
import pandas as pd

from gnban_rdl.forecasters.protocol import Options

METRICS = ("wrmsse_vol", "wrmsse_uw")
PUBLISHED = {
    ("favorita", "base-graph"): (0.6741, 0.7026),
    ("favorita", "gnban"): (0.6474, 0.6695),
    ("m5", "base-graph"): (0.8689, 0.9053),
    ("m5", "gnban-3q"): (0.9173, 1.2411),
    ("m5", "gnban"): (0.8372, 0.9152),
}
TABLES = {
    "Forecasting performance": (["favorita", "m5"], ["mean", "base-graph", "gnban"]),
    "Query granularity on M5": (["m5"], ["mean", "base-graph", "gnban-3q", "gnban"]),
}


def table(results: pd.DataFrame, tasks: list[str], models: list[str]) -> str:
    scores = results.set_index(["set", "model"]).reindex(pd.MultiIndex.from_product([tasks, models]))
    rows = []
    for (task, model), score in scores.iterrows():
        row = {"set": task, "series": common.number(score["series"], ",.0f"), "model": model}
        for metric, published in zip(METRICS, PUBLISHED.get((task, model), (None, None)), strict=True):
            row |= {metric: common.number(score[metric], ".4f"), f"paper's {metric}": common.number(published, ".4f")}
        rows.append(row | {"bias": common.number(score["bias"], "+.1f")})
    return common.markdown(rows)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=["m5", "favorita"], default=["m5", "favorita"])
    heads = ["base-graph", "gnban-3q", "gnban"]
    parser.add_argument("--models", nargs="*", choices=heads, default=heads, help="none only prints the tables")
    parser.add_argument("--seed", type=int, default=Options.seed)
    parser.add_argument("--settings", type=json.loads, default={}, help="changes to the recipe, as JSON")
    parser.add_argument("--results", type=Path, default=Path("out/paper_tables.jsonl"))
    args = parser.parse_args()
    for task, model in PUBLISHED:
        if task in args.sets and model in args.models:
            options = Options(model, "paper", args.seed, args.device, settings=args.settings, progress=True)
            metrics = common.run(*common.load(task, args.data), options).metrics
            for name in ("mean", model):
                scores = {metric: metrics["scores"][name][metric] for metric in (*METRICS, "bias")}
                about = {"seed": args.seed, "settings": args.settings, "seconds": metrics["seconds"]}
                common.append(
                    args.results, {"set": task, "model": name, "series": metrics["series"], **scores, **about}
                )
    results = common.latest(args.results, ["set", "model"])
    for title, (tasks, models) in TABLES.items():
        print(f"{title}\n\n{table(results, tasks, models)}\n")


if __name__ == "__main__":
    main()
