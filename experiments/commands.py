"""Time and peak memory of each command on M5, as a user runs it, and of the LightGBM peer.

    python experiments/commands.py --data DIR [--copies 10] [--only make predict lightgbm]

`make` starts with an empty cache, and the commands after it use its cache and its model. --copies repeats the items
under new names first. LightGBM is timed from the files to the forecast, and needs `pip install '.[peers]'`.
"""

import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import common

ROOT = Path(__file__).resolve().parents[1]


def repeat_m5(source: Path, copies: int, out: Path) -> None:
    shutil.copy(source / "calendar.csv", out)
    for name in ("sales_train_evaluation.csv", "sell_prices.csv"):
        with (out / name).open("wb") as file:
            for copy in range(copies):
                header, rows = (source / name).read_bytes().split(b"\n", 1)
                # Only an item's name has a category followed by a department number and another underscore.
                for department in (b"_1_", b"_2_", b"_3_"):
                    for category in (b"FOODS", b"HOBBIES", b"HOUSEHOLD"):
                        rows = rows.replace(category + department, category + department + b"%d" % copy)
                file.write(rows if copy else header + b"\n" + rows)


def commands(data: Path, out: Path) -> dict[str, list[Any]]:
    gnban, m5, model = [ROOT / ".venv/bin/gnban"], ["m5", "--data", data / "m5"], out / "run/model"
    peer = ["--sets", "m5", "--origins", "3", "--models", "lightgbm", "--results", out / "peer.jsonl"]
    return {
        "make": ["make", "-C", ROOT, "m5-gnban", f"DATA={data / 'm5'}", f"OUT={out / 'run'}"],
        "explain": [*gnban, "explain", out / "run"],
        "check": [*gnban, "check", *m5],
        "future": [*gnban, "future", model, "--out", out / "future.csv"],
        "predict": [*gnban, "predict", model, "--out", out / "predicted"],
        "what-if": [*gnban, "predict", model, "--what-if", out / "plan.csv", "--out", out / "predicted"],
        "totals": [*gnban, "predict", model, "--by", "store_id", "--per", "week", "--out", out / "predicted"],
        "order": [*gnban, "order", model, "--lead-time", "5", "--review", "2", "--out", out / "ordered"],
        "elasticity": [*gnban, "elasticity", model, "--out", out / "priced"],
        "score": [*gnban, "score", out / "run", "--actual", *m5, "--out", out / "scored"],
        "warm-start": [*gnban, "fit", *m5, "--warm-start", model, "--out", out / "fitted"],
        "backtest": [*gnban, "backtest", *m5, "--model", "mean", "--out", out / "compared"],
        "export": [*gnban, "export", *m5, "--out", out / "exported"],
        "lightgbm": [sys.executable, ROOT / "experiments/accuracy.py", "--data", data, *peer],
    }


def measure(command: list[Any]) -> tuple[float, float]:
    """Seconds and peak GiB."""
    start = perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return perf_counter() - start, usage.ru_maxrss / 2**20


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds m5/")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=commands(ROOT, ROOT))
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        out, data = Path(scratch), args.data.absolute()
        os.environ["GNBAN_CACHE"] = str(out / "cache")
        (out / "plan.csv").write_text("dept_id,sell_price\nFOODS_1,2\n")
        if args.copies > 1:
            (out / "m5").mkdir()
            repeat_m5(data / "m5", args.copies, out / "m5")
            data = out
        print("| command | seconds | peak GiB |\n|---|---|---|")
        for name, command in commands(data, out).items():
            if name in (args.only or [name]):
                seconds, peak = measure(command)
                if name == "lightgbm":
                    [seconds] = common.latest(out / "peer.jsonl", ["model"])["seconds"]
                print(f"| {name} | {seconds:.1f} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
