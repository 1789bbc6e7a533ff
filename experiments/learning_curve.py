"""Does the training budget stop too early? Scores at a quarter of it and at four times it, on tuning windows.

python experiments/learning_curve.py --data DIR
"""

import common
import pandas as pd
from ablation import ORIGINS

from gnban_rdl.forecasters.gnban.training.plans import step_budget
from gnban_rdl.forecasters.protocol import Options

SHARES = (0.25, 1, 4)


def main() -> None:
    args = common.parser(__doc__).parse_args()
    rows = []
    for task, origins in ORIGINS.items():
        spec, panel = common.load(task, args.data)
        origin = pd.Timestamp(origins[-1])
        budget = step_budget(common.run(spec, panel, Options("mean"), origin).history)
        row = {"set": task, "budget, steps": str(budget)}
        for share in SHARES:
            options = Options(device=args.device, settings={"steps": round(share * budget)})
            scores = common.run(spec, panel, options, origin).metrics["scores"]["gnban"]
            row[f"{share:g} times"] = f"{scores['wrmsse_vol']:.4f}"
        rows.append(row)
    print(common.markdown(rows))


if __name__ == "__main__":
    main()
