"""New series on M5: some have their history hidden, from training and forecasting alike.

python experiments/cold_start.py --data DIR [--settings JSON] [--earlier]
"""

import json
from collections.abc import Iterator
from dataclasses import replace

import common
import numpy as np
import pandas as pd
from accuracy import ORIGINS

from gnban_rdl.data.panel import Panel
from gnban_rdl.forecasters.gnban.default.forecaster import Pretrained
from gnban_rdl.forecasters.protocol import Options, Prediction
from gnban_rdl.scoring.scorer import Scorer

RECENT_DAYS, NEW_ITEMS, NEW_STORE = 28, 30, "TX_2"


def cases(panel: Panel) -> Iterator[tuple[str, np.ndarray, int]]:
    """Each with its hidden series, and the last days of theirs that stay."""
    rng, items = np.random.default_rng(0), panel.static["item_id"]
    yield "a new store", (panel.static["store_id"] == NEW_STORE).to_numpy(), 0
    yield f"{NEW_ITEMS} new items", items.isin(rng.choice(items.unique(), NEW_ITEMS, replace=False)).to_numpy(), 0
    yield "a tenth of the series, a week old", rng.permutation(len(panel)) < len(panel) // 10, 7


def their_like(young: Panel, observed: int) -> np.ndarray:
    """[series] a series' own recent mean; without one, its item's in the other stores, or else its department's."""
    own = pd.DataFrame(young.target[:, observed - RECENT_DAYS : observed]).mean(axis=1)
    item, department = (own.groupby(young.static[name]).transform("mean") for name in ("item_id", "dept_id"))
    return own.fillna(item).fillna(department).to_numpy()


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--settings", type=json.loads, default={}, help="changes to GNBAN's settings, as JSON")
    parser.add_argument("--earlier", action="store_true", help="windows before the scored ones, for tuning")
    args = parser.parse_args()
    spec, panel = common.load("m5", args.data)
    scores = []
    for origin in pd.to_datetime(ORIGINS["m5"]) - pd.Timedelta(days=3 * spec.horizon * args.earlier):
        observed = panel.position(origin) + 1
        started = panel.select((panel.target[:, :observed] > 0).any(1))
        for case, hidden, days in cases(started):
            unseen = hidden[:, None] & (np.arange(started.observed) < observed - days)
            young = replace(started, target=np.where(unseen, np.float32("nan"), started.target))
            forecaster = Pretrained(Options(device=args.device, settings=args.settings))
            history = young.history(origin, spec.horizon)
            forecaster.fit(history)
            like = np.tile(their_like(young, observed)[:, None], spec.horizon)
            # Scales and weights come from the true history.
            actual = started.target[hidden, observed : observed + spec.horizon]
            scorer = Scorer(started.history(origin, spec.horizon).select(hidden), actual, like[hidden], spec.start)
            for name, mean in {"GNBAN": forecaster.predict(history, ()).mean, "the mean of their like": like}.items():
                scores.append({"hidden": case, "forecast": name, **scorer.scores(Prediction(mean[hidden]))})
    means = pd.DataFrame(scores).groupby(["hidden", "forecast"])[["wrmsse_vol", "wrmsse_uw", "bias"]].mean()
    print(common.markdown(means.round(3).reset_index().to_dict("records")))


if __name__ == "__main__":
    main()
