"""The speed of the paper's model on M5: the stock stack beside ours, one after the other on the CPU.

The stock stack is RelBench's `make_pkey_fkey_graph` and `HeteroGraphSAGE`, torch-frame's plain encoders, and
`NeighborLoader` on pyg-lib, with the 22-query head as the paper writes it (stock_side.py). pyg-lib is not on PyPI,
so that side gets an environment of its own:

    micromamba create -y -p ~/stock -c conda-forge python=3.11 pyg-lib=0.4.0 "pytorch=2.7.1=cpu*" pip
    ~/stock/bin/python -m pip install torch-geometric==2.8.1 pytorch-frame==0.3.0 relbench==3.0.2 duckdb
    .venv/bin/python experiments/stock_stack.py --data DIR --stock-python ~/stock/bin/python

DIR holds m5/, or is itself a folder of M5's files. Both sides use 256 neighbours, 64 dimensions and batches of 128,
and the same columns and days. Rates include the loader.
Times leave out start-up, and ours start with an empty cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from stock_side import BATCH, NEIGHBOURS, windows_per_second

from gnban_rdl.api.evaluate import task_options
from gnban_rdl.api.registry import Source, open_task
from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.gnban.paper.forecaster import Paper
from gnban_rdl.forecasters.gnban.paper.graph import Graph, Window
from gnban_rdl.forecasters.gnban.paper.loader import Seeds, WindowLoader, every_series
from gnban_rdl.forecasters.gnban.paper.schema import Schema
from gnban_rdl.forecasters.gnban.training.stepper import Stepper
from gnban_rdl.forecasters.protocol import Options

CPU = torch.device("cpu")


def read_history(source: Source) -> History:
    origin = pd.Timestamp(source.spec.origin)
    return source.panel(origin).history(origin, source.spec.horizon)


def ours(source: Source, precision: str, seconds: float) -> dict[str, float]:
    options = Options(recipe="paper", device="cpu", settings={"precision": precision})
    model = Paper(task_options(source.spec, options))
    with tempfile.TemporaryDirectory() as os.environ["GNBAN_CACHE"]:
        started = time.perf_counter()
        graph, plan = model.prepare(read_history(source))
        training = plan.batches(0)
        next(iter(training))
        first_batch = time.perf_counter() - started
    del os.environ["GNBAN_CACHE"]
    stepper = Stepper(model.network, model.settings, CPU)

    def train(window: Window) -> int:
        stepper(window, model.settings.learning_rate)
        return len(window.target)

    train_rate = windows_per_second(training, train, seconds)
    network = model.network.eval()
    everything = WindowLoader(graph, every_series(graph, graph.observed), BATCH)
    with torch.no_grad(), stepper.precision:
        predict_rate = windows_per_second(
            everything, lambda window: len(network.forecast(window).log_sales.expm1()), seconds
        )
    return {"train": train_rate, "predict": predict_rate, "first_batch": first_batch}


def our_neighbours(history: History, series: np.ndarray, days: np.ndarray) -> list[list[list[int]]]:
    """For each seed, its neighbours as [day, units]."""
    everyone = np.arange(len(history))
    graph = Graph(history, Schema.learn(history, everyone), NEIGHBOURS, everyone)
    loader = WindowLoader(graph, Seeds(torch.from_numpy(series), torch.from_numpy(days)), BATCH)
    sales = torch.cat([window.sales for window in loader]).tolist()  # [seeds, neighbours], oldest first
    return [
        [[day, round(units)] for day, units in enumerate(row, seed - NEIGHBOURS) if not np.isnan(units)]
        for row, seed in zip(sales, days.tolist(), strict=True)
    ]


def stock(python: str, job: dict[str, Any]) -> dict[str, Any]:
    script = Path(__file__).with_name("stock_side.py")
    done = subprocess.run([python, script], input=json.dumps(job), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit("The stock side failed. It needs pyg-lib: --help says how to install it.")
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--stock-python", default=sys.executable, help="an interpreter that has pyg-lib")
    parser.add_argument("--seconds", type=float, default=4, help="how long each rate is measured")
    args = parser.parse_args()
    folder = args.data / "m5" if (args.data / "m5").is_dir() else args.data
    source = open_task("m5", folder)
    spec = source.spec

    # Read once before any timing, so that both sides find the files in the operating system's memory.
    history = read_history(source).since(pd.Timestamp(spec.start))
    rows = {f"ours, precision {precision}": ours(source, precision, args.seconds) for precision in ("float32", "auto")}
    rng = np.random.default_rng(0)
    edges = [0, 1, NEIGHBOURS - 1, NEIGHBOURS, NEIGHBOURS + 1, history.observed]  # empty, short, just full, the latest
    days = np.concatenate([edges, rng.integers(history.observed + 1, size=1000 - len(edges))])
    series = rng.integers(len(history), size=len(days))
    seeds = history.keys.iloc[series][["item_id", "store_id"]].assign(day=days).to_numpy().tolist()
    job = {"folder": str(folder), "start": str(spec.start), "origin": str(spec.origin), "seconds": args.seconds}
    theirs = stock(args.stock_python, job | {"seeds": seeds})
    same = sum(a == b for a, b in zip(our_neighbours(history, series, days), theirs["neighbours"], strict=True))

    print(f"{len(history):,} series x {history.observed} days; make_pkey_fkey_graph: ", end="")
    print(f"{theirs['make_pkey_fkey_graph']:.1f} s")
    print(f"stock: torch {theirs['torch']}, {theirs['threads']} threads; ", end="")
    print(f"ours: torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print("| | train, windows/s | predict, windows/s | files to first batch, s |\n|---|---|---|---|")
    print(f"| stock stack | {theirs['train']:,.0f} | {theirs['predict']:,.0f} | {theirs['first_batch']:.1f} |")
    for name, row in rows.items():
        rates = " | ".join(f"{row[rate]:,.0f} ({row[rate] / theirs[rate]:.1f}x)" for rate in ("train", "predict"))
        faster = theirs["make_pkey_fkey_graph"] / row["first_batch"]
        print(f"| {name} | {rates} | {row['first_batch']:.2f} ({faster:.0f}x make_pkey_fkey_graph) |")
    print(f"\nOur sampler and pyg-lib gave the same days and sales for {same:,} of {len(days):,} seeds.")
    sys.exit(same != len(days))


if __name__ == "__main__":
    main()
