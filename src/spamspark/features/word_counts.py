"""In how many messages of each class each word occurs."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.text.tokens import words_of

WORD_COUNTS = pa.schema({"word": pa.string(), "label": pa.int32(), "messages": pa.int64()})


def count_words(batch: pa.Table) -> pa.Table:
    words, rows = words_of(batch["text"])
    coded = words.dictionary_encode()
    found = pa.table({"word": coded.indices, "row": rows, "label": batch["label"].take(rows)})
    counts = found.group_by(["word", "label"], use_threads=False).aggregate(
        [("row", "count_distinct")]
    )
    columns = [coded.dictionary.take(counts["word"]), counts["label"], counts["row_count_distinct"]]
    return pa.table(columns, WORD_COUNTS.names)


def by_class(counts: DataFrame) -> DataFrame:
    """`word`, `spam`, `ham` and `unlabelled`, from rows of `WORD_COUNTS`."""
    label = F.col("label")
    classes = {"spam": label == 1, "ham": label == 0, "unlabelled": label.isNull()}
    sums = (
        F.sum(F.when(own, F.col("messages")).otherwise(0)).alias(name)
        for name, own in classes.items()
    )
    return counts.groupBy("word").agg(*sums)
