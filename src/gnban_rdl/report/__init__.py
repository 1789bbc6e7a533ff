"""A forecast as a page for a planner, and any one series of it explained."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gnban_rdl.errors import GnbanError
from gnban_rdl.report.explanation import Explanation
from gnban_rdl.report.gathering import views_of
from gnban_rdl.report.groups import summed
from gnban_rdl.report.page import report_page
from gnban_rdl.report.picture import Picture, picture_of
from gnban_rdl.report.store import read_view, write_views
from gnban_rdl.report.views import matching, name_of
from gnban_rdl.scoring.outcome import Outcome

__all__ = ["Explanation", "Picture", "explain", "figure", "write"]


def write(outcome: Outcome, folder: Path) -> None:
    """Write report.html, and explain.parquet for `explain`."""
    views = views_of(outcome)
    write_views(views, folder)
    (folder / "report.html").write_text(report_page(outcome, views), encoding="utf-8")


def figure(outcome: Outcome, series: Mapping[str, object] | None = None) -> Picture:
    """The charts of the one series with these labels, or of the sum of all that have them."""
    views, labels = views_of(outcome), {column: str(value) for column, value in (series or {}).items()}
    rows = matching(views.labels, labels, views.context.ids)
    if not len(rows):
        raise GnbanError(f"No series has {', '.join(f'{column}={label}' for column, label in labels.items())}.")
    if len(rows) == 1:
        return Explanation(views.take(rows)).plot()
    group = np.full(len(views), -1)
    group[rows] = 0
    return picture_of(summed(views, [group], outcome), name_of(labels) or "All series")


def explain(
    folder: str | Path, series: Mapping[str, object] | None = None, out: str | Path | None = None
) -> Explanation:
    """Show why one series has its forecast.

    Args:
        folder: The output folder of a forecast. Neither the model nor the data is needed.
        series: Ids or other static columns that pick exactly one series. By default the largest.
        out: A file to save it to: .html, .png, .svg, .pdf, .csv or .parquet.

    Example:
        >>> why = gnban.explain("out/demo", {"store": "S1", "item": "I15"})
        >>> print(why.sentence)
    """
    explanation = Explanation(read_view(Path(folder), series))
    if out is not None:
        explanation.save(out)
    return explanation
