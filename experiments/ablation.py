"""What each addition to the paper is worth, on windows before the scored ones.

    python experiments/ablation.py --data DIR

Results are appended to --results, and the table covers that whole file.
"""

from itertools import product
from pathlib import Path

import common
import pandas as pd

from gnban_rdl.forecasters.protocol import Options

ORIGINS = {"m5": ["2015-03-29", "2016-01-31"], "favorita": ["2017-06-12"], "rossmann": ["2015-02-13"]}
STEPS = 400
VARIANTS = {
    "all of it": {},
    "no drivers": {"drivers": False},
    "no group nodes": {"groups": False},
    "no last year": {"last_year": False},
    "no dropout": {"dropout": 0},
    "Adam for Muon": {"muon": False},
    "windows drawn evenly": {"volume_power": 0, "half_life": 1e9},
    "no attention": {"model": "base-graph"},
}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="*", choices=ORIGINS, default=list(ORIGINS))
    parser.add_argument("--results", type=Path, default=Path("out/ablation.jsonl"))
    args = parser.parse_args()
    for task in args.sets:
        spec, panel = common.load(task, args.data)
        for (variant, changes), origin in product(VARIANTS.items(), ORIGINS[task]):
            settings = {"steps": STEPS, **changes}
            options = Options(settings.pop("model", "gnban"), device=args.device, settings=settings)
            scores = common.run(spec, panel, options, pd.Timestamp(origin)).metrics["scores"][options.model]
            kept = {name: scores[name] for name in ("wrmsse_vol", "wrmsse_m5")}
            common.append(args.results, {"set": task, "origin": origin, "variant": variant, **kept})
    results = common.latest(args.results, ["set", "origin", "variant"])
    means = results.pivot_table(["wrmsse_vol", "wrmsse_m5"], "variant", "set").reindex(VARIANTS)
    means.columns = [f"{task} {metric}" for metric, task in means.columns]
    print(common.markdown(means.map(common.number, form=".4f").reset_index().to_dict("records")))


if __name__ == "__main__":
    main()
