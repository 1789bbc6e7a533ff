"""What a series' own sales say of it: whether it is new, dormant or ended, and whether it seems out of stock."""

import numpy as np

from gnban_rdl.report.views import Context, recent_steps
from gnban_rdl.scoring.outcome import Outcome

STATES = ("", "new", "dormant", "ended", "closed")
DORMANT = 3  # times the baseline's steps without a sale
CHANCE = 0.001
LEAST_SALES = 5  # steps with a sale before a run; fewer say too little about how often it sells
CLOSED = 0.01  # where the known columns leave less of the forecast than this, no sale was expected
BLOCK = 2048  # series at a time
STOCKOUT_RULE = (
    f"A run without a sale that would happen less than once in {1 / CHANCE:,.0f} times if the series sold as often as "
    "it did before. Open ones come first. An unannounced delisting or closure looks the same."
)


def record(outcome: Outcome, context: Context) -> dict[str, np.ndarray]:
    """Each is [series]. `state` counts in STATES and dates count in the calendar; NaN where there is none."""
    blocks = [_block(outcome, context, slice(row, row + BLOCK)) for row in range(0, len(outcome.history), BLOCK)]
    facts = {name: np.concatenate([block[name] for block in blocks]).astype(float) for name in blocks[0]}
    if np.isnan(facts["first_sale"]).all() and np.isnan(outcome.history.target).all():
        facts["state"][:] = 0  # forecasts can be scored without any history, which says nothing of a series
    return facts


def _block(outcome: Outcome, context: Context, rows: slice) -> dict[str, np.ndarray]:
    history, observed = outcome.history, context.observed
    target = history.target[rows]
    sold = target > 0
    ever = sold.any(axis=1)
    first, last = sold.argmax(axis=1), observed - 1 - sold[:, ::-1].argmax(axis=1)

    start = max(0, observed - context.step.year - context.shown)  # a run that began earlier is no stock-out
    actual = target[:, :0] if outcome.actual is None else outcome.actual[rows]
    if actual.size and "drivers" in outcome.prediction.parts:
        actual = np.where(outcome.prediction.parts["drivers"][rows] < CLOSED, np.nan, actual)
    sales = np.hstack([target[:, start:], actual])
    shut, ended = np.zeros(len(target), bool), history.ended[rows]
    if (closed := history.closed) is not None:
        shut[:] = closed[rows, observed:].all(axis=1)
        closed = closed[rows, start : start + sales.shape[1]]
        sales[:, : closed.shape[1]][closed] = np.nan

    recent = recent_steps(context.step)
    states = {
        "ended": ended,
        "closed": shut,
        "new": ~ever | (first >= max(observed - recent, recent)),
        "dormant": (last < observed - DORMANT * recent) & (target[:, -recent:] == 0).any(axis=1),
    }
    runs = _stockouts(sales, observed - 1 - start, context.shown, ~shut & ~ended)
    return {
        "state": np.select(list(states.values()), [STATES.index(state) for state in states]),
        "first_sale": np.where(ever, first, np.nan),
        "last_sale": np.where(ever, last, np.nan),
        **runs,
        "run_first": runs["run_first"] + start,
        "run_last": runs["run_last"] + start,
    }


def _stockouts(sales: np.ndarray, origin: int, evidence: int, listed: np.ndarray) -> dict[str, np.ndarray]:
    """Test each series' open run of zeros, or else its longest that reaches `origin` or comes after it."""
    zeros = np.cumsum(sales == 0, axis=1, dtype=np.int32)
    run = (zeros - np.maximum.accumulate(np.where(sales > 0, zeros, 0), axis=1))[:, origin:]  # since the last sale
    final = np.full(len(sales), sales.shape[1] - 1)
    still, past = (_test(sales, zeros, run, origin, end, evidence) for end in (final, origin + run.argmax(axis=1)))
    is_open = ~np.isnan(still["run"]) | (past["run_last"] == final)
    found = {name: np.where(np.isnan(still["run"]), past[name], still[name]) for name in still} | {"run_open": is_open}
    return {name: np.where(listed & ~np.isnan(found["run"]), values, np.nan) for name, values in found.items()}


def _test(
    sales: np.ndarray, zeros: np.ndarray, run: np.ndarray, origin: int, last: np.ndarray, evidence: int
) -> dict[str, np.ndarray]:
    """The run that ends at `last`, judged by the `evidence` steps before it. Its length is NaN if it may be chance."""
    rows = np.arange(len(sales))
    length = run[rows, last - origin]
    first = (zeros > (zeros[rows, last] - length)[:, None]).argmax(axis=1)
    steps = first[:, None] - np.arange(1, evidence + 1)
    before = np.where(steps >= 0, sales[rows[:, None], steps.clip(min=0)], np.nan)
    seen, selling = np.count_nonzero(~np.isnan(before), axis=1), np.count_nonzero(before > 0, axis=1)
    chance = (1 - selling / (seen + 1)) ** length  # the extra step keeps a short history from certainty
    return {
        "run": np.where((chance < CHANCE) & (selling >= LEAST_SALES), length, np.nan),
        "run_first": first,
        "run_last": last,
        "run_seen": seen,
        "run_selling": selling,
        "lost": length * np.nansum(before, axis=1) / np.maximum(seen, 1),
    }
