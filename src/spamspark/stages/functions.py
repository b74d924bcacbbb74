"""Fitted stages as functions from one Arrow column to another."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from spamspark.errors import UserError
from spamspark.features.als import Factors
from spamspark.features.counts import term_counts
from spamspark.features.nmf import Parts
from spamspark.features.topics import Topics
from spamspark.features.vectors import vector_column, vector_rows
from spamspark.features.weights import Weights
from spamspark.text.vocabulary import UNKNOWN, Vocabulary


def non_negative(rows: csr_array) -> csr_array:
    if (rows.data < 0).any():
        raise UserError("This stage takes no negative values, but a vector holds one.")
    return rows


@dataclass(frozen=True)
class ToTokens:
    vocabulary: Vocabulary

    def __call__(self, texts: pa.Array) -> pa.Array:
        return self.vocabulary.clean(texts).cast(pa.list_(pa.string()))


@dataclass(frozen=True)
class ToCounts:
    terms: pa.Array

    def __call__(self, tokens: pa.Array) -> pa.Array:
        numbers = pc.index_in(tokens.flatten(), self.terms).fill_null(UNKNOWN)
        offsets = np.append(0, tokens.value_lengths().fill_null(0).to_numpy().cumsum())
        lists = pa.LargeListArray.from_arrays(offsets, numbers)
        return vector_column(term_counts(lists, np.ones(len(self.terms), bool)))


@dataclass(frozen=True)
class ToTopics:
    topics: Topics

    def __call__(self, counts: pa.Array) -> pa.Array:
        rows = non_negative(vector_rows(counts, len(self.topics.weights)))
        return vector_column(self.topics.theta(rows))


@dataclass(frozen=True)
class ToWeights:
    weights: Weights
    width: int

    def __call__(self, counts: pa.Array) -> pa.Array:
        return vector_column(self.weights.weigh(non_negative(vector_rows(counts, self.width))))


@dataclass(frozen=True)
class ToFactors:
    model: Factors | Parts

    def __call__(self, vectors: pa.Array) -> pa.Array:
        return vector_column(self.model.fold_in(vector_rows(vectors, self.model.shape[0])))


Function: TypeAlias = ToTokens | ToCounts | ToTopics | ToWeights | ToFactors
