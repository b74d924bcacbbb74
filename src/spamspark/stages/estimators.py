"""What each stage learns. Their default columns chain in the order that they stand here."""

from abc import abstractmethod
from typing import Any, ClassVar

import pyarrow as pa
from pyspark.sql import DataFrame

from spamspark.cluster.blocks import Blocks
from spamspark.errors import UserError
from spamspark.features.matrices import rows_table
from spamspark.features.reductions import factorise
from spamspark.features.topics import fit_topics
from spamspark.features.vectors import vector_rows
from spamspark.features.weights import Weights, fit_idf
from spamspark.methods.table import LEMMAS
from spamspark.settings import Settings
from spamspark.stages import functions
from spamspark.stages.wrapper import TEXT, TOKENS, Stage
from spamspark.text.vocabulary_fit import TOO_FEW, commonest_words, fit_vocabulary

Learnt = tuple[functions.Function, dict[str, Any]]


class Tokens(Stage):
    """Text to a list of clean terms. By default lemmas, with no stop words or punctuation."""

    COLUMNS, TAKES = ("text", "tokens"), TEXT
    DEFAULTS = LEMMAS | {
        "cleaning.stop_words": "remove",
        "cleaning.punctuation": "remove",
        "vocabulary.min_messages": 1,
    }

    def _learn(self, frame: DataFrame, settings: Settings) -> Learnt:
        return functions.ToTokens(fit_vocabulary(frame, settings.cleaning, settings.vocabulary)), {}


class Counts(Stage):
    """Lists of strings to sparse vectors of counts."""

    COLUMNS, TAKES = ("tokens", "counts"), TOKENS

    def _learn(self, frame: DataFrame, settings: Settings) -> Learnt:
        seen = commonest_words(frame, lambda tokens: tokens, settings.vocabulary.size)
        terms = [term for term, rows in seen.items() if rows >= settings.vocabulary.min_messages]
        if not terms:
            raise UserError(TOO_FEW)
        return functions.ToCounts(pa.array(terms)), {}


class _OnVectors(Stage):
    SIGNED: ClassVar[bool] = False

    @abstractmethod
    def _from_rows(self, rows: Blocks, messages: int, width: int, settings: Settings) -> Learnt: ...

    def _learn(self, frame: DataFrame, settings: Settings) -> Learnt:
        if not (first := frame.dropna().first()):
            raise UserError(f"The column '{self.getInputCol()}' holds no vectors.")
        width, signed = first[0].size, self.SIGNED

        def convert(batch: pa.Table) -> pa.Table:
            rows = vector_rows(batch[0].combine_chunks(), width)
            return rows_table(rows if signed else functions.non_negative(rows))

        with Blocks.of(frame, convert).kept() as rows:
            return self._from_rows(rows, rows.sum(len), width, settings)


class Lda(_OnVectors):
    """Counts to each message's mix of topics."""

    COLUMNS = "counts", "topics"

    def _from_rows(self, rows: Blocks, messages: int, width: int, settings: Settings) -> Learnt:
        topics = fit_topics(rows, messages, width, settings.topics, settings.seed)
        return functions.ToTopics(topics), {}


class TfIdf(_OnVectors):
    """Counts to TF-IDF."""

    COLUMNS = "counts", "weights"

    def _from_rows(self, rows: Blocks, messages: int, width: int, settings: Settings) -> Learnt:
        topics = None
        if isinstance(self, TftIdf):
            topics = fit_topics(rows, messages, width, settings.topics, settings.seed)
        idf, unit_length = fit_idf(rows, messages, width), settings.representation.unit_length
        weights = Weights(idf=idf, topics=topics, unit_length=unit_length)
        return functions.ToWeights(weights, width), {}


class TftIdf(TfIdf):
    """Counts to TFT-IDF. It fits LDA topics of its own."""


class _Factorising(_OnVectors):
    COLUMNS = "weights", "factors"
    REDUCTION: ClassVar[str]

    def _from_rows(self, rows: Blocks, messages: int, width: int, settings: Settings) -> Learnt:
        found = factorise(self.REDUCTION, rows, messages, width, settings)
        return functions.ToFactors(found.model), found.reconstruction


class Als(_Factorising):
    """Any vectors to their ALS factors."""

    REDUCTION, SIGNED = "als", True


class Svd(_Factorising):
    """Any vectors to their truncated SVD."""

    REDUCTION, SIGNED = "svd", True


class Nmf(_Factorising):
    """Non-negative vectors to non-negative factors."""

    REDUCTION = "nmf"
