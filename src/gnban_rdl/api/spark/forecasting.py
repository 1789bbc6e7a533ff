"""A model fitted on a sample of the parts, and its forecast of each."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark import RDD, Broadcast

from gnban_rdl.api import steps
from gnban_rdl.api.spark.outline import Outline
from gnban_rdl.api.spark.totals import group_tables
from gnban_rdl.api.spark.workers import freeze_imports
from gnban_rdl.api.totals import Request, totals_table
from gnban_rdl.data.panel import History
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.baselines import Naive
from gnban_rdl.forecasters.names import GNBAN, forecaster_class
from gnban_rdl.forecasters.predictions import CLOSED
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.planning.dependence import Dependence
from gnban_rdl.planning.learning import learn_dependence
from gnban_rdl.planning.marginals import forecast_distribution
from gnban_rdl.planning.paths import Paths
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.tables import forecast_table


def check_spreads(options: Options) -> None:
    kind = forecaster_class(options)
    if not issubclass(kind, Naive) and f"{kind.__module__}:{kind.__name__}" != GNBAN:
        raise GnbanError(
            f"This {options.model} model cannot run on Spark: only the baselines and a default network that this "
            "version fitted can."
        )


@dataclass
class Job:
    """What an executor needs to forecast a part."""

    spec: TaskSpec
    options: Options
    state: tuple[dict[str, Any], dict[str, np.ndarray]]
    quantiles: tuple[float, ...]
    dependence: Dependence | None

    @cached_property
    def forecaster(self) -> Any:
        return forecaster_class(self.options).restore(self.options, *self.state)

    def outcome(self, part: Any, forecaster: Forecaster) -> Outcome:
        """`part` is a history, or the default network's `Prepared`."""
        if not isinstance(part, History):
            part.schema, forecaster.prepared, part = forecaster.schema, part, part.whole  # type: ignore[attr-defined]
        outcome = steps.predict(steps.Selection(self.spec, [part]), forecaster, self.options.model, self.quantiles)
        if self.dependence is None or outcome.prediction.distribution is None:
            return outcome
        return replace(outcome, paths=Paths(part, outcome.prediction.distribution, self.dependence, self.options.seed))


@dataclass
class Cluster:
    """A forecaster at work on all parts. The default network's modules import torch, so they wait until needed."""

    spec: TaskSpec
    outline: Outline
    forecaster: Any
    spread: Any = field(default=None, init=False)  # a fit's, so that its forecast does not work out the sums again

    def fit(self) -> None:
        if isinstance(self.forecaster, Naive):
            return
        from gnban_rdl.api.spark.network import Sampled, Spread
        from gnban_rdl.forecasters.gnban.default.forecaster import SAMPLE_CELLS

        def prepare(sample: History, schema: Any, effects: Any) -> Sampled:
            self.spread = Spread(self.outline.parts, schema, effects)
            return Sampled(sample, schema, effects, self.spread)

        self.forecaster.fit(self.outline.sample(SAMPLE_CELLS // self.outline.observed), self.outline, prepare)
        self.forecaster.prepared = None

    def tables(self, quantiles: tuple[float, ...], request: Request) -> tuple[RDD, pd.DataFrame]:
        """The forecast or its sums as pandas frames, and an example of those."""
        forecaster, outline = self.forecaster, self.outline
        dependence = None
        if request.sums and not isinstance(forecaster, Naive):
            dependence = learn_dependence(outline, partial(forecast_distribution, forecaster))
        job = Job(self.spec, replace(forecaster.options, settings={}), forecaster.state(), quantiles, dependence)
        table: Callable[[Outcome], pd.DataFrame] = partial(_forecast_table, outline.closes)
        if request.sums:
            table = partial(totals_table, request=request)
        first = job.outcome(outline.example, forecaster)  # data that does not suit the model is refused here
        outcomes = self._parts().values().map(partial(_outcome, outline.parts.context.broadcast(job)))
        if request.by is None or set(outline.split_by) <= set(request.by):
            return outcomes.map(table), table(first)
        return group_tables(outcomes, request, table(first), sorted(first.prediction.quantiles)), table(first)

    def _parts(self) -> RDD:
        if isinstance(self.forecaster, Naive):
            return self.outline.parts
        from gnban_rdl.api.spark.network import Spread

        return (self.spread or Spread(self.outline.parts, self.forecaster.schema, self.forecaster.effects)).prepared()


def _outcome(job: Broadcast, part: Any) -> Outcome:
    freeze_imports()
    return job.value.outcome(part, job.value.forecaster)


def _forecast_table(closes: bool, outcome: Outcome) -> pd.DataFrame:
    """Where any part has closed steps, all have their column."""
    prediction = outcome.prediction
    if closes and prediction.parts and CLOSED not in prediction.effects:
        effects = prediction.effects | {CLOSED: np.ones_like(prediction.mean)}
        outcome = replace(outcome, prediction=replace(prediction, effects=effects))
    return forecast_table(outcome)
