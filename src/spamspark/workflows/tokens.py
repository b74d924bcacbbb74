"""`tokens`: adding the words of labelled messages to a token database."""

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError
from spamspark.features.word_counts import WORD_COUNTS, by_class, count_words
from spamspark.storage.publish import published, summary_of
from spamspark.text.word_index import hashed
from spamspark.workflows.job import Job, Summary


def tokens(job: Job) -> Summary:
    tally, path = Tally(job.spark.sparkContext), str(job.output)

    def count(batch: pa.Table) -> pa.Table:
        labels = batch["label"].to_numpy()
        digest = int((hashed(batch["text"]) * (2 * labels.astype(np.uint64) + np.uint64(1))).sum())
        tally.add({"ham": int((labels == 0).sum()), "spam": int(labels.sum()), "digest": digest})
        return count_words(batch)

    sources, counted = job.read_sources(["text", "label"], count, lambda _: WORD_COUNTS)
    with job.publishing() as draft, cached(by_class(counted).drop("unlabelled")) as words:
        earlier = summary_of(published(path))
        totals = earlier.get("database", {"spam": 0, "ham": 0, "additions": []})
        words.count()
        draft.summary |= sources.account(draft.folder)
        new = tally.total()
        digest = f"{new['digest'] % 2**64:016x}"
        # A job that is run again must not count its messages again.
        is_new = draft.summary["added"] = digest not in totals["additions"]
        if is_new:
            sizes = {name: totals[name] + new[name] for name in ("spam", "ham")}
            totals = sizes | {"additions": [*totals["additions"], digest]}
        else:
            draft.summary["reason"] = "These messages were in it already."
        if earlier:
            stored = job.spark.read.parquet(published(path).uri)
            words = stored.unionByName(words) if is_new else stored
        sums = (F.sum(name).alias(name) for name in ("spam", "ham"))
        words.groupBy("word").agg(*sums).write.parquet(draft.folder.uri, mode="append")
        draft.summary["database"] = totals
        if summary_of(published(path)) != earlier:
            raise UserError(f"Another job changed {path} meanwhile. Run this one again.")
    return draft.summary | {"output": job.output}
