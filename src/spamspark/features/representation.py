"""From text to one row of numbers for each message: terms, their weights, and a reduction."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.als import Factors
from spamspark.features.counts import term_counts
from spamspark.features.matrices import Rows, divided
from spamspark.features.nmf import Parts
from spamspark.features.weights import Weights
from spamspark.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Weighting(Weights):
    vocabulary: Vocabulary

    def counts(self, terms: pa.Array) -> csr_array:
        return term_counts(terms, self.vocabulary.topical)


@dataclass(frozen=True)
class MeanVector:
    vectors: NDArray[np.float32]  # one for each term

    @property
    def shape(self) -> tuple[int, ...]:
        return self.vectors.shape

    def fold_in(self, rows: csr_array) -> NDArray[np.float32]:
        """The mean of each message's word vectors, under its weights."""
        return divided(rows, rows.sum(axis=1)) @ self.vectors


@dataclass(frozen=True)
class Representation:
    weighting: Weighting
    reduction: Factors | Parts | MeanVector | None = None

    @property
    def width(self) -> int:
        return self.reduction.shape[1] if self.reduction else len(self.weighting.vocabulary.terms)

    def rows(self, texts: pa.Array) -> Rows:
        weighting = self.weighting
        weights = weighting.weigh(weighting.counts(weighting.vocabulary.encode(texts)))
        return self.reduction.fold_in(weights) if self.reduction else weights
