"""The results of decisions.py as Markdown tables."""

from typing import Any

import common
import numpy as np
import pandas as pd

RATES = {"week": "a week's sum", "horizon": "the horizon's sum", "store": "store totals", "total": "grand total"}


def tables(results: pd.DataFrame) -> str:
    makers = {"sums": sums, "wspl": wspl, "neighbours": neighbours, "speed": speed}
    return "\n\n".join(common.markdown(makers[part](runs)) for part, runs in results.groupby("part", sort=False))


def sums(results: pd.DataFrame) -> list[dict[str, Any]]:
    rows, ratios = [], []
    for name, runs in results.groupby("set", sort=False):
        served, safety = np.sum(runs["served"].tolist(), 0), np.sum(runs["safety"].tolist(), 0)
        # The least stock with which the textbook rule serves as many periods, between two of the values of z tried.
        reached, first = np.unique(served[1:], return_index=True)
        ratios.append(safety[0] / np.interp(served[0], reached, safety[1:][first]))
        replayed = {"replay: service": f"{100 * served[0] / runs['periods'].sum():.1f}"}
        rows.append({"set": name, **_rates(runs), **replayed, "safety stock": f"{ratios[-1] - 1:+.0%}"})
    overall = f"{np.exp(np.log(ratios).mean()) - 1:+.0%}"
    return [*rows, {"set": "pooled", **_rates(results), "replay: service": "", "safety stock": overall}]


def _rates(runs: pd.DataFrame) -> dict[str, str]:
    counts = {title: runs[name].dropna().tolist() if name in runs else [] for name, title in RATES.items()}
    pooled = {title: np.sum([[0, 0], *pairs], 0) for title, pairs in counts.items()}
    return {title: f"{100 * hits / tries:.1f}" if tries else "" for title, (hits, tries) in pooled.items()}


def wspl(results: pd.DataFrame) -> list[dict[str, Any]]:
    """Over the origins at which every model was run."""
    models = max(results["wspl"], key=len)
    runs = [pd.DataFrame(run, results["levels"].iloc[0]) for run in results["wspl"] if len(run) == len(models)]
    table = sum(runs) / len(runs)
    table.loc[f"all levels, {len(runs)} of the origins"] = table.mean()
    return [{"level": level, **row.map("{:.4f}".format)} for level, row in table.iterrows()]


def neighbours(results: pd.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for name, runs in results.groupby("set", sort=False):
        on, off = runs["with"].mean(), runs["without"].mean()
        row = {"set": name, "with": f"{on:.4f}", "without": f"{off:.4f}", "change": f"{on / off - 1:+.1%}"}
        for side in ("own", "others"):
            cuts = pd.DataFrame(runs[side].dropna().tolist() if side in runs else []).mean()
            row[f"a cut of 30%: {side}"] = f"{cuts.min():+.1f}% to {cuts.max():+.1f}%" if len(cuts) else ""
        rows.append(row)
    return rows


def speed(results: pd.DataFrame) -> list[dict[str, Any]]:
    run = results.iloc[-1]
    return [{"series": f"{run['series']:,.0f}", "CPU s": f"{run['cpu_seconds']:.1f}", "GiB": f"{run['more_gib']:.2f}"}]
