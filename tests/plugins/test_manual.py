"""The examples in docs/plugins.md."""

import re
from pathlib import Path

import numpy as np
import pytest

import gnban_rdl
from gnban_rdl.api.registry import open_task

PAGE = Path(__file__).parents[2] / "docs" / "plugins.md"
CLASSES, *USES = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.fixture
def kiosks(tmp_path, install):
    install(kiosks="kiosks:task")
    (tmp_path / "kiosks.py").write_text(CLASSES)
    return tmp_path / "kiosks.py"


def test_relbench_classes_join_by_their_keys(kiosks):
    source = open_task("kiosks")
    panel = source.panel()
    assert (source.spec.horizon, str(source.spec.origin)) == (7, "2024-02-23")
    assert panel.target[:, :2].tolist() == [[1, 2], [11, 12], [21, 22]]
    assert panel.static["setting"].tolist() == ["hills", "coast", "hills"]
    [market] = panel.columns
    assert market.known
    assert market.dense(slice(2)).tolist() == [[0, 1], [1, 0], [0, 1]]


def test_relbench_classes_are_listed_and_forecast(kiosks):
    assert ["kiosks", "a-plugin", "ok", "Cups of coffee sold in the next week."] in gnban_rdl.tasks().values.tolist()
    forecast = gnban_rdl.run("kiosks", model="naive").forecast
    assert forecast.groupby("kiosk")["forecast"].agg(set).tolist() == [{23}, {33}, {43}]


def test_relbench_classes_without_a_history_say_how_to_name_it(kiosks):
    kiosks.write_text(CLASSES.replace('"day", "cups"', '"day", "weekly_cups"'))
    with pytest.raises(gnban_rdl.GnbanError, match=r"weekly_cups.*forecast = "):
        open_task("kiosks")


def test_exported_labels_equal_those_of_the_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(USES), names)
    assert names["scores"]["rmse"] > names["scores"]["mae"] > 0
    np.testing.assert_array_equal(np.stack(names["labels"].df["target"]), np.stack(names["train"].df["target"]))


def test_model_fitted_on_relbench_classes_forecasts_from_its_folder(kiosks, tmp_path):
    gnban_rdl.fit("kiosks", model="naive", out=tmp_path / "fitted")
    forecast = gnban_rdl.predict(tmp_path / "fitted" / "model", allow_missing=True)
    assert forecast.groupby("kiosk")["forecast"].agg(set).tolist() == [{1}, {11}, {21}]
