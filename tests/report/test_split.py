import numpy as np
import pytest
from outcomes import from_factors, make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.gathering import views_of
from gnban_rdl.report.split import split


def shares_of(prediction):
    return split(views_of(make_outcome(np.ones((len(prediction.mean), 3)), prediction)))


def units_of(prediction):
    return shares_of(prediction).units


def test_factors_of_two_and_four_share_the_gain_one_to_two():
    units = units_of(from_factors([[3]], {"price": 4}, seasonal=2))  # 3 becomes 24
    assert {name: value.item() for name, value in units.items()} == pytest.approx(
        {"trend": 0, "seasonal": 7, "generic": 0, "effect:price": 14}
    )


def test_factors_that_cancel_keep_equal_and_opposite_units():
    units = units_of(from_factors([[10]], trend=2, seasonal=0.5))
    assert (units["trend"].item(), units["seasonal"].item()) == pytest.approx((10 * np.log(2), -10 * np.log(2)))


def test_a_closed_day_loses_its_level_to_the_closure():
    units = units_of(from_factors([[100]], {"open": 0}, seasonal=1.2))
    assert units["effect:open"].item() == pytest.approx(-100, abs=1)
    assert sum(units.values()).item() == pytest.approx(-100)


@pytest.mark.parametrize("seed", range(5))
def test_any_factors_add_up_to_the_forecast_in_any_order(seed):
    level, trend, first, second = np.random.default_rng(seed).lognormal(0, 1, (4, 6, 5))
    prediction = from_factors(level, {"a": first, "b": second}, trend=trend)
    units, swapped = units_of(prediction), units_of(from_factors(level, {"b": second, "a": first}, trend=trend))
    together = units_of(from_factors(level, {"ab": first * second}, trend=trend))
    close = {"rtol": 1e-4, "atol": 1e-5}
    np.testing.assert_allclose(level + sum(units.values()), prediction.mean, **close)
    np.testing.assert_allclose(units["effect:a"], swapped["effect:a"], **close)
    np.testing.assert_allclose(units["effect:a"] + units["effect:b"], together["effect:ab"], **close)


def test_the_papers_additive_parts_add_up_to_its_forecast_in_units():
    parts = dict(zip(("trend", "seasonal", "generic"), np.random.default_rng(0).normal(size=(3, 4, 5)), strict=True))
    mean = np.expm1(np.log1p(np.exp(sum(parts.values()))))
    shares = shares_of(Prediction(mean, parts=parts))
    np.testing.assert_allclose(shares.level + sum(shares.units.values()), mean, rtol=1e-4, atol=1e-6)
