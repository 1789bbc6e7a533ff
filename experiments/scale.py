"""Time and peak memory of each stage on a large task, with an empty cache.

    python experiments/scale.py m5 --data DIR [--steps 200]

DIR holds the task's files. Stages run in one process, so each memory figure is the peak so far.
"""

import os
import resource
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from gnban_rdl.api import steps
from gnban_rdl.api.choices import untrained
from gnban_rdl.api.registry import open_task
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.selection import origins


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = perf_counter()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"| {name} | {perf_counter() - start:.1f} | {peak:.1f} |", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--steps", type=int, help="by default the full budget")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ["GNBAN_CACHE"] = str(Path(scratch, "cache"))
        source = open_task(args.task, args.data)
        spec = source.spec
        options, model = untrained(spec, Options(settings={} if args.steps is None else {"steps": args.steps}), None)
        print("| stage | seconds | peak GiB |\n|---|---|---|")
        with stage("files to history"):
            panel = source.panel()
            selection = steps.select_test(spec, panel, *origins(spec, panel))
        with stage("fit"):
            model.fit(selection.history)
        with stage(f"forecast of {len(selection.history):,} series"):
            outcome = steps.predict(selection, model, options.model)
        with stage("scores"):
            steps.score(selection, outcome)
        with stage("prepared data from the cache"):
            source.panel()


if __name__ == "__main__":
    main()
