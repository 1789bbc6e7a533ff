"""Dates as a planner writes them."""

from collections.abc import Sequence
from datetime import datetime

from gnban_rdl.data.step import Step

MOST_STRETCHES = 2  # more are counted, not listed


def short(date: datetime, step: Step) -> str:
    """For an axis or a sentence: "24 Nov", "24 Nov 14:00", "Nov 2024", "Q4 2024"."""
    if step is Step.QUARTER and date.month % step.months == (date.day == 1):  # a calendar quarter's first or last day
        return f"Q{(date.month - 1) // step.months + 1} {date.year}"
    if step.months:
        return f"{date:%b %Y}"
    return f"{date.day} {date:%b}" + (f" {date:%H:%M}" if step is Step.HOUR else f" {date.year}" if step.weeks else "")


def full(date: datetime, step: Step) -> str:
    """With the year, and the weekday where it matters."""
    if step.weeks or step.months:
        return short(date, step)
    return f"{date:%a} {date.day} {date:%b %Y}" + (f" {date:%H:%M}" if step is Step.HOUR else "")


def between(first: str, last: str) -> str:
    """Two short dates without the words that the second repeats: "23 to 29 Dec"."""
    if first == last:
        return first
    start, end = first.split(), last.split()
    while len(start) > 1 and start[-1] == end[len(start) - 1] and ":" not in last:
        start.pop()
    return f"{' '.join(start)} to {last}"


def when(chosen: Sequence[int], names: Sequence[str], step: Step) -> str:
    """The steps at the rising positions `chosen`, among those with these short `names`."""
    if len(chosen) == len(names) > 1:
        return "throughout"
    held = set(chosen)
    firsts, lasts = [at for at in chosen if at - 1 not in held], [at for at in chosen if at + 1 not in held]
    if len(firsts) > MOST_STRETCHES:
        return f"on {step.span(len(chosen))} from {between(names[chosen[0]], names[chosen[-1]])}"
    listed = " and ".join(between(names[first], names[last]) for first, last in zip(firsts, lasts, strict=True))
    return f"the {step.noun if len(chosen) == 1 else step.plural} of {listed}" if step.weeks else listed
