"""From term counts to the rows that models learn from: counts, TF-IDF or TFT-IDF."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.counts import inverse_frequency, tf_idf, tft_idf
from spamspark.features.matrices import divided, ragged, squared_lengths
from spamspark.features.topics import Topics

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Blocks

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Weights:
    idf: Floats | None = None
    topics: Topics | None = None
    unit_length: bool = False

    def with_topics(self, counts: csr_array) -> tuple[csr_array, Floats]:
        """Each message's weights, and its topics if the weights have any."""
        rows, theta = counts, np.zeros((counts.shape[0], 0))
        if self.idf is not None and self.topics:
            theta = self.topics.theta(counts)
            rows = tft_idf(counts, theta, self.topics.phi, self.idf)
        elif self.idf is not None:
            rows = tf_idf(counts, self.idf)
        return divided(rows, np.sqrt(squared_lengths(rows))) if self.unit_length else rows, theta

    def weigh(self, counts: csr_array) -> csr_array:
        return self.with_topics(counts)[0]


def fit_idf(counts: "Blocks", messages: int, width: int) -> Floats:
    having = counts.sum(lambda block: np.bincount(ragged(block["indices"])[0], minlength=width))
    return inverse_frequency(having, messages)
