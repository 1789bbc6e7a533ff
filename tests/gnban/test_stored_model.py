"""A model that format 1 wrote must open, and forecast the same, in every later release."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gnban_rdl

STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_stored_model_gives_the_forecast_that_it_gave_when_written(recipe):
    sales = pd.read_parquet(STORED / "sales.parquet")
    forecast = gnban_rdl.predict(STORED / recipe, {"sales": sales}, device="cpu")
    expected = pd.read_csv(STORED / f"{recipe}.csv")
    np.testing.assert_allclose(forecast[expected.columns], expected, rtol=1e-3, atol=1e-3)
