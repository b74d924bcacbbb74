"""`watch`: scoring files as they arrive, exactly once.

Spark's checkpoint fixes which files make up each batch before the batch is run. A batch appears
whole or not at all, and one that is there is not run again.
"""

import logging
import time
from collections import Counter
from dataclasses import replace
from threading import Event

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.place import Place
from spamspark.cluster.places import locate
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError
from spamspark.evaluation.drift import SAMPLE_BYTES
from spamspark.ingest.arrivals import arrivals, entries_of
from spamspark.ingest.entry import MESSAGE_SCHEMA, Request
from spamspark.ingest.messages import Messages
from spamspark.report.page import REPORT
from spamspark.storage.batches import Batches
from spamspark.workflows.job import Job, Sources, Summary
from spamspark.workflows.live import LiveScoring, live_page

log = logging.getLogger(__name__)

COLUMNS = tuple(name for name in MESSAGE_SCHEMA.names if name != "label")
POLL_SECONDS = 0.2


class _Handler:
    """What Spark calls, on a thread of its own, with each batch of paths."""

    def __init__(
        self, job: Job, live: LiveScoring, folder: Place, batches: Batches, explain: bool
    ) -> None:
        self.job = job
        self.live = live
        self.folder = folder
        self.batches = batches
        self.explain = explain
        self.totals = Counter({"messages": 0, "quarantined": 0, "batches": 0})
        self.stopping, self.failure = Event(), list[Exception]()

    def __call__(self, paths: DataFrame, number: int) -> None:
        try:
            if not self.batches.has(number):
                self._score(number)
        except Exception as error:
            self.failure.append(error)  # Spark would hand it back as text
            raise

    def _score(self, number: int) -> None:
        if not (entries := entries_of(self.batches.checkpoint, number, self.folder, self.stopping)):
            return
        job, scoring = replace(self.job, output=self.batches.place(number).uri), self.live.current()
        # One bad file must not stop the rest for good, so it is quarantined whatever its share.
        reading = job.settings.input.model_copy(update={"max_quarantined": 1})
        messages = Messages(job.spark, entries, Request(reading, COLUMNS, forgiving=True))
        tally = Tally(job.spark.sparkContext)
        function = scoring.function(tally, self.explain, SAMPLE_BYTES / (messages.size or 1))
        scored = messages.map(
            function, pa.schema([*messages.request.schema, *scoring.classifier.schema])
        )
        with job.publishing() as draft:
            scored.withColumn("scored_at", F.current_timestamp()).write.parquet(
                draft.folder.uri, mode="append"
            )
            read = Sources([messages]).account(draft.folder)
            draft.summary |= read | scoring.summary(tally.total())
        tally.release()
        messages.counts.release()
        self.totals.update(read | {"batches": 1})
        log.info(
            "Batch %d: %s messages, %s spam",
            number,
            f"{read['messages']:,}",
            f"{draft.summary['verdicts']['spam']:,}",
        )


def _follow(handler: _Handler, interval: float, once: bool) -> None:
    job, batches = handler.job, handler.batches
    stream = arrivals(job.spark, handler.folder).writeStream.foreachBatch(handler)
    stream = (
        stream.trigger(availableNow=True)
        if once
        else stream.trigger(processingTime=f"{max(1, round(interval * 1000))} milliseconds")
    )
    query, shown = stream.option("checkpointLocation", batches.checkpoint.uri).start(), None
    try:
        while query.isActive:
            if not once and shown != (shown := handler.totals["batches"]):
                live_page(job, batches, handler.live.scoring, interval)
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        if once:
            raise
        log.info("Stopping after the batch in hand")
        return
    finally:
        handler.stopping.set()
        query.stop()
    if handler.failure:
        raise handler.failure[0]
    query.awaitTermination()  # which raises any failure of the stream's own
    if shown != handler.totals["batches"]:
        live_page(job, batches, handler.live.scoring, interval)


def watch(
    job: Job, path: str, interval: float = 30, once: bool = False, explain: bool = False
) -> Summary:
    folder, batches = locate(job.inputs[0]), Batches(locate(str(job.output)))
    if not ((found := folder.info()) and found.is_folder):
        raise UserError(f"{folder} is not a folder. `watch` needs the one where files arrive.")
    if batches.folder in folder or folder in batches.folder:
        raise UserError("The output and the watched folder cannot be one inside the other.")
    handler = _Handler(job, LiveScoring(job, path), folder, batches, explain)
    with batches.claimed(folder):
        log.info("Watching %s", folder)
        _follow(handler, interval, once)
    return {**handler.totals, "output": job.output, "report": f"{job.output}/{REPORT}"}
