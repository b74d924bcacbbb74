"""Fitting the stages from text to rows, each once for all the methods that share it."""

import functools
import logging
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spamspark.cluster.blocks import Blocks
from spamspark.features.counts import term_counts
from spamspark.features.matrices import rows_of, with_rows
from spamspark.features.reductions import factorise
from spamspark.features.representation import MeanVector, Representation, Weighting
from spamspark.features.topics import Topics, fit_topics
from spamspark.features.weights import fit_idf
from spamspark.settings import Settings
from spamspark.training.corpus import Corpus
from spamspark.training.words import vocabulary_of, word_vectors

log = logging.getLogger(__name__)

WORDS_OF_A_TOPIC = 10


class Represented(NamedTuple):
    model: Representation
    rows: Blocks  # what `model` gives for the corpus, with `label`, `fold` and `learn`
    details: dict[str, Any]


def counts_of(corpus: Corpus, settings: Settings) -> Blocks:
    vocabulary = vocabulary_of(corpus, settings)

    def count(batch: pa.Table) -> pa.Table:
        return with_rows(batch, term_counts(vocabulary.encode(batch["text"]), vocabulary.topical))

    def keep() -> Blocks:
        log.info("Counting %s terms", f"{len(vocabulary.terms):,}")
        frame = corpus.spread().select("text", "label", "fold", "learn")
        return corpus.stages.enter_context(Blocks.of(frame, count).kept())

    depends_on = settings.cleaning, settings.vocabulary, settings.training, settings.seed
    return corpus.once("counts", depends_on, keep)


def topics_of(corpus: Corpus, settings: Settings) -> Topics:
    counts, width = counts_of(corpus, settings), len(vocabulary_of(corpus, settings).terms)
    fit = functools.partial(
        fit_topics, counts, corpus.messages, width, settings.topics, settings.seed
    )
    return corpus.once("topics", (id(counts), settings.topics), fit)


def _weighted(corpus: Corpus, settings: Settings) -> tuple[Weighting, Blocks]:
    vocabulary, counts = vocabulary_of(corpus, settings), counts_of(corpus, settings)
    chosen, shape = settings.representation, (corpus.messages, len(vocabulary.terms))
    idf = topics = None
    if chosen.weighting != "counts":
        idf = corpus.once("idf", id(counts), lambda: fit_idf(counts, *shape))
    if chosen.weighting == "tft-idf":
        topics = topics_of(corpus, settings)
    unit_length = chosen.unit_length and idf is not None
    weighting = Weighting(vocabulary, idf=idf, topics=topics, unit_length=unit_length)

    def keep() -> Blocks:
        log.info("Weighting terms by %s", chosen.weighting)
        rows = counts.map(lambda block: with_rows(block, weighting.weigh(rows_of(block, shape[1]))))
        return corpus.stages.enter_context(rows.kept())

    depends_on = id(counts), id(idf), id(topics), unit_length
    return weighting, corpus.once("weights", depends_on, keep)


def fit_representation(corpus: Corpus, settings: Settings) -> Represented:
    weighting, rows = _weighted(corpus, settings)
    terms = weighting.vocabulary.terms
    details: dict[str, Any] = {"terms": len(terms)}
    if weighting.topics:
        likeliest = np.argsort(-weighting.topics.phi, axis=0, kind="stable")
        topical = [topic[weighting.vocabulary.topical[topic]] for topic in likeliest.T]
        details["topic_words"] = [terms.take(t[:WORDS_OF_A_TOPIC]).to_pylist() for t in topical]
    if settings.representation.reduction == "none":
        return Represented(Representation(weighting), rows, details)
    if settings.representation.reduction == "vectors":
        reduction = MeanVector(word_vectors(corpus, settings))
    else:
        fit = functools.partial(
            factorise,
            settings.representation.reduction,
            rows,
            corpus.messages,
            len(terms),
            settings,
        )
        found = corpus.once("factors", (id(rows), settings.representation, settings.als), fit)
        reduction = found.model
        details |= {"factors": reduction.shape[1], "reconstruction": found.reconstruction}
    width = len(terms)
    reduced = rows.map(lambda block: with_rows(block, reduction.fold_in(rows_of(block, width))))
    return Represented(Representation(weighting, reduction), reduced, details)
