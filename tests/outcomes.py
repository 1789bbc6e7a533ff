"""Hand-made outcomes for the tests of the report."""

from dataclasses import replace

import numpy as np
import pandas as pd
from panels import column

from gnban_rdl.data.panel import History
from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.protocol import QUANTILES, Prediction
from gnban_rdl.scoring.outcome import Outcome, Scenario
from gnban_rdl.scoring.scorer import Scorer

HOSTILE = "</script><b>x"
NODE_LAGS = np.array([[21, 15], [14, 8], *([lag, lag] for lag in range(7, 0, -1))])


def make_outcome(target, prediction, actual=None, columns=(), step="day", horizon=None, static=None, **fields):
    """Series n is item `i{n // 2}` of store `A` or `B`; the first item has a hostile name."""
    target = np.asarray(target, np.float32)
    (series, observed), steps = target.shape, prediction.mean.shape[1]
    items = [f"i{n // 2}" if n > 1 else HOSTILE for n in range(series)]
    keys = pd.DataFrame({"store": np.resize(["A", "B"], series), "item": items})
    dates = Step(step).calendar(pd.Timestamp("2024-01-01"), observed + steps)
    known = dates[: observed + (horizon or steps)]
    history = History(keys, keys.assign(**(static or {})), Step(step), known, target, columns, **fields)
    baselines, scores = {"naive": np.nan_to_num(target[:, [-1] * steps])}, {}
    if actual is not None:
        actual = np.asarray(actual, np.float32)
        scorer = Scorer(history, actual, baselines["naive"])
        scores = {"model": scorer.scores(prediction), "naive": scorer.scores(Prediction(baselines["naive"]))}
    return Outcome(
        "shop", "model", "units", history, dates[observed:], prediction, actual, baselines, {"scores": scores}
    )


def from_factors(level, effects=None, **blocks):
    """A prediction by the default recipe; a block that is not given is 1."""
    level = np.asarray(level, np.float32)
    effects = {name: np.float32(factor) + 0 * level for name, factor in (effects or {}).items()}
    parts = {name: np.float32(blocks.get(name, 1)) + 0 * level for name in ("trend", "seasonal", "generic")}
    parts = {"level": level, **parts, "drivers": np.prod([np.ones_like(level), *effects.values()], axis=0)}
    return Prediction(np.prod(list(parts.values()), axis=0), parts=parts, effects=effects)


def full_outcome(series=8, observed=60, steps=7, scored=True, **options):
    """With everything that a model can give. Series n sells about 10 (n + 1) a step."""
    rng = np.random.default_rng(0)
    level = 10.0 * np.arange(1, series + 1)[:, None]
    price = rng.uniform(1, 2, (series, observed + steps))
    sales = rng.poisson(level * 1.5 / price).astype(np.float32)
    blocks = {name: rng.lognormal(0, 0.05, (series, steps)) for name in ("trend", "seasonal", "generic")}
    made = from_factors(level.repeat(steps, 1), {"price": 1.5 / price[:, observed:]}, **blocks)
    prediction = Prediction(
        made.mean,
        {level: made.mean * (0.5 + level) for level in QUANTILES},
        made.parts,
        made.effects,
        {name: rng.dirichlet(np.ones(len(NODE_LAGS)), series) for name in blocks},
        NODE_LAGS,
    )
    return make_outcome(
        sales[:, :observed],
        prediction,
        sales[:, observed:] if scored else None,
        (column("price", price[:, : observed + options.get("horizon", steps)], series),),
        static={"aisle": ["dairy" if n < 4 else "fruit" for n in range(series)]},
        **options,
    )


def steady(series=8, **options):
    """Series n sold n + 1 a day, and is forecast 10 (n + 1) for one day."""
    size = np.arange(1.0, series + 1)[:, None]
    static = {"aisle": ["dairy" if n < 4 else "fruit" for n in range(series)]}
    return make_outcome(size.repeat(30, 1), Prediction(10 * size), static=static, **options)


def what_if():
    """The second series sells 20% more, and earns 60 more."""
    outcome = full_outcome(scored=False)
    before = outcome.prediction.mean.copy()
    before[1] /= 1.2
    revenue = {"revenue_before": 100.0, "revenue_after": 100.0 + 60 * (np.arange(8) == 1), "unusual": np.arange(8) == 1}
    scenario = Scenario(outcome.history, before, (f"price -10% for {HOSTILE}.",), ("It was never so low.",))
    return replace(outcome, scenario=scenario, tables={"what_if": outcome.history.keys.assign(**revenue)})


def planned():
    """Series n orders 6 n, and its elasticity is -n / 2."""
    outcome, n = full_outcome(scored=False), np.arange(8)
    orders = {"lead_time": 5, "review": 2, "service": 0.95, "demand": 70.5, "safety_stock": 9.5, "order_up_to": 80}
    response = {"price": 1.5, "elasticity": -n / 2, "own_evidence": 0.25, "cut_10": 44.6, "rise_10": -28.4}
    keys = outcome.history.keys
    return replace(
        outcome, tables={"orders": keys.assign(**orders, order=6 * n), "elasticity": keys.assign(**response)}
    )


def backtested():
    """Two series sell 10 a day. In window n of two days, `low` is n too low and `high` 2 n too high."""
    runs = []
    for window in (1, 2):
        history = np.tile([10, 14], (2, 14 + window))
        for model, miss in (("low", -window), ("high", 2 * window)):
            run = make_outcome(history, Prediction(np.full((2, 2), 10.0 + miss)), np.full((2, 2), 10))
            run.metrics["scores"][model] = run.metrics["scores"].pop("model")
            runs.append(replace(run, model=model))
    return replace(runs[2], runs=tuple(runs))


def linked():
    """The third series draws on the fourth."""
    outcome, adjacency = full_outcome(step="week", horizon=1), np.full((8, 8), 1 / 8)
    adjacency[2] = 1 / 16 + np.eye(8)[3] / 2
    return replace(outcome, prediction=Prediction(outcome.prediction.mean, adjacency=adjacency))
