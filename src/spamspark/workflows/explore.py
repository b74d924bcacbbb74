"""`explore`: what a set of messages holds, before anything is trained on it."""

import logging
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached, map_tables
from spamspark.errors import UserError
from spamspark.features.campaigns import with_campaign_ids
from spamspark.features.minhash import KEYS, with_keys
from spamspark.features.word_counts import WORD_COUNTS, by_class, count_words
from spamspark.ingest.entry import MESSAGE_SCHEMA
from spamspark.report import exploration
from spamspark.report.page import REPORT, excerpts
from spamspark.text.word_index import hashed
from spamspark.workflows.job import Job, Sources, Summary

log = logging.getLogger(__name__)

READ = "id", "text", "label", "date"
MEASURES = pa.schema({"length": pa.int32(), "digest": pa.int64(), "excerpt": pa.string()})


def _measured(batch: pa.Table) -> pa.Table:
    texts = batch["text"].fill_null("")
    columns = [pc.utf8_length(texts), pa.array(hashed(texts).view("int64")), excerpts(texts)]
    for name, column in zip(MEASURES.names, columns, strict=True):
        batch = batch.append_column(name, column)
    return with_keys(batch)


def _campaigns(frame: DataFrame) -> DataFrame:
    """One row for each, with `messages`, `texts` that differ, `spam`, `ham` and an example."""
    counts = {
        "messages": F.count("*"),
        "texts": F.count_distinct("digest"),
        "spam": F.count_if(F.col("label") == 1),
        "ham": F.count_if(F.col("label") == 0),
        "example": F.min_by(F.struct("id", "excerpt"), "id"),
    }
    return frame.groupBy("campaign_id").agg(*(own.alias(name) for name, own in counts.items()))


def _marked(frame: DataFrame, conflicts: DataFrame) -> DataFrame:
    marks = conflicts.select("campaign_id", F.lit(True).alias("conflict"))
    joined = frame.join(marks, "campaign_id", "left").fillna({"conflict": False})
    return joined.select("id", "label", "length", "campaign_id", "conflict")


def explore(job: Job) -> Summary:
    messages = job.read(READ, "optional")
    read = messages.map(_measured, pa.schema([*map(MESSAGE_SCHEMA.field, READ), *MEASURES, *KEYS]))
    with job.publishing() as draft, cached(read), ExitStack() as kept:
        log.info("Reading messages and grouping near-duplicates")
        size = read.count()
        draft.summary |= Sources([messages]).account(draft.folder)
        if not size:
            raise UserError("The input holds no messages to explore.")
        frame = with_campaign_ids(read, size, kept).drop("text", "bands")
        campaigns = kept.enter_context(cached(_campaigns(frame)))
        is_campaign = F.col("campaign_id").isNotNull() & (F.col("messages") > 1)
        is_conflict = is_campaign & (F.col("spam") > 0) & (F.col("ham") > 0)
        totals = {
            "spam": F.sum("spam"),
            "ham": F.sum("ham"),
            "duplicates": F.sum(F.col("messages") - F.col("texts")),
            "campaigns": F.count_if(is_campaign),
            "conflicts": F.count_if(is_conflict),
        }
        (row,) = campaigns.select([own.alias(name) for name, own in totals.items()]).collect()
        draft.summary |= row.asDict()
        conflicts = campaigns.where(is_conflict)
        _marked(frame, conflicts).write.parquet(draft.folder.uri, mode="append")
        log.info("Counting words")
        words = kept.enter_context(
            cached(by_class(map_tables(read.select("text", "label"), count_words, WORD_COUNTS)))
        )
        page = exploration.page(
            draft.summary, frame, words, campaigns.where(is_campaign), conflicts
        )
        (draft.folder / REPORT).write(page)
    return draft.summary | {"output": job.output, "report": f"{job.output}/{REPORT}"}
