"""The self-contained pages: a whole forecast, or one series."""

from dataclasses import asdict
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gnban_rdl.report import comparison, stockouts
from gnban_rdl.report.listing import by_interest, pack_table, pack_views, summary
from gnban_rdl.report.packing import fit_rows, size
from gnban_rdl.report.split import split
from gnban_rdl.report.totals import pack_cubes
from gnban_rdl.report.trust import trust
from gnban_rdl.report.views import RECENT, Views
from gnban_rdl.scoring.outcome import Outcome

DATA_BYTES = 12_000_000
TABLE_BYTES = 4_000_000  # of those; the full views get what is left


def report_page(outcome: Outcome, views: Views) -> str:
    columns, mape = summary(views), comparison.series_mape(outcome)
    best = worst = np.zeros(0, dtype=np.int64)
    if mape:
        columns["mape"] = mape[outcome.model]
        best, worst = comparison.best_and_worst(columns["mape"])
    order = by_interest(columns, first=np.append(best, worst))
    place = np.argsort(order)
    adjacency = outcome.prediction.adjacency
    data: dict[str, Any] = {
        "series": len(views),
        "trust": trust(outcome),
        "cubes": pack_cubes(views, split(views)),
        "mape": comparison.mape_spread(mape, views.context.step) if len(best) else [],
        "best": place[best].tolist(),
        "worst": place[worst].tolist(),
        "network": comparison.network(adjacency, views) if adjacency is not None and len(views) > 1 else None,
        "table": fit_rows(lambda count: pack_table(views, columns, order[:count]), len(views), TABLE_BYTES),
    }
    # The table's first rows are those that have a full view.
    room = DATA_BYTES - size(data)
    data["views"] = fit_rows(lambda count: pack_views(views.take(order[:count])), data["table"]["count"], room)
    return _render("report.html", views, data, notes=outcome.history.notes, horizon=outcome.history.horizon)


def series_page(view: Views) -> str:
    data = {"table": pack_table(view, summary(view), np.arange(1)), "views": pack_views(view)}
    return _render("series.html", view, data, name=view.names()[0])


def _render(template: str, views: Views, data: dict[str, Any], **values: object) -> str:
    context = views.context
    data = data | {
        "context": asdict(context),
        "recentSteps": RECENT[context.step],
        "stockoutRule": stockouts.RULE.format(step=context.step),
    }
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template(template).render(data=data, context=context, **values)
