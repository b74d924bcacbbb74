"""`compare`: several methods and settings, trained and tested on the same messages."""

import io
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.place import Place
from spamspark.errors import UserError
from spamspark.evaluation.protocols import KEY, trials
from spamspark.evaluation.standings import (
    TABLE_SCHEMA,
    Entry,
    Result,
    mark_noise,
    roc_table,
    standing,
)
from spamspark.ingest.entry import KEPT
from spamspark.report import comparison
from spamspark.report.page import REPORT
from spamspark.settings import Settings
from spamspark.training.shared_stages import SharedStages
from spamspark.workflows.contest import contest
from spamspark.workflows.job import Job, Summary
from spamspark.workflows.train import grouped, read_labelled, with_work_dir

log = logging.getLogger(__name__)


def _ranked(results: Mapping[Entry, list[Result]], scores: DataFrame) -> Iterator[dict[str, Any]]:
    """The table's rows: for each source, fewest errors first."""
    for source in sorted({entry.source for entry in results}):
        rows = [standing(entry, own) for entry, own in results.items() if entry.source == source]
        rows.sort(key=lambda row: row["errors"])
        is_wrong = (F.col("score") >= 0.5) != (F.col("label") == 1)
        wrong = scores.where(is_wrong & (F.col("source") == source))
        also = wrong.join(wrong.where(F.col("name") == rows[0]["name"]).select("row"), "row")
        mark_noise(rows, dict(also.groupBy("name").count().collect()))
        yield from rows


def _write(table: pa.Table, file: Place) -> None:
    pq.write_table(table, sink := io.BytesIO())
    file.write(sink.getvalue())


def compare(job: Job, contestants: Mapping[str, Settings]) -> Summary:
    if any(settings.training.source for settings in contestants.values()):
        job = job.with_names()
    split = job.settings.compare
    keep = [split.column] if split.column else []
    dates = ["date"] if split.split == "time" and not keep else []
    messages, frame = read_labelled(job, "id", *dates, keep=keep)
    key = KEPT + keep[0] if keep else "date"
    frame = frame.withColumnRenamed(key, KEY).withColumn("row", F.monotonically_increasing_id())
    results: dict[Entry, list[Result]] = {}
    with job.publishing() as draft, grouped(messages, frame, draft) as frame:
        chosen, scores = trials(frame, split, job.settings.seed), draft.folder / "_scores"
        if empty := [trial.name for trial in chosen if trial.test.isEmpty()]:
            raise UserError(f"The split leaves no messages to test on in trial '{empty[0]}'.")
        for number, trial in enumerate(chosen, 1):
            with SharedStages() as stages:
                for name, settings in contestants.items():
                    log.info("Trial %d of %d: %s", number, len(chosen), name)
                    settings = with_work_dir(settings, job, draft)
                    for entry, result in contest(trial, name, settings, stages, scores):
                        results.setdefault(entry, []).append(result)
        rows = list(_ranked(results, job.spark.read.parquet(scores.uri)))
        table = pa.Table.from_pylist(rows, TABLE_SCHEMA)
        _write(table, draft.folder / "table.parquet")
        _write(curves := roc_table(results), draft.folder / "_roc.parquet")
        draft.summary["trials"] = [trial.name for trial in chosen]
        draft.summary["results"] = table.drop_columns(["settings", "details"]).to_pylist()
        (draft.folder / REPORT).write(comparison.page(rows, curves, draft.summary["trials"]))
    return draft.summary | {"output": job.output, "report": f"{job.output}/{REPORT}"}
