"""`ingest`: parse once, to Parquet."""

import logging
from collections.abc import Sequence

from pyspark.sql import Observation
from pyspark.sql import functions as F

from spamspark.ingest.entry import KEPT, MESSAGE_SCHEMA
from spamspark.workflows.job import Job, Sources, Summary

log = logging.getLogger(__name__)


def ingest(job: Job, keep: Sequence[str]) -> Summary:
    keep = [name for name in dict.fromkeys(keep) if name.lower() not in MESSAGE_SCHEMA.names]
    messages = job.read(MESSAGE_SCHEMA.names, "optional", keep)
    frame, seen = messages.frame(), Observation()
    counts = (F.count_if(F.col("label") == n).alias(name) for n, name in enumerate(["ham", "spam"]))
    frame = frame.toDF(*(name.removeprefix(KEPT) for name in frame.columns)).observe(seen, *counts)
    with job.publishing() as draft:
        log.info("Reading messages")
        frame.write.parquet(draft.folder.uri, mode="append")
        draft.summary |= Sources([messages]).account(draft.folder) | seen.get
    return draft.summary | {"output": job.output}
