from dataclasses import replace

import numpy as np
import pytest
from stgnn.shops import column, panel, shops

from gnban_rdl.forecasters.stgnn.features import features, vocabulary

NAN = np.nan


def test_sales_features_equal_values_worked_by_hand():
    named = features(panel([[10, 20, 40, 30]], ahead=1), {})
    expected = {
        "lag_1": [0, 10, 20, 40, 30],
        "lag_3": [0, 10, 10, 10, 20],
        "mean_3": [0, 10, 15, 70 / 3, 30],
        "deviation_3": [0, 0, 50**0.5, (700 / 3) ** 0.5, 10],
        "ewma_3": [0, 10, 15, 27.5, 28.75],
        "log_sales": np.log([1, 11, 21, 41, 31]),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(named[name][0], values, rtol=1e-6, err_msg=name)


def test_a_gap_is_filled_from_the_same_store_and_only_forward():
    fuel = column("fuel", [[NAN, 2, NAN, 3, 4], [9, 9, 9, 9, 9]], known=False)
    named = features(panel([[NAN, 5, NAN, 7], [1, 1, 1, 1]], fuel, ahead=1), {})
    assert named["lag_1"][0].tolist() == [0, 0, 5, 5, 7]
    assert named["column:fuel"][0].tolist() == [0, 0, 2, 2, 3]


@pytest.mark.parametrize("week", [0, 1, 5, 30, 53, 59])
def test_changing_a_week_and_all_after_it_changes_no_feature_up_to_that_week(week):
    """The paper's backward fill and its log of the current week's sales would both fail this."""
    random = np.random.default_rng(week)
    whole = shops(steps=62)
    sales = np.where(random.random((3, 62)) < 0.3, NAN, whole.target)
    weather = np.where(random.random((3, 62)) < 0.3, NAN, random.integers(2, size=(3, 62)))

    def named(sales, weather):
        past = [column("visitors", sales / 3, False), column("weather", weather, False, "categorical", ("dry", "wet"))]
        history = panel(sales, whole.columns[0], *past).history(whole.dates[60], 1)
        return np.stack(list(features(history, {"weather": ["dry", "wet"]}).values()))

    later = np.arange(62) >= week
    before, after = named(sales, weather), named(np.where(later, 1e6, sales), np.where(later, 1, weather))
    np.testing.assert_array_equal(before[..., : week + 1], after[..., : week + 1])
    assert (before[..., week + 1] != after[..., week + 1]).any()


def test_weeks_of_thanksgiving_and_christmas_are_major_and_other_flagged_weeks_minor():
    history = panel(np.ones((1, 50)), ahead=1)
    days = history.dates.strftime("%Y-%m-%d")
    flags = days.isin(["2010-02-12", "2010-09-10", "2010-11-26", "2010-12-31"])
    named = features(replace(history, columns=(column("Holiday_Flag", [flags], known=True),)), {})
    assert list(days[named["major_holiday"][0] > 0]) == ["2010-11-26", "2010-12-31"]
    assert list(days[named["minor_holiday"][0] > 0]) == ["2010-02-12", "2010-09-10"]


def test_a_quarter_into_the_year_the_cycles_are_at_their_top():
    named = features(panel([[1]], first="2011-03-27", step="day", ahead=1), {})  # the 28th begins week 13
    tops = [named[name][0, 1] for name in ("month_sin", "month_cos", "week_sin", "week_cos")]
    np.testing.assert_allclose(tops, [1, 0, 1, 0], atol=1e-6)


def test_events_get_a_feature_each_unless_they_first_occur_after_the_origin():
    events = column("event", [[NAN, 0, 1, 2]], True, "multicategorical", ("fair", "fair|match", "parade"))
    history = panel([[1, 1, 1]], events, ahead=1)
    named = features(history, vocabulary(history))
    found = {name: values[0].tolist() for name, values in named.items() if name.startswith("column:")}
    assert found == {"column:event=fair": [0, 1, 1, 0], "column:event=match": [0, 0, 1, 0]}
