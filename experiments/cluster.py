"""A Spark cluster on this machine, with executors that are processes of their own."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import psutil
import pyspark
from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(folder: Path, executors: int = 2, **settings: object) -> Iterator[SparkSession]:
    """Each executor has one core and 1 GiB for Java. All files go to `folder`."""
    home = folder / "home"  # the workers keep their logs under Spark's home
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(folder),
        "PYSPARK_PYTHON": sys.executable,
    }
    usual = {
        "spark.driver.host": LOOPBACK,
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
    }
    with patch.dict(os.environ, environment):
        builder = SparkSession.builder.master(f"local-cluster[{executors},1,1024]").config(map=usual | settings)
        with builder.getOrCreate() as spark:
            yield spark


def executor_processes(spark: SparkSession) -> list[psutil.Process]:
    started = psutil.Process(spark.sparkContext._gateway.proc.pid).children()
    return [process for process in started if process.name() == "java"]
