"""A forecast on Spark against one machine's: series a CPU second, and each executor's peak memory.

    python experiments/spark.py --series 100000 1000000 3000000 --days 112 [--model mean]

The data is a simulated retailer whose range is repeated under new item numbers. Both sides read the same Parquet
files with the same model, and write the forecast as Parquet. A first, small forecast warms each side up. Spark's time
is that of all its processes, the driver's included. One machine runs the sizes that it has the memory for.
"""

import os
import threading
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from cluster import executor_processes, local_cluster

import gnban_rdl as gnban
from gnban_rdl.api.spark.splitting import PART_CELLS_KEY
from gnban_rdl.simulator.demo import Retailer
from gnban_rdl.storage.tables import write_table

STORES, ITEMS = 50, 200  # of one copy
ONE_MACHINE_CELLS = 200_000_000
WARM_UP_CELLS = 120_000  # of a part, so that every worker gets one
WORKED_OUT = 100_000_000
SAMPLED_EVERY = 0.5  # seconds


def write_copies(shop: Retailer, copies: int, folder: Path) -> Path:
    for name, frame in shop.tables.items():
        table = pa.Table.from_pandas(frame, preserve_index=False)
        (folder / name).mkdir(parents=True)
        if "item" not in frame:
            pq.write_table(table, folder / name / "0.parquet", coerce_timestamps="us")
            continue
        items = table["item"].combine_chunks().cast(pa.string()).dictionary_encode()
        for copy in range(copies):
            renamed = pc.binary_join_element_wise(items.dictionary, str(copy), "-").take(items.indices)
            copied = table.set_column(table.column_names.index("item"), "item", renamed)
            pq.write_table(copied, folder / name / f"{copy}.parquet", coerce_timestamps="us")
    return folder


def cpu_seconds(run: Callable[[], object]) -> np.ndarray:
    """Of this process and all below it; and of those, Java's."""

    def so_far() -> np.ndarray:
        times = [(each.name(), each.cpu_times()) for each in (psutil.Process(), *psutil.Process().children(True))]
        return np.sum([(sum(spent[:4]), sum(spent[:2]) * (name == "java")) for name, spent in times], axis=0)

    before = so_far()
    run()
    return so_far() - before


def watch(executors: list[psutil.Process], peaks: list[float], done: threading.Event) -> None:
    """`peaks` are the most GiB of an executor's Java, of its Python workers together, and of the driver's Python."""
    while not done.wait(SAMPLED_EVERY):
        for executor in executors:
            with suppress(psutil.NoSuchProcess):
                for place, group in enumerate(([executor], executor.children(recursive=True), [psutil.Process()])):
                    peaks[place] = max(peaks[place], sum(process.memory_info().rss for process in group) / 2**30)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, nargs="+", default=[100_000, 1_000_000, 3_000_000])
    parser.add_argument("--days", type=int, default=112)
    parser.add_argument("--horizon", type=int, default=28)
    parser.add_argument("--model", default="gnban")
    args = parser.parse_args()
    shop = gnban.simulate(stores=STORES, items=ITEMS, days=args.days, horizon=args.horizon)
    task = shop.spec.model_dump()
    task["tables"] = {name: table | {"file": name} for name, table in task["tables"].items()}
    small = gnban.simulate(stores=10, items=ITEMS, days=args.days, horizon=args.horizon)

    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ["GNBAN_CACHE"] = str(root / "cache")
        warm_up = write_copies(small, 1, root / "small")
        settings = {"steps": 0} if args.model == "gnban" else None
        model = gnban.fit(task, warm_up, model=args.model, settings=settings)
        model.profile = None  # the copies are other series
        folders = {count: write_copies(shop, count // (STORES * ITEMS), root / str(count)) for count in args.series}

        def alone(data: Path) -> None:
            write_table(gnban.predict(model, data), root / "forecast.parquet")

        def spread(data: Path) -> None:
            gnban.predict(model, data, spark=spark).write.parquet(str(root / "forecast"), "overwrite")

        rates = {}
        print("| series | on | CPU seconds | series a CPU second | GiB: Java, Python, driver |\n|---|---|---|---|---|")
        with local_cluster(root) as spark:
            spark.conf.set(PART_CELLS_KEY, WARM_UP_CELLS)
            spread(warm_up)
            spark.conf.unset(PART_CELLS_KEY)
            for count, folder in folders.items():
                peaks, done = [0.0] * 3, threading.Event()
                threading.Thread(target=watch, args=(executor_processes(spark), peaks, done), daemon=True).start()
                seconds, java = cpu_seconds(lambda: spread(folder))  # noqa: B023
                done.set()
                assert spark.read.parquet(str(root / "forecast")).count() == count * args.horizon
                spent = f"{seconds:.0f}, of which Java {java:.0f}"
                rates[count], memory = count / seconds, ", ".join(f"{peak:.2f}" for peak in peaks)
                print(f"| {count:,} | Spark | {spent} | {rates[count]:,.0f} | {memory} |", flush=True)
        alone(warm_up)
        for count, folder in folders.items():
            if count * (args.days + args.horizon) <= ONE_MACHINE_CELLS:
                seconds, _ = cpu_seconds(lambda: alone(folder))  # noqa: B023
                share = f"Spark has {rates[count] * seconds / count:.0%} of this rate"
                print(f"| {count:,} | one machine | {seconds:.0f} | {count / seconds:,.0f} | {share} |", flush=True)
    hours = WORKED_OUT / rates[max(rates)] / 3600
    print(f"\nAt the rate of the largest, {WORKED_OUT:,} series take {hours:.1f} CPU hours.")


if __name__ == "__main__":
    main()
