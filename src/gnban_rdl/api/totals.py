"""What `--by`, `--per` and `--samples` add to a forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd

from gnban_rdl.api.inputs import Names
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import Weekday
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Forecaster
from gnban_rdl.planning.learning import learn_dependence
from gnban_rdl.planning.marginals import distribution_of, forecast_distribution
from gnban_rdl.planning.paths import PATHS, Paths
from gnban_rdl.planning.periods import checked_period, periods
from gnban_rdl.planning.sums import sum_quantiles
from gnban_rdl.runtime.atomic import replacing
from gnban_rdl.scoring.hierarchy import group_numbers
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.tables import beside, summed

MOST_SAMPLES = 10_000
ROWS_AT_A_TIME = 1_000_000  # of samples.parquet
# Where only the report and the scores need paths, a large forecast gets fewer.
UNASKED_DRAWS = 100_000_000
FEWEST_PATHS = 200


@dataclass(frozen=True)
class Request:
    """It is false where it asks for nothing."""

    by: list[str] | None = None  # no columns is the total, and None keeps the series apart
    per: str | int | None = None
    samples: int | None = None
    week_start: Weekday | None = None

    @property
    def sums(self) -> bool:
        return self.by is not None or self.per is not None

    def __bool__(self) -> bool:
        return self.sums or self.samples is not None


def requested(
    panel: Panel,
    by: Names | None = None,
    per: str | int | None = None,
    samples: int | None = None,
    week_start: Weekday | None = None,
) -> Request:
    """The caller's arguments, checked before any time is spent on training."""
    names = None if by is None else list(dict.fromkeys([by] if isinstance(by, str) else by))
    group_numbers(panel.static.head(0), names or [])
    if samples is not None and (
        isinstance(samples, bool) or not isinstance(samples, Integral) or not 1 <= samples <= MOST_SAMPLES
    ):
        raise GnbanError(f"The number of samples must be a whole number from 1 to {MOST_SAMPLES:,}, not {samples!r}.")
    return Request(names, None if per is None else checked_period(per, panel.step), samples, week_start)


def with_paths(outcome: Outcome, forecaster: Forecaster, seed: int, request: Request | None = None) -> Outcome:
    """The outcome with joint paths, if its model has quantiles. This forecasts again at a few earlier origins."""
    if outcome.paths or (distribution := distribution_of(outcome.prediction, outcome.history)) is None:
        return outcome
    dependence = learn_dependence(outcome.history, partial(forecast_distribution, forecaster))
    count = PATHS if request else int(np.clip(UNASKED_DRAWS // outcome.prediction.mean.size, FEWEST_PATHS, PATHS))
    return replace(outcome, paths=Paths(outcome.history, distribution, dependence, seed, count))


def required_paths(outcome: Outcome, purpose: str) -> Paths:
    if outcome.paths is None:
        raise GnbanError(f"{purpose} need a model with quantiles, and {outcome.model} has none: use the default model.")
    return outcome.paths


def totals_table(outcome: Outcome, request: Request) -> pd.DataFrame:
    """A row for each group and period. An actual is known if all that it sums are."""
    history, dates, values = outcome.history, outcome.dates, {"forecast": outcome.prediction.mean}
    values |= {"change": outcome.prediction.mean - outcome.scenario.before} if outcome.scenario else {}
    values |= {} if outcome.actual is None else {"actual": outcome.actual}
    keys, values = (history.keys, values) if request.by is None else summed(history, request.by, values)
    spans = periods(dates, request.per or 1, request.week_start)
    starts, stops = np.array([(span.start, span.stop) for span in spans]).T
    sums = {name: np.add.reduceat(array, starts, axis=1, dtype=np.float64) for name, array in values.items()}

    if outcome.paths is not None:
        groups = np.arange(len(history)) if request.by is None else group_numbers(history.static, request.by)
        levels = sorted(outcome.prediction.quantiles)
        [quantiles] = sum_quantiles(outcome.paths, [groups], spans, levels)
        sums |= {f"q{level}": quantiles[..., place] for place, level in enumerate(levels)}
    when = {"date": dates[starts], **({"last_date": dates[stops - 1], "steps": stops - starts} if request.per else {})}
    columns = {name: np.tile(array, len(keys)) for name, array in when.items()}
    columns |= {name: sums[name].ravel() for name in sorted(sums, key=lambda name: name == "actual")}
    return beside(keys.iloc[np.repeat(np.arange(len(keys)), len(spans))], columns)


def samples_table(outcome: Outcome, request: Request) -> pd.DataFrame:
    """A row for each series, date and sample."""
    return pd.concat(_sample_chunks(outcome, request), ignore_index=True)


def write_samples(outcome: Outcome, request: Request, path: Path) -> None:
    """`samples_table` as Parquet, a few series at a time."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    chunks = (pa.Table.from_pandas(chunk, preserve_index=False) for chunk in _sample_chunks(outcome, request))
    first = next(chunks)
    with replacing(path) as draft, pq.ParquetWriter(draft, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(chunk)


def _sample_chunks(outcome: Outcome, request: Request) -> Iterator[pd.DataFrame]:
    assert request.samples is not None
    count, keys, dates = request.samples, outcome.history.keys, outcome.dates
    drawn = replace(required_paths(outcome, "Samples"), count=count).draw(np.arange(len(keys)))
    rows = len(dates) * count  # of one series
    at_a_time = max(1, ROWS_AT_A_TIME // rows)
    for first in range(0, len(keys), at_a_time):
        series = np.arange(first, min(first + at_a_time, len(keys)))
        columns = {
            "date": np.tile(dates.repeat(count), len(series)),
            "sample": np.tile(np.arange(count, dtype=np.int32), len(series) * len(dates)),
            "value": np.ravel([next(drawn) for _ in series]),
        }
        yield beside(keys.iloc[series.repeat(rows)], columns)
