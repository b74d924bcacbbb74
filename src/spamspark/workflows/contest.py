"""One step of `compare`: training one contestant on one trial, and scoring its test messages."""

import functools
import time
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark import fitting
from spamspark.cluster.arrow import cached, map_stream
from spamspark.cluster.place import Place
from spamspark.evaluation.protocols import Trial
from spamspark.evaluation.standings import Entry, Result
from spamspark.scoring.classifier import Classifier
from spamspark.settings import Settings
from spamspark.training.shared_stages import SharedStages
from spamspark.workflows.evaluate import count_scores

# Ids are the user's own, and may repeat, so `row` tells messages apart.
CARRIED = pa.schema(
    {"row": pa.int64(), "id": pa.string(), "origin": pa.string(), "label": pa.int32()}
)


def _timed_scores(test: DataFrame, classifier: Classifier) -> DataFrame:
    shared = test.sparkSession.sparkContext.broadcast(classifier)
    schema = pa.schema([*CARRIED, *classifier.schema, ("seconds", pa.float64())])

    def score(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for batch in filter(len, batches):
            shared.value.score(batch[:1])  # loading the model and its kernels is not scoring
            started = time.perf_counter()
            scores = shared.value.score(batch)
            each = pa.repeat((time.perf_counter() - started) / len(batch), len(batch))
            yield pa.table([*batch.select(CARRIED.names), *scores, each], schema=schema)

    return map_stream(test, score, schema)


def _own_output(scored: DataFrame, sources: list[str], threshold: float) -> DataFrame:
    """A joint model's scores, with each message judged by the output for its own source alone."""
    own = F.coalesce(*(F.when(F.col("origin") == name, F.col(f"score_{name}")) for name in sources))
    verdict = F.when(own >= threshold, "spam").when(own >= 0.5, "unsure").otherwise("ham")
    return scored.withColumns({"score": own, "verdict": verdict})


def contest(
    trial: Trial, name: str, settings: Settings, stages: SharedStages, scores: Place
) -> Iterator[tuple[Entry, Result]]:
    """Append to the Parquet in `scores`, and yield the result on each source."""
    fit = functools.partial(fitting.fit, trial.training, settings, stages, for_drift=False)
    classifier, train_seconds = stages.timed(fit)
    is_spam, manifest = F.col("verdict") == "spam", classifier.manifest
    flagged = [F.count_if(is_spam & (F.col("label") == label)) for label in (1, 0)]
    with cached(_timed_scores(trial.test, classifier)) as scored:
        readings = {name: scored}
        if sources := manifest["details"].get("sources"):
            readings[f"{name}, own output"] = _own_output(scored, sources, settings.joint.threshold)
        for title, frame in readings.items():
            names = F.lit(title).alias("name"), F.lit(trial.name).alias("trial")
            written = frame.select(*names, *CARRIED.names, "score", "verdict")
            written.withColumnRenamed("origin", "source").write.parquet(scores.uri, mode="append")
            totals = frame.groupBy("origin").agg(*flagged, F.sum("seconds")).collect()
            for source, caught, wronged, seconds in totals:
                counts = count_scores(frame.where(F.col("origin") == source))
                yield (
                    Entry(title, source),
                    Result(counts, caught, wronged, train_seconds, seconds, manifest),
                )
