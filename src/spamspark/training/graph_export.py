"""The edges into the training messages, as Parquet. They hold their words, so no model does."""

from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.sparse import coo_array

from spamspark.cluster.arrow import map_tables
from spamspark.storage.publish import publishing

if TYPE_CHECKING:
    from spamspark.methods.sgnn import Encoder

EDGES = pa.schema(
    {"message": pa.int64(), "word": pa.string(), "topic": pa.int32(), "weight": pa.float32()}
)


def write_message_edges(frame: DataFrame, encoder: "Encoder", path: str) -> None:
    """One row for each edge, from a `word` or a `topic`. `message` is Spark's xxhash64(text)."""
    shared = frame.sparkSession.sparkContext.broadcast(encoder)

    def edges(batch: pa.Table) -> pa.Table:
        own = shared.value
        words, topics = map(coo_array, own.attachment.edges(own.counts(batch)))
        ends = (
            (words, own.vocabulary.terms.take(words.col), pa.nulls(words.nnz)),
            (topics, pa.nulls(topics.nnz), topics.col),
        )
        return pa.concat_tables(
            pa.table([batch["message"].take(cells.row), *names, cells.data], EDGES.names).cast(
                EDGES
            )
            for cells, *names in ends
        )

    with publishing(path, "sgnn edges") as draft:
        texts = frame.select("text", F.xxhash64("text").alias("message"))
        map_tables(texts, edges, EDGES).write.parquet(draft.folder.uri, mode="append")
    shared.destroy()
