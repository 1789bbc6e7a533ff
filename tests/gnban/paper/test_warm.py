from dataclasses import replace

import numpy as np
import pytest
from panels import EVENTS, shop_panel

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.forecaster import Paper
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.storage.model_folder import write_model


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    panel, folder = shop_panel(), tmp_path_factory.mktemp("earlier") / "model"
    gnban = Paper(Options(recipe="paper", settings={"epochs": 1, "neighbours": 20, "precision": "float32"}))
    gnban.fit(panel.select(slice(2, None)))
    state, arrays = gnban.state()
    write_model(folder, {"options": {"model": "gnban", "recipe": "paper"}, "state": state}, arrays)
    return panel, gnban, folder


def test_before_its_first_step_a_warm_model_forecasts_as_the_earlier_one(earlier):
    panel, gnban, folder = earlier
    *others, event = panel.columns
    grown = replace(panel, columns=(*others, replace(event, labels=(*EVENTS[:3], "eclipse"))))
    warm = Paper(Options(recipe="paper", warm_start=folder, seed=7))
    warm.prepare(grown)

    assert set(warm.schema.static[0].vocabulary) == {f"s{n}" for n in range(6)}
    assert "eclipse" in warm.schema.labelled[0].vocabulary
    np.testing.assert_allclose(warm.predict(panel).mean, gnban.predict(panel).mean, rtol=1e-4)


def test_earlier_model_of_another_horizon_head_or_width_is_refused(earlier):
    panel, _, folder = earlier
    with pytest.raises(GnbanError, match="forecasts 7 days"):
        Paper(Options(recipe="paper", warm_start=folder)).fit(panel.history(panel.origin, 3))
    with pytest.raises(GnbanError, match="is gnban by the paper recipe"):
        Paper(Options("base-graph", "paper", warm_start=folder)).fit(panel)
    with pytest.raises(GnbanError, match="has width 64"):
        Paper(Options(recipe="paper", warm_start=folder, settings={"width": 8})).fit(panel)
