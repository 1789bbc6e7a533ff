"""Do the parts mean what their names say? Correlations of their logs with the simulator's truth, and between seeds.

python experiments/parts.py --data DIR
"""

import common
import numpy as np
from accuracy import ORIGINS

import gnban_rdl
from gnban_rdl.forecasters.protocol import Options


def correlation(first: np.ndarray, second: np.ndarray, centred: bool = False) -> str:
    """Of the logs, over all series and open days. A centred factor is taken against its series' own mean."""
    is_open = (first > 0) & (second > 0)
    logs = [np.log(np.where(is_open, factor, 1)) for factor in (first, second)]
    logs = [log - centred * log.mean(1, keepdims=True) for log in logs]
    return f"{np.corrcoef(logs[0][is_open], logs[1][is_open])[0, 1]:.3f}"


def against_truth(device: str | None) -> list[dict[str, str]]:
    retailer = gnban_rdl.simulate()
    outcome = common.run(retailer.spec, retailer.panel(), Options(device=device))
    rows = outcome.history.keys.merge(outcome.dates.to_frame(name="date"), how="cross")
    truth = rows.merge(retailer.truth, how="left")
    prediction = outcome.prediction
    pairs = {
        "seasonal": (prediction.parts["seasonal"], truth["weekly"] * truth["yearly"]),
        "promotion": (prediction.effects["promotion"], truth["promotion"]),
        "price": (prediction.effects["price"], truth["price"]),
    }
    # The model's factors are relative to a series' recent level, the simulator's to a fixed one: hence centred.
    return [
        {"part": name, "with the truth": correlation(ours, true.to_numpy().reshape(ours.shape), centred=True)}
        for name, (ours, true) in pairs.items()
    ]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="*", choices=ORIGINS, default=list(ORIGINS))
    args = parser.parse_args()
    print(common.markdown(against_truth(args.device)), end="\n\n", flush=True)
    rows = []
    for task in args.sets:
        spec, panel = common.load(task, args.data)
        one, other = (common.run(spec, panel, Options(seed=s, device=args.device)).prediction.parts for s in (42, 43))
        rows.append({"two seeds on": task, **{name: correlation(one[name], other[name]) for name in one}})
    if rows:
        print(common.markdown(rows))


if __name__ == "__main__":
    main()
