"""`compare`: several methods and settings, trained and tested on the same messages."""

import functools
import io
import logging
import time
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from spamspark import fitting
from spamspark.cluster.arrow import cached, map_stream
from spamspark.cluster.places import Place
from spamspark.errors import UserError
from spamspark.evaluation.protocols import KEY, Trial, trials
from spamspark.evaluation.standings import TABLE_SCHEMA, Result, mark_noise, roc_table, standing
from spamspark.ingest.entry import KEPT
from spamspark.scoring.classifier import Classifier
from spamspark.settings import Settings
from spamspark.training.shared_stages import SharedStages
from spamspark.workflows.evaluate import count_scores
from spamspark.workflows.job import Job, Summary, account_for
from spamspark.workflows.train import read_labelled, with_work_dir

log = logging.getLogger(__name__)

SCORED = pa.schema(
    {
        "row": pa.int64(),  # ids are the user's own, and may repeat
        "id": pa.string(),
        "label": pa.int32(),
        "score": pa.float64(),
        "verdict": pa.string(),
        "seconds": pa.float64(),
    }
)


def _timed_scores(test: DataFrame, classifier: Classifier) -> DataFrame:
    shared = test.sparkSession.sparkContext.broadcast(classifier)

    def score(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for batch in filter(len, batches):
            shared.value.score(batch[:1])  # loading the model and its kernels is not scoring
            started = time.perf_counter()
            scores = shared.value.score(batch)
            each = pa.repeat((time.perf_counter() - started) / len(batch), len(batch))
            columns = [*batch.select(SCORED.names[:3]), scores["score"], scores["verdict"], each]
            yield pa.table(columns, schema=SCORED)

    return map_stream(test, score, SCORED)


def _contest(
    trial: Trial, name: str, settings: Settings, stages: SharedStages, scores: Place
) -> Result:
    fit = functools.partial(fitting.fit, trial.training, settings, stages)
    classifier, train_seconds = stages.timed(fit)
    seen, is_spam = Observation(), F.col("verdict") == "spam"
    totals = [F.count_if(is_spam & (F.col("label") == label)).alias(str(label)) for label in (1, 0)]
    with cached(_timed_scores(trial.test, classifier)) as scored:
        observed = scored.observe(seen, *totals, F.sum("seconds").alias("seconds"))
        named = observed.withColumns({"name": F.lit(name), "trial": F.lit(trial.name)})
        named.drop("seconds").write.parquet(scores.uri, mode="append")
        counts, found = count_scores(scored), seen.get
    seconds = train_seconds, found["seconds"]
    return Result(counts, found["1"], found["0"], *seconds, classifier.manifest)


def _errors_shared_with(best: str, scores: DataFrame) -> dict[str, int]:
    wrong = scores.where((F.col("score") >= 0.5) != (F.col("label") == 1))
    also = wrong.join(wrong.where(F.col("name") == best).select("row"), "row")
    return dict(also.groupBy("name").count().collect())


def _write(table: pa.Table, file: Place) -> None:
    pq.write_table(table, sink := io.BytesIO())
    file.write(sink.getvalue())


def compare(job: Job, contestants: Mapping[str, Settings]) -> Summary:
    split = job.settings.compare
    keep = [split.column] if split.column else []
    dates = ["date"] if split.split == "time" and not keep else []
    messages, frame = read_labelled(job, "id", *dates, keep=keep)
    key = KEPT + keep[0] if keep else "date"
    frame = frame.withColumnRenamed(key, KEY).withColumn("row", F.monotonically_increasing_id())
    results: dict[str, list[Result]] = {name: [] for name in contestants}
    with job.publishing() as draft, cached(frame):
        frame.count()
        draft.summary |= account_for(messages, draft.folder)
        chosen, scores = trials(frame, split, job.settings.seed), draft.folder / "_scores"
        if empty := [trial.name for trial in chosen if trial.test.isEmpty()]:
            raise UserError(f"The split leaves no messages to test on in trial '{empty[0]}'.")
        for number, trial in enumerate(chosen, 1):
            with SharedStages() as stages:
                for name, settings in contestants.items():
                    log.info("Trial %d of %d: %s", number, len(chosen), name)
                    settings = with_work_dir(settings, job, draft)
                    results[name].append(_contest(trial, name, settings, stages, scores))
        rows: list[dict[str, Any]] = [standing(name, own) for name, own in results.items()]
        rows.sort(key=lambda row: row["errors"])
        mark_noise(rows, _errors_shared_with(rows[0]["name"], job.spark.read.parquet(scores.uri)))
        table = pa.Table.from_pylist(rows, TABLE_SCHEMA)
        _write(table, draft.folder / "table.parquet")
        _write(roc_table(results), draft.folder / "_roc.parquet")
        draft.summary["trials"] = [trial.name for trial in chosen]
        draft.summary["results"] = table.drop_columns(["settings", "details"]).to_pylist()
    return draft.summary | {"output": job.output}
