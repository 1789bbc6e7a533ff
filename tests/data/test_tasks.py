"""The shipped tasks, on miniature files in their public layouts."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.spec import read_spec


def load(task, folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text, newline="")
    panel = load_panel(read_spec(files("gnban_rdl") / "tasks" / f"{task}.yaml"), folder)
    return panel, {column.name: column for column in panel.columns}


def names(column, series, steps):
    return [column.labels[int(code)] for code in column.dense()[series, steps]]


@pytest.mark.parametrize("layout", ["kaggle", "nixtla"])
def test_m5_in_either_layout_keeps_each_column_at_its_grain(tmp_path, layout):
    day = np.arange(1969)
    days = pd.DataFrame({"date": pd.Timestamp("2011-01-29") + pd.to_timedelta(day, "D"), "wm_yr_wk": day // 7})
    days = days.assign(snap_CA=day % 2, snap_TX=1, snap_WI=0)
    events = ["event_name_1", "event_type_1", "event_name_2", "event_type_2"]
    days[events] = "NA" if layout == "nixtla" else ""
    days.loc[1, events] = ["Easter", "Cultural", "Cinco", "Cultural"]
    ids = pd.DataFrame({"item_id": "A_1", "dept_id": "A", "cat_id": "F", "store_id": ["TX_1", "CA_1"]})
    ids["state_id"] = ["TX", "CA"]
    sales = pd.DataFrame([day % 5, day % 3], columns=[f"d_{d + 1}" for d in day])
    tables = {"calendar": days, "sales_train_evaluation": ids.join(sales.iloc[:, :1941])}
    if layout == "nixtla":
        tables["sales_test_evaluation"] = ids.join(sales.iloc[:, 1941:])
    else:
        days["d"] = sales.columns
        tables["sales_train_evaluation"].insert(0, "id", ["x", "y"])
    texts = {name: table.to_csv(index=False) for name, table in tables.items()}
    prices = "store_id,item_id,wm_yr_wk,sell_price\nCA_1,A_1,0,1.5\nCA_1,A_1,1,2\nTX_1,A_1,1,3\n"
    panel, columns = load("m5", tmp_path, sell_prices=prices, **texts)

    assert_array_equal(panel.target, np.array([day % 3, day % 5])[:, : 1969 if layout == "nixtla" else 1941])
    assert_array_equal(columns["sell_price"].values, [[1.5, 2], [nan, 3]])
    assert_array_equal(columns["sell_price"].dense()[0, 6:8], [1.5, 2])
    assert_array_equal(columns["snap"].dense()[:, :3], [[0, 1, 0], [1, 1, 1]])
    assert names(columns["event_name"], 0, [0, 1]) == ["none", "Cinco|Easter"]
    assert names(columns["event_type"], 1, [0, 1]) == ["none", "Cultural"]
    assert (len(columns), len(panel.dates), panel.notes) == (4, 1969, ())


def test_favorita_resolves_holidays_by_store_and_keeps_promotions_in_the_past(tmp_path):
    panel, columns = load(
        "favorita",
        tmp_path,
        train="id,date,store_nbr,item_nbr,unit_sales,onpromotion\n"
        "0,2016-01-01,1,5,2.5,\n1,2016-01-01,2,5,-1,False\n2,2016-01-03,1,5,1,True\n",
        items="item_nbr,family,class,perishable\n5,BREAD,2712,1\n",
        stores="store_nbr,city,state,type,cluster\n1,Quito,Pichincha,D,13\n2,Manta,Manabi,A,1\n",
        oil="date,dcoilwtico\n2016-01-01,\n2016-01-02,40\n",
        transactions="date,store_nbr,transactions\n2016-01-01,1,700\n",
        holidays_events="date,type,locale,locale_name,description,transferred\n"
        "2016-01-01,Holiday,National,Ecuador,Batalla,True\n"
        "2016-01-02,Transfer,National,Ecuador,Traslado Batalla,False\n"
        "2016-01-02,Holiday,Local,Quito,Fundacion,False\n"
        "2016-01-03,Work Day,National,Ecuador,Recupero Puente,False\n"
        "2016-01-04,Holiday,Regional,Manabi,Provincia,False\n"
        "2016-01-05,Event,National,Ecuador,Terremoto Manabi+1,False\n",
    )
    assert_array_equal(panel.target, [[2.5, 0, 1], [0, 0, 0]])
    assert_array_equal(columns["day_off"].dense()[:, :5], [[0, 1, 0, 0, 0], [0, 1, 0, 1, 0]])
    assert names(columns["holiday"], 0, slice(5)) == ["none", "Batalla|Fundacion", "Work Day", "none", "none"]
    assert [name for name in columns if not columns[name].known] == ["onpromotion", "dcoilwtico", "transactions"]
    assert panel.static.loc[0, ["class", "perishable", "cluster"]].tolist() == ["2712", 1, "13"]


def test_rossmanns_gap_is_unknown(tmp_path):
    train = "Store,Date,Sales,Customers,Open,SchoolHoliday,Promo\n2,2013-01-01,0,0,0,0,0\n2,2013-01-03,44,6,1,1,0\n"
    panel, _ = load("rossmann", tmp_path, train=train, store="Store,StoreType\n2,a\n")
    assert_array_equal(panel.target, [[0, nan, 44]])


def test_walmart_weekly_reads_the_day_first(tmp_path):
    header = "Store,Date,Weekly_Sales,Holiday_Flag,Temperature,Fuel_Price,CPI,Unemployment\n"
    panel, _ = load("walmart-weekly", tmp_path, Walmart=header + "1,05-02-2010,9,0,1,1,1,1\n1,12-02-2010,8,1,1,1,1,1\n")
    assert (panel.step, panel.origin) == ("week", pd.Timestamp("2010-02-12"))


def test_walmart_departments_take_their_holidays_from_the_features(tmp_path):
    panel, columns = load(
        "walmart-departments",
        tmp_path,
        train="Store,Dept,Date,Weekly_Sales,IsHoliday\n1,1,2010-02-05,9,FALSE\n1,2,2010-02-12,8,TRUE\n",
        stores="Store,Type,Size\r1,A,151315\r",
        features="Store,Date,IsHoliday\n1,2010-02-05,FALSE\n1,2010-02-12,TRUE\n1,2010-02-19,FALSE\n",
    )
    assert columns["IsHoliday"].dense().tolist() == [[0, 1, 0]] * 2
    assert panel.static["Size"].tolist() == [151315] * 2
