"""A forecast in a sentence, and its causes in the user's words."""

import math

import numpy as np

from gnban_rdl.report import dates
from gnban_rdl.report.causes import peak, same
from gnban_rdl.report.figures import LEVEL, figures_of
from gnban_rdl.report.record import STATES
from gnban_rdl.report.views import Context, Views

PATTERNS = {LEVEL: "the level and trend", "seasonal": "the seasonal pattern"}
WORDS = PATTERNS | {"effect:neighbours": "the neighbours' prices and promotions"}
CLOSE = 0.03  # a smaller share of the baseline is not worth a cause
CRYPTIC = 3  # a label of so few characters needs its column's name


def title(cause: str) -> str:
    return PATTERNS[cause].removeprefix("the ") if cause in PATTERNS else cause.removeprefix("effect:")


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
        causes = {name: _known_cause(views, row, name, peaks) or WORDS.get(name, title(name)) for name in moving}
        told.append((_sentence(views, row, own, causes), causes))
    return told


def _sentence(views: Views, row: int, figures: dict[str, float], causes: dict[str, str]) -> str:
    context, state = views.context, _state(views, row)
    forecast, baseline = figures["forecast"], figures["baseline"]
    opening = f"{amount(forecast)} over {context.step.span(context.ahead)}"
    recent = f"the last {context.recent_span}"
    if "before" in figures:
        effect = figures["effect"]
        gap = f"{amount(abs(effect))} {'more' if effect > 0 else 'less'} than" if effect else "the same as"
        return f"Scenario: {opening}, {gap} the {amount(figures['before'])} without the changes.{state}"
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
    """The largest push in the direction of the change, and one more that is worth telling: a known column if any."""
    units = {name: figures[f"cause:{name}"] for name in causes}
    least, change = CLOSE * figures["baseline"], figures["change"]
    main = max(units, key=lambda name: units[name] * change) if units and abs(change) >= least else None
    others = [name for name in units if name != main and abs(units[name]) >= least and (main or name not in PATTERNS)]
    other = max(others, key=lambda name: (name not in PATTERNS, abs(units[name])), default=None)
    said = {"Largest cause": main, "Also" if main else "Within that": other}
    return "".join(f" {lead}: {causes[name]} ({amount(units[name], '+')})." for lead, name in said.items() if name)


def _known_cause(views: Views, row: int, name: str, peaks: dict[str, np.ndarray]) -> str | None:
    """A known column by what it holds and when. None for a pattern, or where a group's series hold different values."""
    context, known = views.context, views.arrays.get(f"known:{name}")
    if known is None or np.isnan(value := known[row, peaks[name][row]]):
        return None
    values, column, was = known[row], title(name), views.facts[f"was:{name}"][row]
    if labels := context.categories.get(name):
        held = [labels[int(code)] if code >= 0 else "" for code in values.tolist()]
        return _label(context, column, held, peaks[name][row], was)
    if np.isnan(was) or (name in context.flags and np.isnan(values).any()):
        return None
    if name in context.flags:
        return (
            _count(context, column, values.sum(), was)
            if was or not values.any()
            else f"{column}, {_when(context, values)}"
        )
    holds = values == value
    others = not (holds | same(values, was)).all()
    return f"{column} {_value(value)} from {_value(was)}, {_when(context, holds)}{', among other changes' * others}"


def _label(context: Context, column: str, labels: list[str], strongest: int, was: float) -> str:
    """The label nearest to the step of the strongest push, which may be its eve."""
    steps = [step for step, label in enumerate(labels) if label]
    if was > 0 and not labels[strongest]:
        return _count(context, column, len(steps), was)
    if not steps:
        return f"{column} close to these {context.step.plural}"
    label = labels[min(steps, key=lambda step: abs(step - strongest))]
    cryptic = len(label) <= CRYPTIC or label.lower() in ("true", "false")
    when, others = _when(context, np.array(labels) == label), len(set(labels) - {""}) > 1
    return f"{f'{column} ' * cryptic}{label}, {when}{', among others' * others}"


def _count(context: Context, column: str, ahead: float, was: float) -> str:
    often = "more" if ahead * context.recent > was * context.ahead else "less"
    span = context.step.span(context.ahead)
    return f"{column} {often} often, on {ahead:.0f} of {span} after {was:.0f} of the last {context.recent}"


def _value(value: float) -> str:
    """With its cents, or with four digits where it is small."""
    return amount(round(float(value), 2) if abs(value) >= 10 else float(f"{value:.4g}"))


def _when(context: Context, chosen: np.ndarray) -> str:
    return dates.when(chosen.nonzero()[0].tolist(), context.short_dates[context.shown :], context.step)
