"""Spark's Python workers."""

import gc
import sys
from functools import cache

from pyspark import TaskContext


def freeze_imports() -> None:
    """A worker collects its garbage after every task. Going through torch's objects would cost more than most tasks."""
    if TaskContext.get():
        _freeze(len(sys.modules))


@cache
def _freeze(modules: int) -> None:
    gc.freeze()
