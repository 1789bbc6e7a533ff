"""GNBAN on twelve small real sets, beside the peers' scores, and what each of its parts is worth there.

    python experiments/suite.py --data DIR [--variants default "no fine-tuning" ...] [--earlier]

DIR/suite holds a folder for each set, with a long table `data.parquet` and its roles and origins in `meta.json`, and
the peers' scores in `peers.jsonl`. `--earlier` takes windows that end before the first scored one, for tuning.
"""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import common
import numpy as np
import pandas as pd

import gnban_rdl as gnban
from gnban_rdl.data.step import Step

DECILES = np.arange(1, 10) / 10
TOO_LITTLE = -0.5  # a peer with this bias scores well on lumpy data only by forecasting almost nothing
# The parts are taken out of the pretrained network, which has met windows without them.
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no fine-tuning": {"settings": {"steps": 0}},
    "nor group nodes": {"settings": {"steps": 0, "groups": False}},
    "nor attention": {"settings": {"steps": 0}, "model": "base-graph"},
    "nor known columns": {"settings": {"steps": 0, "drivers": False}},
    "nor country": {"settings": {"steps": 0}, "country": None},
}


def windows(folder: Path, earlier: bool) -> Iterator[tuple[dict[str, Any], pd.DataFrame, pd.Timestamp]]:
    """For each origin, a row for every step of each series that has sold, from its first known value on."""
    meta, rows = json.loads((folder / "meta.json").read_text()), pd.read_parquet(folder / "data.parquet")
    step, ids, horizon = Step(meta["step"]), meta["ids"], meta["horizon"]
    dates = step.calendar(rows["date"].min(), step.within((rows["date"].max() - rows["date"].min()).days + 366))
    series = rows.groupby(ids, as_index=False)[ids + meta["static"]].last()
    grid = series.merge(dates.to_frame(name="date"), how="cross").merge(
        rows[[*ids, "date", "y", *meta["known"]]], "left"
    )
    labels = [name for name in meta["known"] if not pd.api.types.is_numeric_dtype(rows[name])]
    grid = grid.assign(y=grid["y"].clip(lower=0), **{name: grid[name].fillna("none") for name in labels})
    if meta["known"]:
        grid[meta["known"]] = grid.groupby(ids)[meta["known"]].ffill()
    grid = grid[grid["y"].notna().groupby([grid[name] for name in ids]).cummax()]
    origins = dates.get_indexer(pd.to_datetime(meta["origins"]))
    for origin in [origins[0] - back * horizon for back in (3, 2, 1)] if earlier else origins:
        if origin >= step.within(60):
            sold = grid["y"].where(grid["date"] <= dates[origin]).groupby([grid[name] for name in ids]).transform("sum")
            yield meta, grid[(sold > 0) & (grid["date"] <= dates[origin + horizon])], dates[origin]


def score(meta: dict[str, Any], rows: pd.DataFrame, origin: pd.Timestamp, **options: Any) -> dict[str, float]:
    """Each series' error is scaled by its changes from step to step, and weighted by its last year's units."""
    ids, start = meta["ids"], perf_counter()
    keys = {"known": meta["known"], "country": meta["country"], "step": meta["step"], **options}
    hidden = rows.assign(y=rows["y"].where(rows["date"] <= origin))
    found = gnban.forecast(hidden, ids, "date", "y", meta["horizon"], quantiles=DECILES, allow_missing=True, **keys)
    seconds = perf_counter() - start

    sales = rows.pivot(index=ids, columns="date", values="y")
    past, actual = (sales.loc[:, chosen] for chosen in (sales.columns <= origin, sales.columns > origin))
    changes = past.where(past.gt(0).cummax(axis=1)).diff(axis=1)
    wide = found.set_index([*ids, "date"]).unstack().reindex(sales.index)
    error = wide["forecast"] - actual
    rmsse = np.sqrt(error.pow(2).mean(axis=1) / changes.pow(2).mean(axis=1))
    misses = ((level, actual - wide[f"q{level}"]) for level in DECILES)
    pinball = sum((2 * miss * (level - miss.lt(0))).mean(axis=1) for level, miss in misses) / len(DECILES)
    covered = wide["q0.1"].le(actual + 0.5) & wide["q0.9"].ge(actual - 0.5)
    defined, weights = np.isfinite(rmsse), past.iloc[:, -Step(meta["step"]).year :].sum(axis=1)
    return {
        "vol": np.average(rmsse[defined], weights=weights[defined]),
        "pinball": np.average((pinball / changes.abs().mean(axis=1))[defined], weights=weights[defined]),
        "bias": error.sum().sum() / actual.sum().sum(),
        "cover80": covered.sum().sum() / actual.count().sum(),
        "seconds": seconds,
    }


def beside_peers(ours: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    errors = peers.pivot(index="set", columns="model", values="vol")
    best = peers[peers["bias"] > TOO_LITTLE].groupby("set")["vol"].min()
    chronos = peers[peers["model"] == "chronos2"].set_index("set")
    columns = {
        "LightGBM": errors["lightgbm"],
        "Chronos-2": errors["chronos2"],
        "GNBAN": ours["vol"],
        "over the best peer": ours["vol"] / best,
        "pinball over Chronos-2's": ours["pinball"] / chronos["pinball"],
        "80% covers": ours["cover80"],
        "bias": ours["bias"],
        "seconds": ours["seconds"],
    }
    return pd.DataFrame(columns).reindex(ours.index)


def show(table: pd.DataFrame) -> None:
    means = np.exp(np.log(table.drop(columns=["bias", "80% covers"], errors="ignore")).mean())
    table = pd.concat([table, means.to_frame("geometric mean").T]).map(common.number, form=".3f")
    print(common.markdown(table.rename_axis("set").reset_index().to_dict("records")), end="\n\n")


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", help="by default all")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--earlier", action="store_true")
    args = parser.parse_args()
    suite = args.data / "suite"
    warnings.simplefilter("ignore", gnban.GnbanWarning)
    results = pd.DataFrame(
        {"set": name, "variant": variant, **score(*window, device=args.device, **VARIANTS[variant])}
        for name in args.sets or sorted(path.parent.name for path in suite.glob("*/meta.json"))
        for window in windows(suite / name, args.earlier)
        for variant in args.variants
    )
    means = results.groupby(["variant", "set"]).mean()
    show(means["vol"].unstack(0)[args.variants])
    if not args.earlier:
        show(beside_peers(means.loc[args.variants[0]], pd.read_json(suite / "peers.jsonl", lines=True)))


if __name__ == "__main__":
    main()
