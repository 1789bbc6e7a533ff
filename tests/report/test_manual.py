import re
from pathlib import Path

import gnban_rdl as gnban

MANUAL = Path(__file__).parents[2] / "docs" / "report.md"


def test_the_manuals_example_explains_a_real_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gnban.simulate("data", stores=1, items=15, days=90, horizon=7)
    forecast = gnban.run("data/task.yaml", settings={"steps": 0}, out="out/demo").forecast
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1], names)
    assert list(names["why"].frame["forecast"]) == list(forecast.query("item == 'I15'")["forecast"])
    assert Path("I15.png").is_file()
