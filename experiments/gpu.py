"""Train on a CUDA GPU, check that the CPU forecasts the same with that model, and print the rates.

    python experiments/gpu.py [--m5 DIR]

Without --m5 the data is a simulated retailer.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from time import perf_counter

import common
import numpy as np
import torch

import gnban_rdl
from gnban_rdl.api.registry import open_task
from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Options

TOLERANCE = {"default": 1e-3, "paper": 2e-2}  # the paper's recipe predicts in bfloat16


def measure(history: History, options: Options) -> tuple[dict[str, str], bool]:
    kind = forecaster_class(options)
    gpu = kind(options)
    start = perf_counter()
    gpu.fit(history)
    fit_seconds = perf_counter() - start

    for _ in range(2):  # the first pass warms up
        start = perf_counter()
        gpu.predict(history)
    predict_rate = len(history) / (perf_counter() - start)

    description, arrays = gpu.state()
    training, batch_size = description["training"], description["settings"]["batch_size"]
    some = history.select(slice(2000))
    ours = gpu.predict(some).mean
    theirs = kind.restore(Options(recipe=options.recipe, device="cpu"), description, arrays).predict(some).mean
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    row = {
        "recipe": options.recipe,
        "settings": " ".join(f"{name}={value}" for name, value in options.settings.items()),
        "fit, s": f"{fit_seconds:.1f}",
        "train, windows/s": f"{training['steps'] * batch_size / training['seconds']:,.0f}",
        "predict, series/s": f"{predict_rate:,.0f}",
        "CPU against GPU": f"{difference:.1e}",
    }
    return row, bool(difference < TOLERANCE[options.recipe])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--m5", type=Path, help="a folder of M5's files")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("This check needs a CUDA GPU.")
    panel = open_task("m5", args.m5).panel() if args.m5 else gnban_rdl.simulate().panel()
    history = panel.history(panel.origin, 28)
    start = f"{history.dates[-500]:%Y-%m-%d}"
    runs = [
        Options(device="cuda"),
        Options(device="cuda", settings={"steps": 1000, "precision": "float32"}),
        Options(device="cuda", settings={"steps": 200, "cuda_graphs": False}),
        Options(device="cuda", recipe="paper", start=start, settings={"epochs": 1}),
    ]
    rows, agreed = zip(*(measure(history, options) for options in runs), strict=True)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {len(history):,} series\n")
    print(common.markdown(rows))
    sys.exit(None if all(agreed) else "The CPU and the GPU disagree.")


if __name__ == "__main__":
    main()
