"""A corpus's vocabulary and word vectors, each fitted once for all the methods that share it."""

import logging

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.cluster.blocks import Blocks
from spamspark.features.pretrained import read_vectors
from spamspark.features.skip_gram import fit_vectors
from spamspark.networks.architectures import Words
from spamspark.settings import Settings
from spamspark.text.vocabulary import Vocabulary
from spamspark.text.vocabulary_fit import fit_vocabulary
from spamspark.training.corpus import Corpus

log = logging.getLogger(__name__)


def vocabulary_of(corpus: Corpus, settings: Settings) -> Vocabulary:
    def fit() -> Vocabulary:
        how = " and cleaning it with Spark NLP" if settings.cleaning.uses_spark_nlp else ""
        log.info("Choosing the vocabulary%s", how)
        return fit_vocabulary(corpus.frame, settings.cleaning, settings.vocabulary)

    return corpus.once("vocabulary", (settings.cleaning, settings.vocabulary, settings.seed), fit)


def word_vectors(corpus: Corpus, settings: Settings) -> NDArray[np.float32]:
    """One vector for each term, from the user's file or from the corpus. An unknown one is 0."""
    vocabulary, chosen, seed = vocabulary_of(corpus, settings), settings.embedding, settings.seed

    def fit() -> NDArray[np.float32]:
        if chosen.file:
            return read_vectors(chosen.file, vocabulary)
        log.info("Training word vectors")
        blocks = Blocks.of(
            corpus.spread().select("text"),
            lambda batch: pa.table({"terms": vocabulary.encode(batch["text"])}),
        )
        return blocks.sample(chosen.sample / corpus.messages, seed).in_one_task(
            lambda held: fit_vectors(held.tables[0]["terms"], vocabulary.terms, chosen, seed)
        )

    return corpus.once("vectors", (id(vocabulary), chosen, seed), fit)


def embedding_start(corpus: Corpus, settings: Settings) -> Words:
    terms, chosen = len(vocabulary_of(corpus, settings).terms), settings.embedding
    if chosen.source == "learned" and not chosen.file:
        return Words(terms)
    return Words(terms, word_vectors(corpus, settings), chosen.trainable)
