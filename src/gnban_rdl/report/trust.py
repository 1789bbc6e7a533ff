"""The scores in plain words, and the numbers for their charts.

A miss is forecast minus actual. The error adds up each step's miss without its sign, as a share of sales.
"""

from collections.abc import Sequence
from typing import Any

from gnban_rdl.data.step import Step
from gnban_rdl.report import dates
from gnban_rdl.scoring.outcome import Outcome

RULES = {
    "naive": "repeating the last {step}",
    "seasonal-naive": "repeating {cycle}",
    "mean": "the recent average",
    "last-year": "last year with recent growth",
}
LEVEL_WITH = 0.01  # errors closer than this are called equal
COVERAGE_SLACK = 3  # percentage points
PROMISED = 95  # the interval whose coverage is shown, or the nearest to it

Scores = dict[str, dict[str, Any]]  # by model


def title(model: str, step: Step, ran: Sequence[str] = ()) -> str:
    """A simple rule in words, unless the user ran it by its name."""
    cycle = "the last week" if step.cycle < step.year else "last year"
    return RULES[model].format(step=step.noun, cycle=cycle) if model in RULES and model not in ran else model


def trust(outcome: Outcome) -> dict[str, Any] | None:
    """None where there are no scores."""
    scores, step, model = outcome.metrics.get("scores"), outcome.history.step, outcome.model
    if not scores:
        return None
    ours = scores[model]
    metric = "ntae" if ours.get("wrmsse_vol") is None else "wrmsse_vol"
    errors = {name: scores[name][metric] for name in scores if scores[name].get(metric) is not None}
    tone, verdict = _verdict(errors, model, step, "scaled error" if metric == "wrmsse_vol" else "error")
    rule = _best_rule({name: scores[name].get("ntae") for name in scores}, model)
    levels = _by_level(scores, model, step)
    return {
        "tone": tone,
        "verdict": verdict,
        "beaten": [level["level"] for level in levels if level["beaten"]],
        "facts": _facts(ours, step),
        "undefined": ours.get("undefined", {}).get("rmsse", 0),
        "scaled": metric == "wrmsse_vol",
        "models": [
            {"title": title(name, step, [model]), "ours": name == model, "error": errors[name]}
            for name in sorted(errors, key=errors.__getitem__)
        ],
        "overall": ours.get("ntae"),
        "steps": [
            {"title": title(name, step, [model]), "values": [row["ntae"] for row in scores[name].get("by_step", [])]}
            for name in (model, rule)
            if name
        ],
        "levels": levels,
    }


def over_time(runs: Sequence[Outcome]) -> dict[str, Any] | None:
    """Every model's scores in every window; the models that were run come before the simple rules."""
    if len(runs) < 2:
        return None
    step, windows = runs[0].history.step, dict[Any, Scores]()
    for run in sorted(runs, key=lambda run: run.history.origin):
        windows.setdefault(run.history.origin, {}).update(run.metrics.get("scores", {}))
    ran = list(dict.fromkeys(run.model for run in runs))
    names = dict.fromkeys([*ran, *(name for scores in windows.values() for name in scores)])
    metrics = ("wrmsse_vol", "ntae", "bias")
    table: Scores = {
        name: {metric: [scores.get(name, {}).get(metric) for scores in windows.values()] for metric in metrics}
        for name in names
    }
    scaled = {name: row["wrmsse_vol"] for name, row in table.items() if None not in row["wrmsse_vol"]}
    means = {name: sum(values) / len(values) for name, values in scaled.items()}
    return {
        "origins": [step.written(origin) for origin in windows],
        "short": [dates.short(origin, step) for origin in windows],
        "models": [
            {"model": name, "title": title(name, step, ran), "ran": name in ran, "mean": means.get(name), **table[name]}
            | dict(zip(("tone", "verdict"), _verdict(means, name, step, "mean scaled error"), strict=True))
            for name in names
        ],
    }


def _best_rule(errors: dict[str, float | None], model: str) -> str | None:
    rules = {name: error for name, error in errors.items() if name in RULES and name != model and error is not None}
    return min(rules, key=rules.__getitem__, default=None)


def _verdict(errors: dict[str, Any], model: str, step: Step, measure: str) -> tuple[str, str]:
    rule = _best_rule(errors, model)
    if rule is None or model not in errors:
        return "neutral", "This forecast cannot be compared with a simple rule."
    ours, theirs, rival = errors[model], errors[rule], title(rule, step)
    if abs(ours - theirs) <= LEVEL_WITH * theirs:
        return "neutral", f"It is no more accurate than the best simple rule, {rival}."
    if ours < theirs:
        return "good", f"Its {measure} is {1 - ours / theirs:.0%} lower than that of the best simple rule, {rival}."
    by = f"{ours / theirs - 1:.0%} " if theirs else ""
    return "poor", f"Take care: its {measure} is {by}higher than that of a simple rule, {rival}."


def _by_level(scores: Scores, model: str, step: Step) -> list[dict[str, Any]]:
    """Beside the simple rule that is best at each level."""
    errors = {name: {row["level"]: row["ntae"] for row in scores[name].get("by_level", [])} for name in scores}
    levels = []
    for level, ours in errors[model].items():
        rule = _best_rule({name: errors[name].get(level) for name in errors}, model)
        theirs = errors[rule][level] if rule else None
        beaten = ours is not None and theirs is not None and ours > theirs * (1 + LEVEL_WITH)
        name = level.replace(" x ", " \N{MULTIPLICATION SIGN} ")
        levels.append(
            {"level": name, "ours": ours, "rule": rule and title(rule, step), "theirs": theirs, "beaten": beaten}
        )
    return levels


def _facts(scores: dict[str, Any], step: Step) -> list[tuple[str, str, str]]:
    """A label, a figure and a note each."""
    facts = []
    total = next((row["ntae"] for row in scores.get("by_level", []) if row["level"] == "total"), None)
    if total is not None:
        facts.append(
            ("Error of the total", f"{total:.1f}%", f"of sales, {step.noun} by {step.noun}, all series together.")
        )
    if (error := scores.get("ntae")) is not None:
        facts.append(
            ("Error of one series", f"{error:.1f}%", f"of sales, {step.noun} by {step.noun}, each series alone.")
        )
    if (bias := scores.get("bias")) is not None:
        lean = "as much as" if round(bias, 1) == 0 else "more than" if bias > 0 else "less than"
        figure = f"{bias:+z.1f}%".replace("+0.0%", "0.0%")
        facts.append(("Miss over the period", figure, f"In all, it forecast {lean} was sold."))
    if coverage := {int(name): share for name, share in scores.get("coverage", {}).items() if share is not None}:
        promised = min(coverage, key=lambda width: abs(width - PROMISED))
        gap = coverage[promised] - promised
        reading = "about right" if abs(gap) <= COVERAGE_SLACK else "too narrow" if gap < 0 else "on the safe side"
        note = f"of actual sales fell inside the {promised}% interval: {reading}."
        facts.append(("Interval coverage", f"{coverage[promised]:.1f}%", note))
    return facts
