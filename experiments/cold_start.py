"""New series: a tenth of M5's are hidden until 7 days before the origin, from training and forecasting alike.

python experiments/cold_start.py --data DIR
"""

from dataclasses import replace

import common
import numpy as np
import pandas as pd
from accuracy import ORIGINS

from gnban_rdl.forecasters.protocol import Options, Prediction
from gnban_rdl.scoring.scorer import Scorer

SEEN_DAYS = 7


def main() -> None:
    args = common.parser(__doc__).parse_args()
    spec, panel = common.load("m5", args.data)
    hidden = np.random.default_rng(0).permutation(len(panel)) < len(panel) // 10
    scores = []
    for origin in map(pd.Timestamp, ORIGINS["m5"]):
        observed = panel.position(origin) + 1
        unseen = hidden[:, None] & (np.arange(panel.observed) < observed - SEEN_DAYS)
        young = replace(panel, target=np.where(unseen, np.float32("nan"), panel.target))
        outcome = common.run(spec, young, Options(device=args.device), origin)
        week = pd.Series(panel.target[:, observed - SEEN_DAYS : observed].mean(1))
        forecasts = {
            "GNBAN": outcome.prediction.mean,
            "their own 7-day mean": np.tile(week.to_numpy()[:, None], spec.horizon),
            "their department's 7-day mean": np.tile(
                week.groupby(panel.static["dept_id"]).transform("mean").to_numpy()[:, None], spec.horizon
            ),
        }
        # Scales and weights come from the true history.
        history, actual = panel.history(origin, spec.horizon).select(hidden), outcome.actual[hidden]
        scorer = Scorer(history, actual, outcome.baselines["naive"][hidden], spec.start)
        scores += [{"forecast": name, **scorer.scores(Prediction(mean[hidden]))} for name, mean in forecasts.items()]
    means = pd.DataFrame(scores).groupby("forecast")[["wrmsse_vol", "wrmsse_uw", "bias"]].mean()
    print(common.markdown(means.round(3).reset_index().to_dict("records")))


if __name__ == "__main__":
    main()
