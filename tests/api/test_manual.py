import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(("page", "last_result"), [("python-api.md", "changes"), ("metrics.md", "errors")])
def test_when_a_pages_examples_run_in_order_then_they_reach_the_end(tmp_path, monkeypatch, page, last_result):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert len(names[last_result]) == 1
