"""Code that was written for a whole table, run on its parts until they agree.

Where such code looks across series, it calls `pooled`. A part cannot wait there for the others, since they do not all
run at once. So it notes its own value, and goes on with what all parts came to in the round before, or else with its
own. The rounds end when every value that was used is the one that all parts come to.
"""

import operator
import pickle
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark import RDD, Broadcast, StorageLevel

from gnban_rdl.api.spark.workers import freeze_imports, reduced
from gnban_rdl.data.pooling import POOL, Combine, Key, naturally
from gnban_rdl.errors import GnbanError

MOST_ROUNDS = 30
ROUNDING = 1e-5  # of sums, which depend on the order of their terms


class Postponed(Exception):
    """The part needs a value that it cannot guess."""


@dataclass(frozen=True)
class Answer:
    value: Any
    combine: Combine
    unanimous: bool = True  # each part's own value is that of all

    def __add__(self, other: "Answer") -> "Answer":
        value = self.combine(self.value, other.value)
        alike = self.unanimous and other.unanimous and same(self.value, other.value) and same(self.value, value)
        return Answer(value, self.combine, alike)


@dataclass
class Tally:
    """What some parts noted in one round."""

    answers: dict[Hashable, Answer] = field(default_factory=dict)
    errors: list[tuple[int, str, Exception]] = field(default_factory=list)  # the first, after how many answers
    postponed: bool = False

    def __add__(self, other: "Tally") -> "Tally":
        both = {key: answer + other.answers[key] for key, answer in self.answers.items() if key in other.answers}
        errors = sorted(self.errors + other.errors, key=lambda error: error[:2])[:1]
        return Tally(self.answers | other.answers | both, errors, self.postponed or other.postponed)

    def confirms(self, known: Mapping[Hashable, Any]) -> bool:
        return not self.postponed and all(
            same(known[key], answer.value) if key in known else answer.unanimous for key, answer in self.answers.items()
        )


@dataclass
class Round:
    """The `Pool` of one part in one round."""

    known: Mapping[Hashable, Any]
    whole: Collection[str]  # the tables that every part has all of
    tally: Tally = field(default_factory=Tally)
    asked: Counter = field(default_factory=Counter)

    def ask(self, key: Key, own: Any, combine: Combine, guess: bool) -> Any:
        if isinstance(key, tuple) and key[0] in self.whole and combine is operator.add:
            return own
        self.asked[key] += 1
        place = key, self.asked[key], np.shape(own) if combine is operator.add else ()
        self.tally.answers[place] = Answer(own, combine)
        if not guess and place not in self.known:
            raise Postponed
        return self.known.get(place, own)


def settled(parts: RDD, step: Callable[[Any], Any], whole: Collection[str] = ()) -> tuple[RDD, RDD]:
    """What `step` makes of each part, as if it had seen them all; and where that is kept, on the executors' disks."""
    known: dict[Hashable, Any] = {}
    for _ in range(MOST_ROUNDS):
        runs = parts.mapValues(partial(_run, step, parts.context.broadcast(known), whole))
        tally = reduced(runs.persist(StorageLevel.DISK_ONLY).map(lambda run: run[1][0]), operator.add)
        if tally.confirms(known):
            for _, _, error in tally.errors:
                runs.unpersist()
                raise error
            return runs.mapValues(lambda run: pickle.loads(run[1])), runs
        runs.unpersist()
        known = {key: answer.value for key, answer in tally.answers.items()}
    raise GnbanError("The table changes while it is read: save it, and pass the saved one.")


def same(one: Any, other: Any) -> bool:
    match one:
        case tuple():
            return len(one) == len(other) and all(map(same, one, other))
        case pd.Index():
            return set(one) == set(other)
        case pd.DataFrame() | pd.Series():
            return one.index.equals(other.index) and same(one.to_numpy(), other.to_numpy())
        case np.ndarray() if one.dtype.kind == "f":
            return one.shape == other.shape and np.allclose(one, other, ROUNDING, 0, equal_nan=True)
        case np.ndarray():
            return np.array_equal(one, other)
    return bool(one == other)


def _run(step: Callable[[Any], Any], known: Broadcast, whole: Collection[str], part: Any) -> tuple[Tally, bytes]:
    freeze_imports()
    pool = Round(known.value, whole)
    token = POOL.set(pool)
    try:
        return pool.tally, pickle.dumps(step(part), pickle.HIGHEST_PROTOCOL)
    except Postponed:
        pool.tally.postponed = True
    except Exception as error:  # it may come of a wrong guess, so it counts only once the guesses are right
        pool.tally.errors.append((len(pool.tally.answers), naturally(str(error)), error))
    finally:
        POOL.reset(token)
    return pool.tally, b""
