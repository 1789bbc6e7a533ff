"""A model that format 1 wrote must open, and forecast the same, in every later release."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gnban_rdl
from gnban_rdl.errors import GnbanWarning
from gnban_rdl.storage.model_folder import read_model, write_model

STORED = Path(__file__).parents[1] / "stored" / "format-1"
MODELS = sorted(path.parent.relative_to(STORED).as_posix() for path in STORED.glob("*/*/expected.csv"))
LAYERS = {
    "attention": ("attention.queries", "attention.condition"),
    "messages to the series": ("to_series.lin_l",),
    "messages to the sales": ("to_sales.lin_l",),
    "labels": ("encoder.labels",),
    "attributes": ("categories.emb",),
    "static numbers": ("series.numbers.weight",),
}

pytestmark = pytest.mark.filterwarnings("ignore:This model has format 1")


def assert_forecasts_as_stored(name, folder=None):
    """The mean, the quantiles, the parts and the effects."""
    expected = pd.read_csv(STORED / name / "expected.csv", parse_dates=["date"])
    sales = pd.read_parquet((STORED / name).parent / "sales.parquet")
    forecast = gnban_rdl.predict(folder or STORED / name, sales, quantiles=[0.9], device="cpu")
    pd.testing.assert_frame_equal(
        forecast[expected.columns], expected, check_dtype=False, check_categorical=False, rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("name", MODELS)
def test_stored_model_gives_the_forecast_that_it_gave_when_written(name):
    assert_forecasts_as_stored(name)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("name", ["day/default-gnban", "day/paper-gnban"])
def test_with_a_layer_taken_out_it_does_not(name, layer, tmp_path):
    record, arrays = read_model(STORED / name)
    zeros = {key: 0 * value for key, value in arrays.items() if any(part in key for part in LAYERS[layer])}
    write_model(tmp_path / "model", {key: record[key] for key in record if key != "weights"}, arrays | zeros)
    with pytest.raises(AssertionError, match="values are different"):
        assert_forecasts_as_stored(name, tmp_path / "model")


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_model_of_a_small_table_gives_the_forecast_that_it_gave_when_written(recipe):
    sales = pd.read_parquet(STORED / "sales.parquet")
    forecast = gnban_rdl.predict(STORED / recipe, {"sales": sales}, device="cpu")
    expected = pd.read_csv(STORED / f"{recipe}.csv")
    np.testing.assert_allclose(forecast[expected.columns], expected, rtol=1e-3, atol=1e-3)


def test_days_without_rows_are_still_the_zeros_that_it_was_trained_on():
    sales = pd.read_parquet(STORED / "day" / "sales.parquet").assign(trading=1)
    gap = sales["date"].between("2024-03-04", "2024-03-08")
    zeros = sales.assign(units=sales["units"].mask(gap, 0))
    with_gap, with_zeros = (
        gnban_rdl.predict(STORED / "day" / "default-gnban", table) for table in (sales[~gap], zeros)
    )
    np.testing.assert_allclose(with_gap["level"], with_zeros["level"], rtol=1e-6)


def test_opening_a_default_model_says_once_that_a_new_fit_is_better():
    with pytest.warns(GnbanWarning) as caught:
        assert_forecasts_as_stored("month/default-gnban")
    assert sum("a new fit" in str(warning.message) for warning in caught) == 1


def test_warm_start_from_a_default_model_says_that_it_starts_afresh():
    folder, sales = STORED / "month" / "default-gnban", pd.read_parquet(STORED / "month" / "sales.parquet")
    spec, options = gnban_rdl.Model.load(folder).spec, {"settings": {"steps": 2}, "device": "cpu"}
    with pytest.warns(GnbanWarning, match="starts afresh"):
        warm = gnban_rdl.fit(spec, sales, warm_start=folder, **options)
    pd.testing.assert_frame_equal(gnban_rdl.predict(warm), gnban_rdl.predict(gnban_rdl.fit(spec, sales, **options)))


def test_warm_start_from_a_paper_model_goes_on_from_its_network():
    folder, sales = STORED / "day" / "paper-gnban", pd.read_parquet(STORED / "day" / "sales.parquet")
    options = {"recipe": "paper", "settings": {"learning_rate": 1e-9}, "device": "cpu"}
    warm = gnban_rdl.fit(gnban_rdl.Model.load(folder).spec, sales, warm_start=folder, **options)
    expected = pd.read_csv(folder / "expected.csv")["forecast"] * sales.loc[sales["units"].isna(), "trading"].to_numpy()
    np.testing.assert_allclose(gnban_rdl.predict(warm)["forecast"], expected, rtol=1e-3)
