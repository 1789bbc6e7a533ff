"""What decisions rest on: the quantiles of sums, M5's WSPL, a replay of ordering, the neighbours, and speed.

    python experiments/decisions.py --data DIR [--full-m5 DIR]

DIR holds m5/, favorita/ and suite/. Each result is appended to --results, and the tables cover that whole file, so the
work can be done in parts: choose them with --parts, --sets and --origins. `--parts` with no name only prints.
The peers' forecasts are kept in --cache. `--earlier` takes windows that end before the first scored one, for tuning.
"""

import json
import sys
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import Any

import common
import decision_scores as scores
import decision_tables
import pandas as pd
from accuracy import ORIGINS

from gnban_rdl.api.evaluate import evaluate, task_options
from gnban_rdl.api.opening import open_source
from gnban_rdl.api.registry import Source, open_task
from gnban_rdl.api.totals import Request, with_paths
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.scoring.hierarchy import Hierarchy
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.scoring.wspl import level_quantiles

# Each set, and its column of stores.
SETS = {
    "m5": "store_id",
    "favorita": "store_nbr",
    "china_vegetables": None,
    "dominicks_oj": "store",
    "french_bakery": None,
    "online_retail": None,
    "pasta": None,
    "pharmacy_daily": None,
    "rohlik_orders": None,
    "walmart_dept": "Store",
}
WITH_NEIGHBOURS = ["dominicks_oj", "m5", "pasta", "stallion"]  # the sets with prices or promotions
PARTS = {"sums": list(SETS), "wspl": ["m5"], "neighbours": WITH_NEIGHBOURS, "speed": []}  # and the sets of each
ASKED = Request(by=[])  # so that there are as many paths as `--by` draws


def open_set(name: str, data: Path) -> tuple[Source, list[pd.Timestamp]]:
    if name in ORIGINS:
        return open_task(name, data / name), list(map(pd.Timestamp, ORIGINS[name]))
    meta = json.loads((data / "suite" / name / "meta.json").read_text())
    keys = {key: meta.get(key) for key in ("static", "known", "step", "horizon", "country")}
    table = pd.read_parquet(data / "suite" / name / "data.parquet")[
        [*meta["ids"], "date", "y", *meta["static"], *meta["known"]]
    ]
    source = open_source(table, id=meta["ids"], time="date", target="y", missing="unknown", **keys)
    return source, list(map(pd.Timestamp, meta["origins"]))


def fitted(spec: TaskSpec, panel: Panel, options: Options, origin: pd.Timestamp) -> tuple[Forecaster, Outcome]:
    forecaster = forecaster_class(options)(task_options(spec, options))
    return forecaster, evaluate(spec.model_copy(update={"levels": []}), panel, forecaster, origin)


def measure(name: str, source: Source, origin: pd.Timestamp, options: Options, args: Any) -> Iterator[dict[str, Any]]:
    spec, panel = source.spec, source.panel(origin)
    panel = panel.select((panel.history(origin, 0).target > 0).any(1))
    forecaster, outcome = fitted(spec, panel, options, origin)
    parts = [part for part in args.parts if name in PARTS[part]]
    if parts != ["neighbours"]:
        outcome = with_paths(outcome, forecaster, options.seed, ASKED)
    if "sums" in parts:
        yield {"part": "sums", **scores.calibration(outcome, SETS[name]), **scores.replay(outcome, panel, forecaster)}
    if "wspl" in parts:
        yield {"part": "wspl", **scores.wspl(outcome, spec, args.peers, args.cache)}
    if "neighbours" in parts:
        _, without = fitted(spec, panel, replace(options, settings={**options.settings, "neighbours": False}), origin)
        cut = scores.brand_cuts(outcome, spec, forecaster) if name == "dominicks_oj" else {}
        yield {"part": "neighbours", "with": scores.error(outcome), "without": scores.error(without), **cut}


def speed(folder: Path, options: Options) -> dict[str, Any]:
    """From a finished forecast to the quantiles of every level: the dependence, the paths and their sums."""
    source = open_task("m5", folder)
    spec, origin = source.spec, pd.Timestamp(ORIGINS["m5"][-1])
    forecaster, outcome = fitted(spec, source.panel(origin), options, origin)
    hierarchy = Hierarchy(outcome.history, spec.levels, spec.price)

    def quantiles() -> int:
        return len(level_quantiles(hierarchy, with_paths(outcome, forecaster, options.seed, ASKED).paths))

    start = process_time()
    series = quantiles()
    seconds = process_time() - start
    tracemalloc.start()  # in a run of its own, since tracing costs time
    quantiles()
    return {"series": series, "cpu_seconds": seconds, "more_gib": tracemalloc.get_traced_memory()[1] / 2**30}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    sets = list(dict.fromkeys([*SETS, *WITH_NEIGHBOURS]))
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--origins", nargs="+", type=int, help="counted from 1, the earliest; by default all")
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--peers", nargs="*", default=["ets", "chronos-2"])
    parser.add_argument("--settings", type=json.loads, default={}, help="changes to the model's settings, as JSON")
    parser.add_argument("--full-m5", type=Path, help="a folder with M5 at full size, for the speed")
    parser.add_argument("--cache", type=Path, default=Path("out/decisions-peers"))
    parser.add_argument("--results", type=Path, default=Path("out/decisions.jsonl"))
    args = parser.parse_args()
    options = Options(device=args.device, settings=args.settings)

    def record(result: dict[str, Any]) -> None:
        common.append(args.results, result)
        print(json.dumps(result)[:200], file=sys.stderr)

    for name in (name for name in args.sets if any(name in PARTS[part] for part in args.parts)):
        source, origins = open_set(name, args.data)
        if args.earlier:
            panel = source.panel(origins[0])
            origins = [panel.dates[panel.position(origins[0]) - back * source.spec.horizon] for back in (3, 2, 1)]
        for number, origin in enumerate(origins, 1):
            if not args.origins or number in args.origins:
                for result in measure(name, source, origin, options, args):
                    record({"set": name, "origin": f"{origin:%Y-%m-%d}", **result})
    if "speed" in args.parts and args.full_m5:
        record({"set": "m5", "origin": "", "part": "speed", **speed(args.full_m5, options)})
    print(decision_tables.tables(common.latest(args.results, ["part", "set", "origin"])))


if __name__ == "__main__":
    main()
