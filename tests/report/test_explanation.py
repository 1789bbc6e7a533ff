from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from outcomes import HOSTILE, NODE_LAGS, full_outcome, make_outcome
from PIL import Image
from pypdf import PdfReader

from gnban_rdl import report
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report import store

OUTCOME = full_outcome()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    report.write(OUTCOME, folder)
    return folder


def test_every_series_comes_back_from_its_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "ROWS_PER_GROUP", 3)
    report.write(OUTCOME, tmp_path)
    for row, ids in enumerate(OUTCOME.history.keys.to_dict("records")):
        explanation = report.explain(tmp_path, ids)
        np.testing.assert_array_equal(explanation.frame["forecast"], OUTCOME.prediction.mean[row])
        np.testing.assert_array_equal(explanation.frame["actual"], OUTCOME.actual[row])
        np.testing.assert_array_equal(explanation.history["actual"], OUTCOME.history.target[row])
        np.testing.assert_allclose(explanation.attention["trend"], OUTCOME.prediction.attention["trend"][row], 0.004)


def test_the_frame_multiplies_and_adds_up_to_the_forecast(folder):
    explanation = report.explain(folder, {"store": "A", "item": HOSTILE})
    frame = explanation.frame
    assert list(frame["date"]) == list(OUTCOME.dates)
    np.testing.assert_allclose(frame["level"] * frame.filter(like="_factor").prod(axis=1), frame["forecast"], 1e-5)
    np.testing.assert_allclose(frame["level"] + frame.filter(like="_units").sum(axis=1), frame["forecast"], 1e-5)
    np.testing.assert_allclose(frame["effect_price_factor"], OUTCOME.prediction.effects["price"][0], 1e-5)
    np.testing.assert_array_equal(explanation.attention[["oldest_lag", "newest_lag"]], NODE_LAGS)


def test_without_a_name_the_largest_series_is_explained(tmp_path):
    report.write(make_outcome(np.ones((4, 3)), Prediction(np.array([[1.0], [2], [9], [3]]))), tmp_path)
    assert report.explain(tmp_path).name == "A · i1"


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ({"store": "A"}, "4 series match 'store=A'"),
        ({"store": "Z", "item": "i1"}, "No series match"),
        ({"shop": "A"}, "No column 'shop' .* use store, item"),
    ],
)
def test_a_name_that_is_not_one_series_is_refused(folder, series, message):
    with pytest.raises(GnbanError, match=message):
        report.explain(folder, series)


def test_a_missing_or_cut_off_file_is_refused(folder, tmp_path):
    with pytest.raises(GnbanError, match="has no explain"):
        report.explain(tmp_path)
    (tmp_path / store.FILE).write_bytes((folder / store.FILE).read_bytes()[:-40])
    with pytest.raises(GnbanError, match="damaged"):
        report.explain(tmp_path)


def test_the_suffix_chooses_the_format(folder, tmp_path):
    explanation = report.explain(folder, out=tmp_path / "one.png")
    explanation.save(tmp_path / "one.csv")
    with Image.open(tmp_path / "one.png") as picture:
        assert (picture.format, picture.width) == ("PNG", 1300)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "one.csv")["forecast"], explanation.frame["forecast"], 1e-6)
    with pytest.raises(GnbanError, match=r"one\.doc"):
        explanation.save(tmp_path / "one.doc")


def test_a_picture_holds_the_name_the_sentence_and_the_causes_as_text(folder, tmp_path):
    explanation = report.explain(folder, {"store": "A", "item": HOSTILE}, tmp_path / "one.svg")
    text = " ".join(ElementTree.parse(tmp_path / "one.svg").getroot().itertext())
    assert all(words in text for words in (f"A · {HOSTILE}", explanation.sentence[:60], "Baseline", "price", "1 Mar"))
    explanation.save(tmp_path / "one.pdf")
    assert "Baseline" in PdfReader(tmp_path / "one.pdf").pages[0].extract_text()


@pytest.mark.parametrize(
    ("series", "rows"), [(None, range(8)), ({"aisle": "fruit"}, range(4, 8)), ({"store": "B", "item": "i1"}, [3])]
)
def test_a_figure_sums_the_series_that_have_the_labels(series, rows):
    layers = {layer["key"]: layer["values"] for layer in report.figure(OUTCOME, series).specs[0]["data"][0]["values"]}
    np.testing.assert_allclose(layers["forecast"], OUTCOME.prediction.mean[rows].sum(axis=0), 1e-6)
    np.testing.assert_allclose(layers["baseline"], OUTCOME.history.target[rows, -28:].sum() / 28, 1e-6)


def test_a_figure_of_no_series_is_refused():
    with pytest.raises(GnbanError, match="No series has store=Z"):
        report.figure(OUTCOME, {"store": "Z"})


def test_a_new_series_of_a_plain_model_with_dollars_in_its_name_is_drawn(tmp_path):
    outcome = make_outcome([[np.nan] * 3], Prediction(np.ones((1, 1))), step="month")
    outcome.history.keys["item"] = r"$\oops{$"
    report.write(outcome, tmp_path)
    explanation = report.explain(tmp_path, out=tmp_path / "one.png")
    assert list(explanation.frame) == ["date", "forecast"]
    assert explanation.attention.empty
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")


def test_numeric_ids_are_found_by_value_and_named_with_their_column(tmp_path):
    outcome = make_outcome(np.ones((2, 3)), Prediction(np.array([[1.0], [2]])))
    outcome.history.keys["store"], outcome.history.keys["item"] = [4, 4], ["007", "7"]
    report.write(outcome, tmp_path)
    assert report.explain(tmp_path, {"store": 4, "item": "007"}).name == "store 4 · item 007"
