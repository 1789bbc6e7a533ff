"""Hand-made outcomes for the tests of the report."""

import numpy as np
import pandas as pd
from panels import column

from gnban_rdl.data.panel import History
from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.protocol import QUANTILES, Prediction
from gnban_rdl.scoring.outcome import Outcome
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
    history = History(keys, keys.assign(**(static or {})), step, known, target, columns, **fields)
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
