"""The scores in plain words, and the numbers for their charts."""

from typing import Any

from gnban_rdl.scoring.outcome import Outcome

RULES = {
    "naive": "repeating the last {step}",
    "seasonal-naive": "repeating last year",
    "mean": "the recent average",
    "last-year": "last year with recent growth",
}
LEVEL_WITH = 0.01  # errors closer than this are called equal
COVERAGE_SLACK = 3  # percentage points


def title(model: str, step: str) -> str:
    if (model, step) == ("seasonal-naive", "day"):
        return "repeating the last week"
    return RULES[model].format(step=step) if model in RULES else model


def trust(outcome: Outcome) -> dict[str, Any] | None:
    """None where there are no scores."""
    scores, step = outcome.metrics.get("scores"), outcome.history.step
    if not scores:
        return None
    ours = scores[outcome.model]
    metric = "ntae" if ours.get("wrmsse_vol") is None else "wrmsse_vol"
    ranked = sorted((name for name in scores if scores[name].get(metric) is not None), key=lambda n: scores[n][metric])
    rival = next((name for name in ranked if name in RULES and name != outcome.model), None)
    if rival is None or outcome.model not in ranked:
        tone, verdict = "neutral", "This forecast cannot be compared with a simple rule."
    else:
        tone, verdict = _verdict(ours[metric], scores[rival][metric], title(rival, step))
    pair = [outcome.model, *([rival] if rival else [])]
    return {
        "tone": tone,
        "verdict": verdict,
        "facts": _facts(ours, step),
        "undefined": ours.get("undefined", {}).get("rmsse", 0),
        "metric": metric,
        "models": [
            {"title": title(name, step), "ours": name == outcome.model, "error": scores[name][metric]}
            for name in ranked
        ],
        "pair": [
            {
                "title": title(name, step),
                "steps": [row[metric] for row in scores[name].get("by_step", [])],
                "levels": [[row["level"], row["ntae"]] for row in scores[name].get("by_level", [])],
            }
            for name in pair
        ],
    }


def _verdict(ours: float, theirs: float, rival: str) -> tuple[str, str]:
    if abs(ours - theirs) <= LEVEL_WITH * theirs:
        return "neutral", f"It is no more accurate than the best simple rule, {rival}."
    if ours < theirs:
        return "good", f"Its error is {1 - ours / theirs:.0%} lower than that of the best simple rule, {rival}."
    by = f"{ours / theirs - 1:.0%} " if theirs else ""
    return "poor", f"Take care: its error is {by}higher than that of a simple rule, {rival}."


def _facts(scores: dict[str, Any], step: str) -> list[dict[str, str]]:
    facts = []
    total = next((row["ntae"] for row in scores.get("by_level", []) if row["level"] == "total"), None)
    if total is not None:
        facts.append(("Miss on the total", f"{total:.1f}%", f"of sales, for all series together on a single {step}."))
    if (miss := scores.get("ntae")) is not None:
        facts.append(("Miss on one series", f"{miss:.1f}%", f"of sales, for a single series on a single {step}."))
    if (bias := scores.get("bias")) is not None:
        lean = "as much as" if abs(bias) < 0.05 else "more than" if bias > 0 else "less than"
        facts.append(
            (
                "Bias",
                f"{bias:+z.1f}%".replace("+0.0%", "0.0%").replace("-", "\N{MINUS SIGN}"),
                f"Over the whole period it forecast {lean} was sold.",
            )
        )
    if coverage := {int(name): share for name, share in scores.get("coverage", {}).items() if share is not None}:
        promised = min(coverage, key=lambda width: abs(width - 95))
        gap = coverage[promised] - promised
        reading = "about right" if abs(gap) <= COVERAGE_SLACK else "too narrow" if gap < 0 else "on the safe side"
        note = f"of actual sales fell inside the {promised}% interval: {reading}."
        facts.append(("Interval coverage", f"{coverage[promised]:.1f}%", note))
    return [dict(zip(("label", "value", "note"), fact, strict=True)) for fact in facts]
