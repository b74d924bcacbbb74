"""The owner's feature chain: terms, LDA topics, TFT-IDF, then ALS factors."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.als import Factors, fit_factors
from spamspark.features.counts import inverse_frequency, term_counts, tft_idf
from spamspark.features.matrices import sparse_table
from spamspark.features.topics import Topics, fit_topics
from spamspark.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from spamspark.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TopicWeighting:
    vocabulary: Vocabulary
    topics: Topics
    idf: NDArray[np.float64]

    def __call__(self, terms: pa.Array) -> tuple[NDArray[np.float64], csr_array]:
        """Each message's topics, and its row of TFT-IDF weights."""
        counts = term_counts(terms, self.vocabulary.topical)
        theta = self.topics.theta(counts)
        return theta, tft_idf(counts, theta, self.topics.phi, self.idf)


def fit_topic_factors(
    frame: "DataFrame", messages: int, settings: "Settings"
) -> tuple[TopicWeighting, Factors]:
    from spamspark.cluster.arrow import cached, map_tables
    from spamspark.cluster.blocks import Blocks
    from spamspark.text.vocabulary_fit import fit_vocabulary

    log.info("Cleaning the vocabulary with Spark NLP")
    vocabulary = fit_vocabulary(frame, settings.vocabulary)
    topical = vocabulary.topical
    encoded = map_tables(
        frame.select("text"),
        lambda batch: pa.table({"terms": vocabulary.encode(batch["text"])}),
        pa.schema({"terms": pa.list_(pa.int32())}),
    )
    with cached(encoded):
        log.info("Fitting %d LDA topics over %d terms", settings.topics.count, len(topical))
        topics = fit_topics(encoded, topical, messages, settings.topics, settings.seed)
        log.info("Weighting terms by TFT-IDF")
        terms = Blocks.of(encoded)
        having = terms.sum(lambda block: (term_counts(block["terms"], topical) > 0).sum(axis=0))
        weighting = TopicWeighting(vocabulary, topics, inverse_frequency(having, messages))
        with terms.map(lambda block: sparse_table(weighting(block["terms"])[1])) as rows:
            return weighting, fit_factors(rows, len(topical), settings.als, settings.seed)
