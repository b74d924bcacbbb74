"""Building the graph of words and topics on Spark. No label is read."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from scipy import sparse
from scipy.sparse import csr_array

from spamspark.cluster.arrow import cached, map_stream
from spamspark.features.graph import Attachment, Bm25, bm25_idf, normalised, windows
from spamspark.features.matrices import ragged
from spamspark.features.topics import Topics
from spamspark.settings import Settings
from spamspark.settings.methods import GraphSettings
from spamspark.text.vocabulary import Vocabulary
from spamspark.training.corpus import Corpus
from spamspark.training.representation import counts_of, topics_of
from spamspark.training.words import vocabulary_of

log = logging.getLogger(__name__)

PAIRS = pa.schema({"first": pa.int32(), "second": pa.int32(), "windows": pa.int64()})
ALL_WINDOWS = -1  # the pair of this with itself counts every window
WORDS_OF_A_TOPIC = 100
# A message's topics are a few of its many edges, and converge for longer than all else takes.
TOPIC_STEPS = 3


class Graph(NamedTuple):
    attachment: Attachment
    adjacency: csr_array  # normalised, with self-loops
    word_word: pa.Table
    topic_word: pa.Table


def pmi_edges(frame: DataFrame, vocabulary: Vocabulary, settings: GraphSettings) -> csr_array:
    """Each word's strongest positive PMI edges. Spark adds up the pairs, and spills if it must."""
    shared, width = frame.sparkSession.sparkContext.broadcast(vocabulary), len(vocabulary.terms)

    def count(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for batch in batches:
            terms = shared.value.encode(batch["text"])
            for found in windows(terms, shared.value.topical, settings.window):
                pairs = sparse.triu(found.T @ found)
                yield pa.table([pairs.row, pairs.col, pairs.data], PAIRS.names)
                yield pa.table([[ALL_WINDOWS], [ALL_WINDOWS], [found.shape[0]]], PAIRS.names)

    is_single, first, second = F.col("first") == F.col("second"), F.col("first"), F.col("second")
    counted = map_stream(frame.select("text"), count, PAIRS).groupBy(first, second)
    summed = counted.agg(F.sum("windows").alias("windows"))
    with cached(summed.where(is_single | (F.col("windows") >= settings.min_windows))) as pairs:
        singles = pairs.where(is_single).select(first.alias("term"), F.col("windows").alias("own"))
        both_ways = F.explode(F.array(F.array(first, second), F.array(second, first))).alias("ends")
        directed = pairs.where(~is_single).select(both_ways, "windows")
        directed = directed.select(
            *(F.col("ends")[at].alias(n) for at, n in enumerate("ab")), "windows"
        )
        for end in "ab":
            directed = directed.join(F.broadcast(singles.toDF(end, f"of_{end}")), end)
        total = sum(row.own for row in singles.where(F.col("term") == ALL_WINDOWS).collect())
        weight = F.log(F.col("windows") * float(total) / F.col("of_a") / F.col("of_b"))
        rank = F.row_number().over(Window.partitionBy("a").orderBy(F.desc("weight"), "b"))
        ranked = directed.select("a", "b", weight.alias("weight")).where(F.col("weight") > 1e-9)
        kept = ranked.withColumn("rank", rank).where(F.col("rank") <= settings.neighbours)
        rows: NDArray[np.float64] = np.array(kept.select("a", "b", "weight").collect()).reshape(
            -1, 3
        )
    shared.destroy()
    return csr_array((rows[:, 2], tuple(rows[:, :2].T.astype(int))), (width, width))


def topic_edges(topics: Topics, topical: NDArray[np.bool_]) -> csr_array:
    """From each topic to its likeliest words, by the share of each word's uses that are its own."""
    phi = topics.phi * topical[:, None]
    is_likely = (-phi).argsort(axis=0, kind="stable").argsort(axis=0) < WORDS_OF_A_TOPIC
    shares = topics.weights / topics.weights.sum(axis=1, keepdims=True)
    return csr_array((shares * is_likely * topical[:, None]).T)


def _with_noise(edges: csr_array, topical: NDArray[np.bool_], share: float, seed: int) -> csr_array:
    """Add random edges between words, with weights drawn from the real ones."""
    random, count = np.random.default_rng(seed), round(share * edges.nnz)
    ends = random.choice(np.flatnonzero(topical), (2, count))
    weights = random.choice(edges.data, count) * (ends[0] != ends[1])
    return edges.maximum(csr_array((weights, tuple(ends)), edges.shape))


def _bm25(corpus: Corpus, settings: Settings, width: int) -> Bm25:
    def totals(block: pa.Table) -> NDArray[np.float64]:
        having = np.bincount(ragged(block["indices"])[0], minlength=width)
        return np.append(having, ragged(block["values"])[0].sum(dtype=float))

    *having, length = counts_of(corpus, settings).sum(totals)
    idf = bm25_idf(np.array(having), corpus.messages)
    return Bm25(idf, length / corpus.messages, settings.graph.k1, settings.graph.b)


def fit_graph(corpus: Corpus, settings: Settings) -> Graph:
    vocabulary, chosen = vocabulary_of(corpus, settings), settings.graph
    terms, kinds = vocabulary.terms, set(chosen.EDGES) - set(chosen.without)
    topics, width = topics_of(corpus, settings), len(terms)
    words, themes = csr_array((width, width)), csr_array((len(topics.alpha), width))
    if "word-word" in kinds:
        log.info("Counting word pairs")
        depends_on = id(vocabulary), chosen.window, chosen.min_windows, chosen.neighbours
        words = corpus.once(
            "pmi", depends_on, lambda: pmi_edges(corpus.spread(), vocabulary, chosen)
        )
        words = _with_noise(words, vocabulary.topical, chosen.random_edges, settings.seed)
    if "topic-word" in kinds:
        themes = topic_edges(topics, vocabulary.topical)
    edges = sparse.vstack([words, themes], "csr")
    edges.resize(edges.shape[0], edges.shape[0])
    adjacency, degrees = normalised(edges, chosen.self_loop)
    attachment = Attachment(
        _bm25(corpus, settings, width) if "word-message" in kinds else None,
        replace(topics, steps=TOPIC_STEPS) if "topic-message" in kinds else None,
        degrees,
        chosen.self_loop,
    )
    pairs, owned = sparse.triu(words.maximum(words.T)), themes.tocoo()
    word_word = {
        "word": terms.take(pairs.row),
        "other": terms.take(pairs.col),
        "weight": pairs.data,
    }
    topic_word = {"topic": owned.row, "word": terms.take(owned.col), "weight": owned.data}
    return Graph(attachment, adjacency, pa.table(word_word), pa.table(topic_word))
