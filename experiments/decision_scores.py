"""The measurements of decisions.py at one origin. Counts are returned as sums, so that origins can be pooled."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import level_peers
import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.forecasters.protocol import Forecaster
from gnban_rdl.planning.marginals import forecast_distribution
from gnban_rdl.planning.orders import Policy, order_up_to
from gnban_rdl.planning.periods import periods, single_steps
from gnban_rdl.planning.sums import sum_quantiles
from gnban_rdl.planning.what_if import changed
from gnban_rdl.scoring import wspl as metric
from gnban_rdl.scoring.hierarchy import Hierarchy, group_numbers
from gnban_rdl.scoring.outcome import Outcome

SERVICE = 0.95
COVERED = {"day": 7, "week": 2}  # steps of lead time and review in the replay
RECENT = {"day": 28, "week": 8}  # steps behind the textbook rule's mean and sigma
Z = np.linspace(0, 8, 161)  # the textbook rule is tried with each, and read off at our service


def calibration(outcome: Outcome, store: str | None) -> dict[str, list[int]]:
    """Hits and tries: of the 95% quantile of a series' sums, and of the 95% intervals of totals, step by step."""
    history, actual, steps = outcome.history, outcome.actual, len(outcome.dates)
    week = history.step.within(7)
    weeks = [span for span in periods(outcome.dates, week) if span.stop - span.start == week]
    spans = [*weeks, slice(0, steps)]
    [level] = sum_quantiles(outcome.paths, [np.arange(len(history))], spans, [SERVICE])
    sums = np.column_stack([actual[:, span].sum(1) for span in spans])
    served, known = sums <= level[..., 0], ~np.isnan(sums)
    found = {"week": [served[:, :-1].sum(), known[:, :-1].sum()], "horizon": [served[:, -1].sum(), known[:, -1].sum()]}

    # A total holds the series that are known on every step on which any is.
    counted = ~np.isnan(actual).all(0)
    whole = ~np.isnan(actual[:, counted]).any(1)
    levels = {"total": [], **({"store": [store]} if store else {})}
    groupings = [np.where(whole, group_numbers(history.static, by), -1) for by in levels.values()]
    intervals = sum_quantiles(outcome.paths, groupings, single_steps(steps), [0.025, 0.975])
    for name, groups, ends in zip(levels, groupings, intervals, strict=True):
        totals = pd.DataFrame(actual[whole]).groupby(groups[whole]).sum()
        low, high = np.moveaxis(ends[totals.index], -1, 0)
        inside = ((low <= totals) & (totals <= high)).to_numpy()[:, counted]
        found[name] = [inside.sum(), inside.size]
    return {name: list(map(int, counts)) for name, counts in found.items()}


def replay(outcome: Outcome, panel: Panel, forecaster: Forecaster) -> dict[str, Any]:
    """Both rules set an order-up-to level before each period of the held-out window, from the sales up to then.

    A period is served if its sales stay within the level. The safety stock is the level less those sales.
    """
    history, paths = outcome.history, outcome.paths
    covered, recent, series = COVERED[history.step], RECENT[history.step], len(history)
    policy = Policy(np.zeros(series), np.full(series, covered), np.full(series, SERVICE))
    levels, sold = [], []
    for start in range(history.observed, history.observed + history.horizon - covered + 1, covered):
        now = panel.history(panel.dates[start - 1], history.horizon)
        distribution = forecast_distribution(forecaster, now)
        ours = order_up_to(replace(paths, history=now, distribution=distribution), policy)["order_up_to"]
        last = pd.DataFrame(now.target[:, -recent:])
        textbook = covered * last.mean(axis=1).to_numpy() + Z[:, None] * last.std(axis=1).to_numpy() * covered**0.5
        levels.append(np.vstack([ours, np.where(distribution.whole, np.round(textbook), textbook)]))
        sold.append(panel.target[:, start : start + covered].sum(1))
    left = np.hstack(levels) - np.concatenate(sold)  # [ours and each z, series x periods]
    left = left[:, ~np.isnan(left).any(0)]
    return {"periods": left.shape[1], "served": (left >= 0).sum(1).tolist(), "safety": left.sum(1).tolist()}


def wspl(outcome: Outcome, spec: TaskSpec, peers: list[str], cache: Path) -> dict[str, Any]:
    """By level. A peer's quantiles are rounded to whole units at the levels where that helps it."""
    hierarchy = Hierarchy(outcome.history, spec.levels, spec.price)
    found = {"gnban": metric.wspl(hierarchy, outcome.actual, outcome.paths)}
    for peer in peers:
        quantiles = level_peers.level_quantiles(peer, outcome.history, hierarchy, cache)
        scored = [metric.quantile_wspl(hierarchy, outcome.actual, each) for each in (quantiles, quantiles.round())]
        found[peer] = np.min(scored, axis=0).tolist()
    return {"levels": [name for name, _ in hierarchy.levels], "wspl": found}


def error(outcome: Outcome) -> float:
    return outcome.metrics["scores"][outcome.model]["wrmsse_vol"]


def brand_cuts(outcome: Outcome, spec: TaskSpec, forecaster: Forecaster) -> dict[str, list[float]]:
    """For a cut of 30% on each brand in turn, the change in its own units and in the other brands', in percent."""
    brands, before = outcome.history.static["brand"], outcome.prediction.mean.sum(1)
    found: dict[str, list[float]] = {"own": [], "others": []}
    for brand in brands.unique():
        history, _, _ = changed(spec, outcome.history, pd.DataFrame({"brand": [brand], "price": ["-30%"]}))
        after = forecast_distribution(forecaster, history).mean().sum(1)
        for name, series in (("own", brands == brand), ("others", brands != brand)):
            found[name].append(float(100 * (after[series].sum() / before[series].sum() - 1)))
    return found
