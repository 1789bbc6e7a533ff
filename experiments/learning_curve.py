"""Does the training budget stop too early? Scores from none of it to four times it, on tuning windows.

python experiments/learning_curve.py --data DIR
"""

import common
import pandas as pd

from gnban_rdl.forecasters.gnban.default.preparing import as_read
from gnban_rdl.forecasters.gnban.default.tuning import step_budget
from gnban_rdl.forecasters.protocol import Options

ORIGINS = {"m5": "2016-01-31", "favorita": "2017-06-12", "rossmann": "2015-02-13"}
SHARES = (0, 0.25, 1, 4)


def main() -> None:
    args = common.parser(__doc__).parse_args()
    rows = []
    for task, day in ORIGINS.items():
        spec, panel = common.load(task, args.data)
        origin = pd.Timestamp(day)
        budget = step_budget(*as_read(common.run(spec, panel, Options("mean"), origin).history).target.shape)
        row = {"set": task, "budget, steps": str(budget)}
        for share in SHARES:
            options = Options(device=args.device, settings={"steps": round(share * budget)})
            scores = common.run(spec, panel, options, origin).metrics["scores"]["gnban"]
            row[f"{share:g} times"] = f"{scores['wrmsse_vol']:.4f}"
        rows.append(row)
    print(common.markdown(rows))


if __name__ == "__main__":
    main()
