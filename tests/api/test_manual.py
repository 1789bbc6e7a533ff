import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a page's examples in order, and return the names that they leave."""

    def run(page):
        text, names = (Path(__file__).parents[2] / "docs" / page).read_text(), {}
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
        return names

    monkeypatch.chdir(tmp_path)
    return run


def test_when_the_python_page_is_followed_then_a_scored_table_has_its_backtests_error(follow):
    names = follow("python-api.md")
    assert names["judged"].summary().loc["theirs", "ntae"] == names["result"].summary().loc["mean", "ntae"]
    assert Path("planned/report.html").exists()


def test_when_the_metrics_page_is_followed_then_it_gives_the_errors(follow):
    assert follow("metrics.md")["errors"]["mae"].tolist() == [15]


def test_when_a_model_is_added_as_the_architecture_page_says_then_it_is_scored(follow):
    outcome = follow("architecture.md")["outcome"]
    np.testing.assert_array_equal(outcome.prediction.mean[:, 0], np.nanmedian(outcome.history.target, axis=1))
    assert outcome.metrics["scores"]["median"]["wrmsse_vol"] > 0
