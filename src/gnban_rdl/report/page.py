"""The self-contained pages: a whole forecast, or one series."""

from dataclasses import asdict, replace
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gnban_rdl.report import comparison, dates
from gnban_rdl.report.gathering import views_of
from gnban_rdl.report.groups import levels_of, summed
from gnban_rdl.report.layers import stride
from gnban_rdl.report.packing import size
from gnban_rdl.report.picture import chart_spec
from gnban_rdl.report.record import STOCKOUT_RULE
from gnban_rdl.report.sheet import by_interest, pack_sheet
from gnban_rdl.report.trust import over_time, trust
from gnban_rdl.report.views import Views
from gnban_rdl.scoring.outcome import Outcome

DATA_BYTES = 12_000_000
GROUP_SHARE = 0.3  # of a run's bytes, at most
GROUP_BYTES = 600  # about what one group takes


def report_page(outcome: Outcome, views: Views) -> str:
    """`views` are the outcome's own. The page opens on it, and holds its other runs too."""
    runs = [run for run in outcome.runs if (run.model, run.dates[0]) != (outcome.model, outcome.dates[0])]
    budget = DATA_BYTES // (len(runs) + 1)
    packed = [_run(outcome, views, budget), *(_run(run, views_of(run), budget) for run in runs)]
    return _render(views, {"runs": packed, "overTime": over_time(outcome.runs)})


def series_page(view: Views) -> str:
    run = {"context": _context(view), "series": pack_sheet(view, np.arange(1), DATA_BYTES)}
    return _render(view, {"runs": [run], "single": True})


def _run(outcome: Outcome, views: Views, budget: int) -> dict[str, Any]:
    history, adjacency = outcome.history, outcome.prediction.adjacency
    mape = comparison.series_mape(outcome)
    best = worst = np.zeros(0, dtype=np.int64)
    if mape:
        views = replace(views, facts=views.facts | {"mape": mape[outcome.model]})
        best, worst = comparison.best_and_worst(mape[outcome.model])
    order = by_interest(views, first=np.append(best, worst))
    place = np.argsort(order)
    run = {
        "context": _context(views) | {"series": len(views), "horizon": history.horizon},
        "findings": [str(finding) for finding in history.findings],
        "notes": list(history.notes),
        "trust": trust(outcome),
        "mape": comparison.mape_spread(mape, history.step) if len(best) else [],
        "best": place[best].tolist(),
        "worst": place[worst].tolist(),
        "network": comparison.network(adjacency, views) if adjacency is not None and len(views) > 1 else None,
        **_totals(outcome, views, int(GROUP_SHARE * budget)),
    }
    return run | {"series": pack_sheet(views, order, budget - size(run))}


def _totals(outcome: Outcome, views: Views, budget: int) -> dict[str, Any]:
    levels = levels_of(views.labels, budget // GROUP_BYTES)
    groups = summed(views, [level.group for level in levels], outcome)
    number = {level.columns: position for position, level in enumerate(levels)}
    firsts = np.cumsum([0, *(level.count for level in levels)]).tolist()
    return {
        "groups": pack_sheet(groups, np.arange(len(groups)), budget, whole=True),
        "levels": [
            {
                "first": first,
                "count": level.count,
                "finer": [[column, number[columns]] for column, columns in level.finer.items() if columns in number],
            }
            for level, first in zip(levels, firsts, strict=False)
        ],
    }


def _context(views: Views) -> dict[str, Any]:
    context = views.context
    step, shown = context.step, context.shown
    return asdict(context) | {
        "origin": step.written(context.drawn[shown - 1]),
        "shown": shown,
        "recent": context.recent_span,
        "noun": step.noun,
        "plural": step.plural,
        "stride": stride(context),
        "categories": list(context.categories.items()),
        "isoDates": [step.written(date) for date in context.drawn],
        "shortDates": context.short_dates,
        "fullDates": [dates.full(date, step) for date in context.drawn],
    }


def _render(views: Views, data: dict[str, Any]) -> str:
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    assets = files(__package__).joinpath("assets")
    return templates.get_template("page.html").render(
        data=data | {"chart": chart_spec(), "stockoutRule": STOCKOUT_RULE},
        context=views.context,
        asset=lambda name: assets.joinpath(name).read_text(encoding="utf-8"),
    )
