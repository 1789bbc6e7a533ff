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

from gnban_rdl.api.evaluate import task_options
from gnban_rdl.api.registry import open_task
from gnban_rdl.forecasters.gnban.forecaster import Gnban
from gnban_rdl.forecasters.gnban.graph.loader import WindowLoader
from gnban_rdl.forecasters.gnban.training.trainer import Trainer
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.selection import origins, started_series, top_series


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
        model = Gnban(task_options(spec, Options(settings={"steps": args.steps})))
        print("| stage | seconds | peak GiB |\n|---|---|---|")
        with stage("files to first batch"):
            panel = source.panel()
            [origin] = origins(spec, panel)
            history = started_series(top_series(spec, panel, origin), origin).history(origin, spec.horizon)
            graph, plan = model.prepare(history)
            next(iter(WindowLoader(graph, *plan.seeds(0), model.settings.batch_size, model.device)))
        with stage(f"{plan.steps:,} training steps"):
            Trainer(model.network, graph, model.settings, model.device).train(plan, 0, None, show=False)
        del graph
        with stage(f"forecast of {len(history):,} series"):
            model.predict(history)
        with stage("prepared data from the cache"):
            source.panel()


if __name__ == "__main__":
    main()
