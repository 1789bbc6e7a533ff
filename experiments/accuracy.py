"""GNBAN beside its peers: accuracy and time on three data sets, as means over three origins.

    python experiments/accuracy.py --data DIR

Each result is appended to --results, and the table covers that whole file, so the work can be done in parts:
choose them with --sets, --models, --seeds and --origins. `--models` with no name only prints the table.
"""

import json
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import common
import numpy as np
import pandas as pd
from peers import PEERS, cores

from gnban_rdl.api.evaluate import evaluate
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.errors import coverage
from gnban_rdl.scoring.outcome import Outcome

ORIGINS = {
    "m5": ["2016-02-28", "2016-03-27", "2016-04-24"],
    "favorita": ["2017-06-28", "2017-07-14", "2017-07-30"],
    "rossmann": ["2015-03-27", "2015-05-08", "2015-06-19"],
}
MODELS = ["seasonal-naive", "mean", *PEERS, "gnban"]
COVARIATES = {"rossmann": ["Open", "Promo"]}  # Chronos-2's
SCORES = {"wrmsse_vol": ".4f", "wrmsse_uw": ".4f", "wrmsse_m5": ".4f", "bias": "+.1f", "pinball": ".4f"}
OPEN_DAYS = {"coverage_95": ".1f", "closed_day_share": ".3f"}


def measure(task: str, data: Path, origin: str, options: Options) -> dict[str, Any]:
    """One run, timed from the files to the forecast, with an empty cache."""
    day = pd.Timestamp(origin)
    with TemporaryDirectory() as cache:
        os.environ["GNBAN_CACHE"] = cache
        start = perf_counter()
        spec, panel = common.load(task, data, day)
        if task == "favorita":  # the same series at every origin
            sales = panel.history(pd.Timestamp(ORIGINS[task][0]), 0).since(pd.Timestamp(spec.start)).target
            panel = panel.select((sales > 0).any(axis=1))
        if options.model in PEERS:
            settings = {"price": spec.price, "covariates": COVARIATES.get(task, []), **options.settings}
            peer = PEERS[options.model](replace(options, settings=settings))
            outcome = evaluate(spec, panel, peer, day, name=options.model)
        else:
            outcome = common.run(spec, panel, options, day)
        seconds = perf_counter() - start - outcome.metrics["seconds"]["score"]
    scores = outcome.metrics["scores"][options.model]
    return {
        "set": task,
        "origin": origin,
        "model": " ".join([options.model, *(f"{name}={value}" for name, value in options.settings.items())]),
        "seed": options.seed,
        "series": len(outcome.history),
        **{name: scores[name] for name in SCORES},
        **open_day_scores(outcome),
        "seconds": seconds,
        "cores": cores(),
        "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def open_day_scores(outcome: Outcome) -> dict[str, float | None]:
    """The 95% interval's coverage of open days, and a closed day's mean forecast as a percentage of an open day's."""
    assert outcome.actual is not None
    closed = np.zeros(outcome.actual.shape, bool)
    for column in outcome.history.columns:
        if column.name == "Open":
            closed = column.dense(slice(outcome.history.observed, None)) == 0
    covered = coverage(outcome.actual, outcome.prediction.quantiles, ~closed & ~np.isnan(outcome.actual))
    mean = outcome.prediction.mean
    return {
        "coverage_95": float(covered["95"]) if covered else None,
        "closed_day_share": float(100 * mean[closed].mean() / mean[~closed].mean()) if closed.any() else None,
    }


def table(results: pd.DataFrame) -> str:
    """Means over origins and seeds. After ± stands the standard deviation between the seeds' means."""
    forms = SCORES | OPEN_DAYS | {"seconds": ".0f", "time_to_lightgbm": ".2f"}
    same_job = ["set", "series", "origin", "cores"]
    lightgbm = results[results["model"] == "lightgbm"].groupby(same_job)["seconds"].mean()
    results = results.join(lightgbm.rename("lightgbm"), on=same_job)
    results["time_to_lightgbm"] = results["seconds"] / results["lightgbm"]
    rows = []
    for (task, model), runs in results.groupby(["set", "model"]):
        seeds = runs[list(forms)].astype(float).groupby(runs["seed"]).mean()
        row = {"set": task, "model": model, "origins": runs["origin"].nunique(), "runs": len(runs)}
        for name, form in forms.items():
            spread = common.number(seeds[name].std(), form) if name.startswith("wrmsse") else ""
            row[name] = " ± ".join(filter(None, [common.number(seeds[name].mean(), form), spread]))
        rows.append((list(ORIGINS).index(task), -seeds["wrmsse_vol"].mean(), row))
    return common.markdown([row for *_, row in sorted(rows, key=lambda ranked: ranked[:2])])


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=ORIGINS, default=list(ORIGINS))
    parser.add_argument("--models", nargs="*", default=MODELS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[42, 43, 44], help="GNBAN's; the others take the first")
    parser.add_argument("--origins", nargs="+", type=int, choices=[1, 2, 3], default=[1, 2, 3], help="3 is the latest")
    parser.add_argument("--settings", type=json.loads, default={}, help="changes to the models' settings, as JSON")
    parser.add_argument("--results", type=Path, default=Path("out/accuracy.jsonl"))
    args = parser.parse_args()
    for task, origin, model in product(args.sets, args.origins, args.models):
        for seed in args.seeds if model == "gnban" else args.seeds[:1]:
            options = Options(model, seed=seed, device=args.device, settings=args.settings)
            # A process of its own, so that each run pays for its imports and inherits nothing.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                result = pool.submit(measure, task, args.data, ORIGINS[task][origin - 1], options).result()
            common.append(args.results, result)
            print(json.dumps(result), file=sys.stderr)
    print(table(common.latest(args.results, ["set", "origin", "model", "seed"])))


if __name__ == "__main__":
    main()
