"""Adding disguised copies of messages to those that a method learns from."""

from dataclasses import replace

import pyarrow as pa
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from spamspark.cluster.arrow import cached, map_tables
from spamspark.evaluation.splits import chance
from spamspark.text.disguises import mixed
from spamspark.training.corpus import Corpus

# With no ham among them, any typo would count toward spam. With as much, none would.
HAM_FOR_A_SPAM = 0.2
MOST_COPIES = 20_000


def with_disguises(corpus: Corpus, share: float, seed: int) -> Corpus:
    """Add a disguised copy of this share of the spam, and of a smaller share of the ham."""
    if not share:
        return corpus

    def disguise(batch: pa.Table) -> pa.Table:
        return batch.set_column(0, "text", mixed(batch["text"], seed))

    candidates = float(corpus.counts.sum(axis=0) @ [HAM_FOR_A_SPAM, 1])
    share = min(share, MOST_COPIES / candidates)
    own_share = F.when(F.col("label") == 1, share).otherwise(share * HAM_FOR_A_SPAM)
    chosen = corpus.frame.where(chance("disguise") < own_share)
    copies = map_tables(chosen, disguise, to_arrow_schema(chosen.schema))
    copies = copies.withColumn("fold", F.col("fold") + Corpus.FOLDS)
    growth = 1 + share * candidates / corpus.messages
    return replace(
        corpus,
        frame=corpus.frame.unionByName(corpus.stages.enter_context(cached(copies))),
        size=int(corpus.size * growth),
        block_bytes=corpus.block_bytes * growth,  # a corpus of one block stays so
        fingerprint=f"{corpus.fingerprint} {share} {seed}",
    )
