"""The places where a decision looks across all series, marked so that a table can also be read in parts.

On one machine these calls return what they are given. Where a `Pool` is set, they return what all parts gave together.
Every part must then reach the same calls, so no call may stand under a condition on one part's own rows.
"""

import operator
import re
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import MAX_EXAMPLES

Value = TypeVar("Value")
Key = str | tuple[Hashable, ...]  # a tuple that is about one table starts with its name
Combine = Callable[[Any, Any], Any]

LONGEST_NUMBER = 24  # digits


class Pool(Protocol):
    def ask(self, key: Key, own: Any, combine: Combine, guess: bool) -> Any: ...


POOL: ContextVar[Pool | None] = ContextVar("pool", default=None)


def pooled(key: Key, own: Value, combine: Combine = operator.add, guess: bool = True) -> Value:
    """`own`, combined over all parts. Without `guess`, one part's value is not worth going on with."""
    pool = POOL.get()
    return own if pool is None else pool.ask(key, own, combine, guess)


def anywhere(key: Key, holds: object) -> bool:
    return pooled(key, bool(holds), operator.or_)


def everywhere(key: Key, holds: object) -> bool:
    return pooled(key, bool(holds), operator.and_)


def distinct(key: Key, values: np.ndarray) -> np.ndarray:
    """Sorted."""
    return pooled(key, np.unique(values), np.union1d)


def earliest(some: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """Combines the examples of two parts."""
    return tuple(sorted({*some, *others}, key=naturally)[:MAX_EXAMPLES])


def plus(some: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Combines sums by their labels."""
    return some.add(others, fill_value=0)


def each_plus(some: tuple, others: tuple) -> tuple:
    return tuple(map(operator.add, some, others))


def naturally(text: str) -> str:
    """A key that sorts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(LONGEST_NUMBER), text)
