import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from small import QUICK, contents, sales, sales_spec

import gnban_rdl as gnban
from gnban_rdl import GnbanError

CUT = pd.DataFrame({"item": "x", "date": pd.date_range("2024-03-11", periods=7), "price": 1.8})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    sales().to_csv(folder / "sales.csv", index=False)
    gnban.fit(sales_spec(folder / "sales.csv"), out=folder / "out", settings=QUICK)
    return folder / "out/model"


def test_when_a_model_is_saved_and_loaded_then_it_forecasts_as_it_did(folder):
    fresh = gnban.fit(sales_spec(), sales(), settings=QUICK)
    assert_frame_equal(gnban.predict(folder), gnban.predict(fresh), check_exact=True)


def test_when_newer_data_has_new_items_stores_and_events_then_all_are_forecast(folder, tmp_path):
    newer = sales(days=80, stores=("a", "b", "c"), items=("007", "7", "x", "y")).replace({"fair": "parade"})
    newer = newer[(newer["item"] != "y") | (newer["date"] >= "2024-03-18")]
    newer.to_csv(tmp_path / "tonight.csv", index=False)
    table = gnban.predict(folder, tmp_path / "tonight.csv")
    assert table.groupby(["store", "item"]).size().tolist() == [7] * 12
    assert table["date"].min() == pd.Timestamp("2024-03-21")
    assert table["forecast"].between(1, 100).all()


def test_when_the_future_table_is_filled_in_then_it_stands_for_the_future_rows(folder, tmp_path):
    with pytest.raises(GnbanError, match="event, price end with the sales, on 2024-03-10"):
        gnban.predict(folder, sales().dropna())
    rows = gnban.future(folder, sales().dropna())
    assert rows["price"].isna().all()
    filled = rows[["store", "item", "date"]].merge(sales()[list(rows)])
    filled.to_csv(tmp_path / "future.csv", index=False)
    assert_frame_equal(gnban.predict(folder, sales().dropna(), future=tmp_path / "future.csv"), gnban.predict(folder))
    assert gnban.future(folder, missing=True).empty


def test_when_a_price_is_changed_then_the_what_if_is_the_difference_of_two_forecasts(folder, tmp_path):
    model, table = gnban.Model.load(folder), sales()
    table.loc[(table["item"] == "x") & table["units"].isna(), "price"] = 1.8
    expected = gnban.predict(model, table)["forecast"] - gnban.predict(model)["forecast"]
    changes = model.what_if(CUT)
    np.testing.assert_allclose(changes["change"], expected.to_numpy().reshape(6, 7).sum(1), atol=1e-4)
    assert (changes.query("item == 'x'")["change"] != 0).all()
    assert model.what_if(CUT, by=[])["change"].tolist() == pytest.approx([expected.sum()], abs=1e-3)
    np.testing.assert_allclose(gnban.predict(model, what_if=CUT, out=tmp_path)["change"], expected, atol=1e-4)
    assert_frame_equal(pd.read_parquet(tmp_path / "what_if.parquet"), changes, atol=1e-4)


def test_when_predict_writes_where_the_model_is_then_the_model_stays(folder, tmp_path):
    out = shutil.copytree(folder.parent, tmp_path / "out")
    first = gnban.predict(out / "model", out=out)
    assert_frame_equal(gnban.predict(out / "model"), first)


def test_when_fit_starts_from_an_earlier_model_then_a_tiny_step_keeps_its_forecast(folder):
    settings = {**QUICK, "learning_rate": 1e-9}
    warm = gnban.fit(sales_spec(), sales(), warm_start=folder, settings=settings, seed=1)
    np.testing.assert_allclose(gnban.predict(warm)["forecast"], gnban.predict(folder)["forecast"], rtol=1e-3)


def test_when_a_model_was_fitted_on_frames_then_it_asks_for_data(tmp_path):
    gnban.fit(sales_spec(), sales(), model="mean", out=tmp_path)
    with pytest.raises(GnbanError, match="needs `data`"):
        gnban.predict(tmp_path / "model")


@pytest.mark.parametrize(
    ("newer", "kind", "message"),
    [
        (sales().assign(price=lambda table: 100 * table["price"]), "changed_units", "price are about 100 times"),
        (sales(days=60), "stale_data", "ends on 2024-02-29, but the model was fitted on data up to 2024-03-10"),
    ],
)
def test_when_the_data_no_longer_fits_the_model_then_predict_stops_unless_told_to_go_on(tmp_path, newer, kind, message):
    model = gnban.fit(sales_spec(), sales(), model="mean", out=tmp_path / "fitted")
    for fitted in (model, tmp_path / "fitted"):
        with pytest.raises(GnbanError, match=message):
            gnban.predict(fitted, newer)
    with pytest.warns(gnban.GnbanWarning, match=message) as caught:
        gnban.predict(model, newer, allow_changed=True, out=tmp_path / "out")
    assert caught[0].filename == __file__
    assert [finding["kind"] for finding in json.loads((tmp_path / "out/metrics.json").read_text())["findings"]] == [
        kind
    ]


def test_when_predict_writes_out_a_model_of_format_1_then_it_is_the_same_model(tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1"
    gnban.predict(stored / "default", {"sales": pd.read_parquet(stored / "sales.parquet")}, out=tmp_path)
    assert contents(tmp_path / "model") == contents(stored / "default")
