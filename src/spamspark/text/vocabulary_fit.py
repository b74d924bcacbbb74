"""Choosing the vocabulary from the training messages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.arrow import map_tables
from spamspark.errors import UserError
from spamspark.settings import VocabularySettings
from spamspark.text.annotators import clean_forms, lexicon
from spamspark.text.tokens import tokenise
from spamspark.text.vocabulary import Vocabulary

LONGEST_WORD = 40
WORDS_FOR_A_TERM = 3  # candidates considered, since several words can share one term
CLEANED = pa.schema(
    {"word": pa.string(), "messages": pa.int64(), "term": pa.string(), "topical": pa.bool_()}
)


def _messages_by_word(batch: pa.Table) -> pa.Table:
    tokens = tokenise(batch["text"])
    coded = tokens.values.dictionary_encode()
    size = max(len(coded.dictionary), 1)
    pairs = np.unique(tokens.value_parent_indices().to_numpy() * size + coded.indices.to_numpy())
    messages = np.bincount(pairs % size, minlength=len(coded.dictionary))
    counts = pa.table({"word": coded.dictionary, "messages": messages})
    return counts.filter(pc.less_equal(pc.utf8_length(coded.dictionary), LONGEST_WORD))


def fit_vocabulary(frame: DataFrame, settings: VocabularySettings) -> Vocabulary:
    """Count the words of `text`, and have Spark NLP clean them along with its lexicon's."""
    spark = frame.sparkSession
    schema = pa.schema({"word": pa.string(), "messages": pa.int64()})
    seen = (
        map_tables(frame.select("text"), _messages_by_word, schema)
        .groupBy("word")
        .agg(F.sum("messages").alias("messages"))
        .orderBy(F.desc("messages"), "word")
        .limit(WORDS_FOR_A_TERM * settings.size)
    )
    counts: dict[str, int] = {row.word: row.messages for row in seen.collect()}
    # Add the other forms of each word, so that they map to its term when they are first met.
    for table in (lexicon("lemma_lookup"), lexicon("lexeme_norm")):
        roots = {table.get(word, word) for word in counts}
        counts = {word: 0 for word, root in table.items() if root in roots} | counts
    words = spark.createDataFrame(list(counts.items()), "word string, messages long")
    rows = [row.asDict() for row in clean_forms(words).collect()]
    cleaned = pa.Table.from_pylist(rows, CLEANED)
    terms = (
        cleaned.group_by("term")
        .aggregate([("messages", "sum"), ("topical", "all")])
        .filter(pc.field("messages_sum") >= settings.min_messages)
        .sort_by([("messages_sum", "descending"), ("term", "ascending")])
        .slice(0, settings.size)
    )
    if pc.sum(terms["topical_all"], min_count=0).as_py() < 2:
        raise UserError("The training messages share too few words to build a vocabulary.")
    names = terms["term"].combine_chunks()
    mapped = pa.table({"word": cleaned["word"], "term": pc.index_in(cleaned["term"], names)})
    themselves = pa.table({"word": names, "term": np.arange(len(names), dtype=np.int32)})
    unseen = themselves.filter(pc.invert(pc.is_in(names, cleaned["word"].combine_chunks())))
    mapped = pa.concat_tables([mapped.drop_null(), unseen]).sort_by("word")
    return Vocabulary(
        mapped["word"].combine_chunks().cast(pa.large_string()),
        mapped["term"].to_numpy(),
        names,
        terms["topical_all"].to_numpy(),
    )
