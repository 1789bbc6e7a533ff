"""The verbs' steps in the order of one machine. Their arguments are described with the public calls."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gnban_rdl.api import inputs, steps
from gnban_rdl.api.choices import split_keywords, untrained, with_quantiles
from gnban_rdl.api.delivery import output, provenance, write_metrics
from gnban_rdl.api.model import Model
from gnban_rdl.api.opening import open_source, open_stored
from gnban_rdl.api.registry import Source
from gnban_rdl.api.spark.forecasting import Cluster, check_spreads
from gnban_rdl.api.spark.outline import Outline
from gnban_rdl.api.spark.reading import read
from gnban_rdl.api.spark.shipping import as_frame
from gnban_rdl.api.spark.tables import open_frame
from gnban_rdl.api.totals import Request, requested
from gnban_rdl.data.profile import check_profile
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.selection import origins


def fit(spark: SparkSession, task: Any, data: Any, out: str | Path | None, options: Mapping[str, Any]) -> Model:
    choices, keys = split_keywords(options)
    _check(spark, choices)
    seconds: dict[str, float] = {}
    with output(out) as folder:
        with steps.timed(seconds, "load"):
            source = open_frame(task, data, **keys)
            outline = read(spark, source)
        inputs.warn(outline.findings)
        with steps.timed(seconds, "fit"):
            forecaster = _fitted(source, outline, choices, out).forecaster
        model = Model.of(source, outline, forecaster.options, forecaster)
        if folder:
            model.write(folder.staging / "model")
            facts = steps.facts(steps.Selection(source.spec, [outline]), choices.model)
            made = provenance(model.options, forecaster)
            write_metrics(folder, {**facts, "series": outline.series, **made, "seconds": seconds})
        return model


def forecast(
    spark: SparkSession,
    table: Any,
    options: Mapping[str, Any],
    future: Any,
    allow_missing: bool,
    quantiles: Sequence[float],
    by: inputs.Names | None,
    per: str | int | None,
    **others: Any,
) -> DataFrame:
    (choices, keys), wanted = split_keywords(options), with_quantiles(quantiles)
    _check(spark, choices, **others)
    source = open_frame(table, **keys)
    outline = read(spark, source, future, complete=not allow_missing)
    inputs.warn(outline.findings)
    request = requested(outline, by, per, None, source.spec.week_start)
    return _frame(spark, _fitted(source, outline, choices, None), wanted, request)


def predict(
    spark: SparkSession,
    model: Model,
    allow_missing: bool,
    allow_changed: bool,
    quantiles: Sequence[float],
    by: inputs.Names | None,
    per: str | int | None,
    **others: Any,
) -> DataFrame:
    wanted, spec = with_quantiles(quantiles), model.spec
    _check(spark, model.options, **others)
    source = (open_stored if model.stored else open_source)(spec, model.data)
    outline = read(spark, source, model.future, complete=not allow_missing)
    drift = check_profile(model.profile, outline, allow_changed) if model.profile else ()
    inputs.warn((*outline.findings, *drift))
    request = requested(outline, by, per, None, spec.week_start)
    return _frame(spark, Cluster(spec, outline, model.forecaster), wanted, request)


def _check(spark: SparkSession, choices: Options, **others: Any) -> None:
    """`others` are the arguments that only one machine takes."""
    if given := [name for name, value in others.items() if value is not None and value is not False]:
        advice = "write the data frame that comes back" if given[0] in ("out", "csv") else "use one machine for it"
        raise GnbanError(f"A forecast on Spark takes no `{given[0]}`: {advice}.")
    if not hasattr(spark, "sparkContext"):
        raise GnbanError("`spark` must be a classic SparkSession: Spark Connect cannot run the forecast.")
    check_spreads(choices)


def _fitted(source: Source, outline: Outline, choices: Options, out: str | Path | None) -> Cluster:
    origins(source.spec, outline, last=outline.origin)  # refuses a history that is too short
    cluster = Cluster(source.spec, outline, untrained(source.spec, choices, out)[1])
    cluster.fit()
    return cluster


def _frame(spark: SparkSession, cluster: Cluster, quantiles: tuple[float, ...], request: Request) -> DataFrame:
    return as_frame(spark, *cluster.tables(quantiles, request), cluster.outline.step)
