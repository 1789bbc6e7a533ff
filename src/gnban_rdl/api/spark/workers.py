"""Keeping Spark's Python processes quick and small."""

import gc
import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from pyspark import RDD, TaskContext

MOST_AT_ONCE = 16  # partial results that one process combines


def reduced(values: RDD, combine: Callable[[Any, Any], Any]) -> Any:
    """The executors do most of the combining, so the driver's memory does not grow with the parts."""
    return values.treeReduce(combine, max(1, math.ceil(math.log(values.getNumPartitions(), MOST_AT_ONCE))))


def freeze_imports() -> None:
    """A worker collects its garbage after every task. Going through torch's objects would cost more than most tasks."""
    if TaskContext.get():
        _freeze(len(sys.modules))


@cache
def _freeze(modules: int) -> None:
    gc.freeze()
