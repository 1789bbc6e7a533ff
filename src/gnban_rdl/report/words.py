"""A forecast in one sentence."""

import numpy as np

from gnban_rdl.data.columns import NO_LABEL
from gnban_rdl.report.split import Part, split
from gnban_rdl.report.views import RECENT, Views

CAUSES = {
    "trend": "the trend",
    "seasonal": "the seasonal pattern",
    "generic": "other patterns in its history",
    "drivers": "the known columns",
}
CLOSE = 0.03  # a smaller change is not worth a cause


def amount(value: float) -> str:
    if abs(value) >= 1e6:
        return f"{value / 1e6:,.2f}M"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2):.3g}"


def span(steps: int, step: str) -> str:
    return f"{steps} {step}{'s' * (steps != 1)}"


def sentences(views: Views) -> list[str]:
    totals, recent = views.arrays["forecast"].sum(axis=1, dtype=np.float64), views.recent()
    period = span(len(views.context.dates), views.context.step)
    # The paper's parts have no level that means "usual", so they are set against recent sales too.
    shares = split(views) if "part:level" in views.arrays else None
    lines = []
    for row, total in enumerate(totals):
        if shares is None:
            verdict = _against_recent(total, recent[row], span(RECENT[views.context.step], views.context.step))
        else:
            verdict = _against_level(views, row, total, shares.level[row].sum(), shares.parts)
        lines.append(f"{amount(total)} over {period}: {verdict}.")
    return lines


def _distance(total: float, reference: float) -> str:
    change = total / reference - 1
    if abs(change) < CLOSE:
        return "close to"
    return f"{change + 1:,.1f} times" if change >= 1 else f"{abs(change):.0%} {'above' if change > 0 else 'below'}"


def _against_recent(total: float, recent: float, period: str) -> str:
    if np.isnan(recent):
        return "it has no recent sales data to compare with"
    if recent == 0:
        return f"it sold nothing in the last {period}"
    return f"{_distance(total, recent)} its rate in the last {period}"


def _against_level(views: Views, row: int, total: float, level: float, parts: list[Part]) -> str:
    if level <= 0:
        return "its usual level is zero"
    verdict = f"{_distance(total, level)} its usual level"
    if abs(total / level - 1) < CLOSE:
        return verdict
    pushes = np.array([part.units[row].sum() for part in parts]) * np.sign(total - level)
    how = "mostly from" if pushes.max() > pushes.clip(min=0).sum() / 2 else "led by"
    return f"{verdict}, {how} {_cause(views, row, parts[pushes.argmax()], np.sign(total - level))}"


def _cause(views: Views, row: int, part: Part, direction: float) -> str:
    """Name a known column by what it holds on the step where it pushes hardest."""
    if part.name in CAUSES:
        return CAUSES[part.name]
    column, known = part.title, views.arrays.get(f"known:{part.title}")
    value = np.nan if known is None else known[row, (part.units[row] * direction).argmax()]
    if known is None or np.isnan(value):
        return column
    if column in views.context.categories:
        label = views.context.categories[column][int(value)]
        return column if label == NO_LABEL else f"{column} ({label})"
    before = views.arrays[f"before:{column}"][row, 0]
    if np.isin(known[row], (0, 1)).all() and not before > 1:
        return column if value else f"{views.context.step}s without {column}"
    if np.isnan(before) or np.isclose(value, before, rtol=0.005):
        return column
    return f"the {'lower' if value < before else 'higher'} {column} ({amount(value)}, from {amount(before)})"
