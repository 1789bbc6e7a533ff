"""The GNBAN paper's two figures on Favorita: three series decomposed, and the parts' shares beside its 63/21/16.

    python experiments/figures.py --data DIR        # trains by the paper's recipe
    python experiments/figures.py --run FOLDER      # reads the output of `gnban run TASK --recipe paper`

The three series stand at the 99th, 90th and 75th percentile of forecast volume, so accuracy plays no part in the
choice. A part's share is its mean absolute value before the softplus, over the sum of the three parts' means.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

import common
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gnban_rdl as gnban
from gnban_rdl.cli.options import training

PUBLISHED = {"trend": 63, "seasonal": 21, "generic": 16}
COLOURS = {"trend": "#2a9d8f", "seasonal": "#e9a93a", "generic": "#9aa3b2"}
PARTS = list(PUBLISHED)
PERCENTILES = (0.99, 0.9, 0.75)


def examples(forecast: pd.DataFrame) -> dict[str, pd.DataFrame]:
    ids = list(forecast.columns[: forecast.columns.get_loc("date")])
    series = forecast.groupby(ids, observed=True).ngroup()
    ranked = forecast["forecast"].groupby(series).sum().sort_values().index
    chosen = [forecast[series == ranked[round(share * (len(ranked) - 1))]] for share in PERCENTILES]
    return {"\n".join(f"{column} {rows[column].iloc[0]}" for column in ids): rows for rows in chosen}


def magnitudes(groups: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.DataFrame({name: rows[PARTS].abs().mean() for name, rows in groups.items()}).T


def shares(sizes: pd.DataFrame) -> pd.DataFrame:
    return 100 * sizes.div(sizes.sum(axis=1), axis=0)


def decomposition_figure(series: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    panels = figure.subplots(2, len(series), sharex=True, squeeze=False)
    for (name, rows), (top, bottom) in zip(series.items(), panels.T, strict=True):
        days = np.arange(1, len(rows) + 1)
        top.plot(days, np.log1p(rows["actual"]), "o-", color="black", markersize=3, label="actual")
        top.plot(days, np.log1p(rows["forecast"]), "o-", color="darkorange", markersize=3, label="forecast")
        top.set_title(name.replace("\n", ", "), fontsize=10)
        for part in PARTS:
            bottom.plot(days, rows[part], color=COLOURS[part], label=part)
        bottom.axhline(0, color="grey", linewidth=0.5)
        bottom.set(xlabel="days ahead", xticks=days[:: len(days) // 8 + 1])
    for axes, label in zip(panels[:, 0], ("log1p of sales", "part, before the softplus"), strict=True):
        axes.set_ylabel(label)
        axes.legend()
    return figure


def shares_figure(sizes: pd.DataFrame, percentages: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11.5, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[4, 5])
    style = {"color": [COLOURS[part] for part in PARTS], "rot": 0, "fontsize": 7.5}
    sizes.plot.bar(ax=left, title="Mean absolute contribution a day", **style)
    percentages.plot.bar(ax=right, title="Share of the total, %", stacked=True, legend=False, width=0.7, **style)
    for bars in right.containers:
        right.bar_label(bars, fmt=lambda share: f"{share:.0f}" if share >= 4 else "", label_type="center")
    return figure


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="holds favorita/")
    source.add_argument("--run", type=Path, help="a finished output folder")
    parser.add_argument("--set", action="append", metavar="NAME=VALUE", help="a change to the recipe")
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--device", help="cpu or cuda; by default a GPU where there is one")
    parser.add_argument("--out", type=Path, default=Path("out/figures"))
    args = parser.parse_args()

    if args.run:
        forecast = pd.read_parquet(args.run / "forecast.parquet")
    else:
        options = training("paper", args.seed, args.device, args.set)
        forecast = gnban.run("favorita", args.data / "favorita", **options).forecast
    if "level" in forecast or not {"actual", *PARTS} <= set(forecast):
        parser.error("the folder must come from `gnban run TASK --model gnban --recipe paper`")

    series = examples(forecast)
    sizes = magnitudes(series | {"all series": forecast})
    percentages = shares(pd.concat([sizes, pd.DataFrame(PUBLISHED, index=["the paper"])]))
    args.out.mkdir(parents=True, exist_ok=True)
    decomposition_figure(series).savefig(args.out / "decomposition.png", dpi=110)
    shares_figure(sizes, percentages).savefig(args.out / "shares.png", dpi=110)
    rows = [
        {"series": name.replace("\n", ", ")} | {f"{part} %": f"{row[part]:.0f}" for part in PARTS}
        for name, row in percentages.iterrows()
    ]
    print(f"{common.markdown(rows)}\n\nWrote decomposition.png and shares.png in {args.out}")


if __name__ == "__main__":
    main()
