"""A forecast in a sentence, and its causes in the user's words."""

import math

import numpy as np

from gnban_rdl.report import dates
from gnban_rdl.report.causes import peak, same
from gnban_rdl.report.figures import LEVEL, figures_of
from gnban_rdl.report.record import STATES
from gnban_rdl.report.views import Context, Views

PATTERNS = {LEVEL: "the level and trend", "seasonal": "the seasonal pattern"}
TITLES = PATTERNS | {
    "effect:neighbours": "the neighbours' prices and promotions",
}
CLOSE = 0.03  # a smaller share of the baseline is not worth a cause
CRYPTIC = 3  # a label of so few characters needs its column's name
VALUE_DIGITS = 6  # float32 holds no more


def title(cause: str) -> str:
    return TITLES.get(cause, cause.removeprefix("effect:"))


def amount(value: float, sign: str = "") -> str:
    """In full, without trailing zeros."""
    return f"{value:{sign},.6f}".rstrip("0").rstrip(".")


def narrate(views: Views) -> list[tuple[str, dict[str, str]]]:
    """For each row: its sentence, and what each cause that moves it stands for."""
    figures = {name: values.tolist() for name, values in figures_of(views).items()}
    peaks = {name: peak(units) for name, units in views.of_kind("cause").items()}
    told = []
    for row in range(len(views)):
        own = {name: values[row] for name, values in figures.items()}
        moving = [name for name in (*peaks, LEVEL) if own.get(f"cause:{name}")]
        causes = {name: _known_cause(views, row, name, peaks) or title(name) for name in moving}
        told.append((_sentence(views, row, own, causes), causes))
    return told


def _sentence(views: Views, row: int, figures: dict[str, float], causes: dict[str, str]) -> str:
    context, state = views.context, _state(views, row)
    forecast, baseline = figures["forecast"], figures["baseline"]
    opening = f"{amount(forecast)} over {context.step.span(context.ahead)}"
    recent = f"the last {context.step.span(context.recent)}"
    if "before" in figures:
        effect = f"{amount(figures['effect'], '+')} against" if figures["effect"] else "the same as"
        return f"Scenario: {opening}, {effect} {amount(figures['before'])} without the changes.{state}"
    if not baseline > 0:
        lack = f" There was no sale in {recent}." if baseline == 0 else f" The sales of {recent} are unknown."
        return f"{opening}.{state or lack}"
    comparison = f"{_distance(forecast, baseline)} the baseline of {amount(baseline)} (the rate of {recent})"
    return f"{opening}, {comparison}.{state or _reasons(figures, causes)}"


def _distance(forecast: float, baseline: float) -> str:
    change = (forecast - baseline) / baseline
    percent = math.floor(100 * abs(change) + 0.5)  # halves round up, as on the page
    return f"{percent:,}% {'above' if change > 0 else 'below'}" if percent else "level with"


def _state(views: Views, row: int) -> str:
    if "state" not in views.facts:
        return ""
    first, last = views.facts["first_sale"][row], views.facts["last_sale"][row]
    match STATES[int(views.facts["state"][row])]:
        case "new" if np.isnan(first):
            return " It is new: it has not sold yet."
        case "new":
            return f" It is new: its first sale is dated {views.context.full_date(first)}."
        case "dormant":
            return f" It is dormant: its last sale is dated {views.context.full_date(last)}."
        case "ended":
            return " It has ended."
        case "closed":
            return " It is closed throughout."
    return ""


def _reasons(figures: dict[str, float], causes: dict[str, str]) -> str:
    """The largest push in the direction of the change, and the largest of a known column if that is another."""
    units = {name: figures[f"cause:{name}"] for name in causes}
    least, change = CLOSE * figures["baseline"], figures["change"]
    main = max(units, key=lambda name: units[name] * change) if units and abs(change) >= least else None
    known = max((name for name in units if name not in PATTERNS), key=lambda name: abs(units[name]), default=None)
    said = {"Largest cause": main}
    if known and known != main and abs(units[known]) >= least:
        said["Also" if main else "Within that"] = known
    return "".join(f" {lead}: {causes[name]} ({amount(units[name], '+')})." for lead, name in said.items() if name)


def _known_cause(views: Views, row: int, name: str, peaks: dict[str, np.ndarray]) -> str | None:
    """A known column by what it holds and when. None for a pattern, or where a group's series hold different values."""
    context, known = views.context, views.arrays.get(f"known:{name}")
    if known is None or np.isnan(value := known[row, peaks[name][row]]):
        return None
    values, column = known[row], title(name)
    if labels := context.categories.get(name):
        if not (label := labels[int(value)]):
            return None
        cryptic = len(label) <= CRYPTIC or label.lower() in ("true", "false")
        others = any(labels[int(code)] for code in set(values[values >= 0].tolist()) - {value})
        return f"{f'{column} ' * cryptic}{label}, {_when(context, values == value)}{', among others' * others}"
    if np.isnan(was := views.facts[f"was:{name}"][row]):
        return None
    if name in context.flags:
        if np.isnan(values).any():
            return None
        if not was and values.any():
            return f"{column}, {_when(context, values == 1)}"
        ahead = f"{values.sum():.0f} of {context.step.span(context.ahead)}"
        return f"{column} on {ahead}, after {was:.0f} of the last {context.recent}"
    holds = values == value
    others = not (holds | same(values, was)).all()
    return f"{column} {_value(value)} from {_value(was)}, {_when(context, holds)}{', among other changes' * others}"


def _value(value: float) -> str:
    return amount(float(f"{value:.{VALUE_DIGITS}g}"))


def _when(context: Context, chosen: np.ndarray) -> str:
    return dates.when(chosen.nonzero()[0].tolist(), context.short_dates[context.shown :], context.step)
