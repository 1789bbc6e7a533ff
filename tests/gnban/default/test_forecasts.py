"""The shipped network, on small inputs whose right answer is plain."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from panels import make_panel
from pretrained import forecast_of

from gnban_rdl.data.step import Step


def days(end, count):
    return pd.date_range(end=end, periods=count)


def forecast(dates, mean, horizon, others=20, among=4, steps=0, step="day", countries=None, typo_ago=None):
    """The forecast by date of a series that sells a Poisson number around `mean`, among some that sell `others`."""
    means = [np.broadcast_to(each, len(dates)) for each in (mean, *[others] * among)]
    sales = np.random.default_rng(5).poisson(means)
    if typo_ago:
        sales[0, -typo_ago] = 54_321
    panel = make_panel(sales, horizon, step, first=dates[0])
    panel = replace(panel, countries=countries and np.full(len(panel), countries, object))
    found = forecast_of(panel, steps=steps)
    return pd.Series(found.mean[0], panel.dates[panel.observed :])


@pytest.mark.parametrize("steps", [0, None])
def test_item_that_sells_in_august_only_comes_back_and_stops(steps):
    dates = days("2023-07-24", 1100)
    mean = forecast(dates, 80 * (dates.month == 8), 50, steps=steps)
    assert mean[:"2023-07-30"].mean() < 12
    assert mean["2023-08-02":"2023-08-30"].mean() == pytest.approx(80, rel=0.2)
    assert mean["2023-09-03":].mean() < 12


@pytest.mark.parametrize("steps", [0, None])
def test_peak_and_trough_on_fixed_dates_are_placed_right_in_a_leap_year(steps):
    dates = days("2024-04-20", 1300)
    shape = np.select([dates.strftime("%m%d") == "0430", dates.strftime("%m%d") == "0501"], [2.5, 0], 1)
    mean = forecast(dates, 200 * shape, 14, 30 * shape, steps=steps)
    np.testing.assert_allclose(mean["2024-04-29":"2024-05-02"], [200, 500, 0, 200], rtol=0.17, atol=15)


def test_easter_moves_without_a_country():
    dates = days("2024-03-20", 1460)
    saturdays = pd.to_datetime([easter(year) for year in range(2020, 2024)]) - pd.Timedelta(days=1)
    mean = forecast(dates, np.where(dates.isin(saturdays), 300, 100), 28)
    assert mean["2024-03-30"] == pytest.approx(300, rel=0.15)
    assert mean.drop(pd.Timestamp("2024-03-30")).max() < 120


def test_lunar_new_year_is_matched_to_earlier_ones_with_a_country():
    dates = days("2024-01-30", 1490)
    new_years = pd.to_datetime(["2020-01-25", "2021-02-12", "2022-02-01", "2023-01-22"])
    mean = forecast(dates, np.where(dates.isin(new_years), 400, 100), 21, countries="KR")
    assert mean["2024-02-10"] == pytest.approx(400, rel=0.2)
    assert mean[:"2024-02-05"].max() < 125


@pytest.mark.parametrize(("new", "least", "most"), [(90, 72, 99), (6, 4, 13), (0, 0, 9)])
def test_new_level_of_twelve_days_is_followed(new, least, most):
    assert least <= forecast(days("2023-03-31", 500), np.where(np.arange(500) < 488, 30, new), 14).mean() <= most


@pytest.mark.parametrize("ago", [1, 9, 358])
def test_typing_error_moves_nothing(ago):
    assert forecast(days("2023-03-31", 500), 30, 14, typo_ago=ago).mean() == pytest.approx(30, rel=0.06)


def test_steady_growth_goes_on():
    assert forecast(days("2023-03-31", 300), 50 + np.arange(300), 28).mean() == pytest.approx(363.5, rel=0.05)


def test_one_off_slump_does_not_come_back_a_year_later():
    dates = pd.date_range("2015-01-01", "2021-08-01", freq="MS")
    mean = forecast(dates, np.where((dates >= "2020-10") & (dates <= "2020-11"), 500, 3000), 6, 3000, step="month")
    np.testing.assert_allclose(mean, 3000, rtol=0.12)


@pytest.mark.parametrize("step", list(Step))
def test_cycle_is_continued_at_every_step(step):
    observed, horizon = 5 * step.cycle + 3, step.cycle + 2
    truth = np.outer([100, 300, 900], 1 + 0.5 * np.sin(2 * np.pi * np.arange(observed + horizon) / step.cycle + 1))
    mean = forecast_of(make_panel(truth[:, :observed], horizon, step)).mean
    assert np.abs(mean / truth[:, observed:] - 1).mean() < 0.05


def test_mean_of_lumpy_demand_is_a_mean():
    rng = np.random.default_rng(0)
    sales = (rng.random((150, 500)) < 0.06) * np.ceil(rng.lognormal(2, 1, (150, 500)))
    for steps in (0, 30):
        assert forecast_of(make_panel(sales, 14), steps=steps).mean.mean() == pytest.approx(sales.mean(), rel=0.15)


def test_odd_series_side_by_side_get_forecasts_on_their_own_scale():
    day = np.arange(1100)
    sales = [
        0 * day,
        0 * day + 7,
        0 * day + 2e6,
        90 * (day % 30 == 0),
        np.where(day < 1079, np.nan, 400),
        400 * (day >= 1079),
    ]
    means = forecast_of(make_panel(sales, horizon=30)).mean.mean(1)
    assert means[0] < 0.1
    np.testing.assert_allclose(means[[1, 2, 4, 5]], [7, 2e6, 400, 400], rtol=0.2)
    assert 1 < means[3] < 9


def test_tiny_and_idle_series_among_many_large_ones_keep_their_own_scale():
    sales = np.full((150, 60), 1e5)
    sales[0], sales[1] = 0.5, 0
    mean = forecast_of(make_panel(sales, horizon=2, step="week")).mean
    np.testing.assert_allclose(mean[0], 0.5, rtol=0.1)
    assert (mean[1] < 0.1).all()


def test_series_without_history_is_forecast_from_its_department():
    sales = np.repeat([[5.0], [500.0]], 10, 0) * np.ones(120)
    sales[[0, -1]] = np.nan
    panel = make_panel(sales, static={"department": ["small"] * 10 + ["large"] * 10})
    np.testing.assert_allclose(forecast_of(panel).mean[[0, -1]].mean(1), [5, 500], rtol=0.25)


@pytest.mark.parametrize("seed", range(12))
def test_any_history_gives_finite_forecasts_that_agree_with_their_quantiles(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 5), rng.choice([1, 2, 5, 30, 400])
    sales = rng.poisson(rng.lognormal(0, 3, shape)) * rng.choice([1e-4, 1, 1e7]) * (rng.random(shape) < rng.random())
    panel = make_panel(
        np.where(rng.random(shape) < rng.random(), np.nan, sales), rng.choice([1, 9, 60]), list(Step)[seed % 7]
    )
    found = forecast_of(panel, steps=2)
    assert np.isfinite(found.distribution.knots).all()
    np.testing.assert_allclose(found.distribution.mean(), found.mean, rtol=1e-4)
    assert (np.diff([0 * found.mean, *found.quantiles.values()], axis=0) >= 0).all()
