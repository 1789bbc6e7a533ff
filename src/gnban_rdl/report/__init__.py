"""A forecast as a page for a planner, and any one series of it explained."""

from collections.abc import Mapping
from pathlib import Path

from gnban_rdl.report.explanation import Explanation
from gnban_rdl.report.page import report_page
from gnban_rdl.report.store import read_view, write_views
from gnban_rdl.report.views import views_of
from gnban_rdl.scoring.outcome import Outcome

__all__ = ["Explanation", "explain", "write"]


def write(outcome: Outcome, folder: Path) -> None:
    """Write report.html, and explain.parquet for `explain`."""
    views = views_of(outcome)
    write_views(views, folder)
    (folder / "report.html").write_text(report_page(outcome, views), encoding="utf-8")


def explain(
    folder: str | Path, series: Mapping[str, object] | None = None, out: str | Path | None = None
) -> Explanation:
    """One series of the forecast in `folder`: the one with these ids, or else the largest. `out` also saves it."""
    explanation = Explanation(read_view(Path(folder), series))
    if out is not None:
        explanation.save(out)
    return explanation
