"""The verbs on a real cluster of two executors."""

import numpy as np
import pandas as pd
import psutil
import pytest
from spark.parts import assert_same

import gnban_rdl as gnban
from experiments.cluster import executor_processes, local_cluster
from gnban_rdl import GnbanError, GnbanWarning

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet", "ignore:The copy keyword")

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto"
TABLE = {"id": ["store", "item"], "time": "date", "target": "units", "horizon": 7}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {f"spark.{process}.extraJavaOptions": QUICK_START for process in ("driver", "executor")}
    settings |= {"spark.gnban.partCells": 5_000, "spark.sql.shuffle.partitions": 2, "spark.locality.wait": 0}
    with local_cluster(tmp_path_factory.mktemp("spark"), **settings) as spark:
        yield spark


@pytest.fixture(scope="module")
def shop():
    return gnban.simulate(stores=3, items=32, days=100, horizon=7)


@pytest.fixture(scope="module")
def sales(shop):
    return shop.tables["sales"][["store", "item", "date", "units"]]


@pytest.fixture(scope="module")
def folder(shop, tmp_path_factory):
    """The shop as Parquet files."""
    folder = tmp_path_factory.mktemp("shop")
    for name, table in shop.tables.items():
        table.to_parquet(folder / f"{name}.parquet", coerce_timestamps="us")
    return folder


@pytest.fixture(scope="module")
def fitted(spark, shop, folder):
    """The folder of a model that was fitted on the cluster, from a task of Parquet files."""
    tables = {name: table.model_dump() | {"file": f"{name}.parquet"} for name, table in shop.spec.tables.items()}
    gnban.fit(
        shop.spec.model_dump() | {"tables": tables}, folder, spark=spark, settings={"steps": 2}, out=folder / "fit"
    )
    return folder / "fit"


def test_totals_are_those_of_one_machine_whatever_the_partitions(spark, folder, fitted):
    frames = {path.stem: spark.read.parquet(str(path)) for path in folder.glob("*.parquet")}
    frames["sales"] = frames["sales"].repartition(3, "date")
    found = gnban.predict(fitted, frames, by="store", per="week")
    assert found.rdd.getNumPartitions() == 3
    assert_same(found.toPandas(), gnban.predict(fitted, by="store", per="week"))


def test_one_frame_is_forecast_with_the_warnings_of_one_machine(spark, sales):
    late = sales[(sales.store != sales.store.iloc[0]) | (sales.date < sales.date.max())].assign(**{"shelf.no": 4})
    with pytest.warns(GnbanWarning) as expected:
        theirs = gnban.forecast(late, **TABLE, model="mean")
    with pytest.warns(GnbanWarning) as found:
        ours = gnban.forecast(spark.createDataFrame(late), **TABLE, model="mean")
    assert ours.dtypes == [("store", "string"), ("item", "string"), ("date", "date"), ("forecast", "float")]
    assert_same(ours.toPandas(), theirs)
    assert [str(each.message) for each in found.list if each.category is GnbanWarning] == [str(expected[0].message)]


def test_a_bad_table_of_the_catalogue_gets_the_message_of_one_machine(spark, sales):
    bad = sales.assign(store=sales.store.mask(sales.date == sales.date.min()))
    spark.createDataFrame(bad).createOrReplaceTempView("till")
    with pytest.raises(GnbanError, match="is empty in") as expected:
        gnban.fit(bad, **TABLE)
    with pytest.raises(GnbanError) as found:
        gnban.fit(TABLE | {"tables": {"sales": {"table": "till"}}}, spark=spark)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("keys", [{"id": "shop"}, {"time": "day"}, {"horizon": None}, {"id": None}], ids=str)
def test_a_wrong_name_gets_the_message_of_one_machine(spark, sales, keys):
    few = sales[sales.date < sales.date.min() + pd.Timedelta(days=3)]
    with pytest.raises(GnbanError) as expected:
        gnban.forecast(few, **TABLE | keys)
    with pytest.raises(GnbanError) as found:
        gnban.forecast(spark.createDataFrame(few), **TABLE | keys)
    assert str(found.value) == str(expected.value)


def test_what_needs_one_machine_is_refused_before_any_work(spark, shop, tmp_path):
    frame = spark.range(1)
    gnban.simulate(tmp_path, stores=1, items=2, days=60, horizon=7)
    for call, message in [
        (lambda: gnban.forecast(frame, **TABLE, out=tmp_path), "takes no `out`"),
        (lambda: gnban.forecast(frame, **TABLE, samples=10), "takes no `samples`"),
        (lambda: gnban.forecast(frame, **TABLE, model="lstm"), "cannot run on Spark"),
        (lambda: gnban.forecast(frame, **TABLE, top_series=5), "cannot have `top_series`"),
        (lambda: gnban.fit(tmp_path / "task.yaml", spark=spark), "must be Parquet, and sales.csv is not"),
        (lambda: gnban.fit(TABLE | {"tables": {"sales": {"table": "no.such"}}}, spark=spark), "no table 'no.such'"),
    ]:
        with pytest.raises(GnbanError, match=message):
            call()


def test_each_series_is_forecast_once_and_as_on_one_machine_though_an_executor_is_killed(spark, fitted, tmp_path):
    forecast = gnban.predict(fitted, spark=spark)
    executors = [process.pid for process in executor_processes(spark)]
    assert len(executors) == 2

    def kill_one_midway(batches):
        for batch in batches:
            yield batch
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                continue
            next(parent for parent in psutil.Process().parents() if parent.pid in executors).kill()

    plain = forecast.toDF(*(name.replace(".", "_") for name in forecast.columns))
    found = plain.mapInArrow(kill_one_midway, plain.schema).toDF(*forecast.columns).toPandas()
    assert len({process.pid for process in executor_processes(spark)} & set(executors)) == 1
    assert np.all(found.groupby(["store", "item", "date"]).size() == 1)
    assert_same(found, gnban.predict(fitted))
