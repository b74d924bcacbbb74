"""Term counts, and the weights that are made from them."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.compiled import compiled
from spamspark.features.matrices import divided, kernel_arrays, ragged

Floats = NDArray[np.float64]


def term_counts(terms: pa.Array, topical: NDArray[np.bool_]) -> csr_array:
    """How often each topical term occurs in each message."""
    numbers, offsets = ragged(terms)
    kept = np.append(topical, False)[numbers]
    kept_before = np.concatenate([[0], kept.cumsum()])
    ones = np.ones(kept_before[-1], np.float32)
    counts = csr_array((ones, numbers[kept], kept_before[offsets]), (len(terms), len(topical)))
    counts.sum_duplicates()
    return counts


def inverse_frequency(messages_with_term: NDArray[np.int64], messages: int) -> Floats:
    return np.log((1 + messages) / (1 + messages_with_term)) + 1


def tf_idf(counts: csr_array, idf: Floats) -> csr_array:
    weights = counts.data * idf.astype(np.float32)[counts.indices]
    return divided(csr_array((weights, counts.indices, counts.indptr), counts.shape), counts.sum(1))


@compiled
def _tft_idf(
    counts: NDArray[np.float32],
    terms: NDArray[np.int32],
    offsets: NDArray[np.int64],
    theta: Floats,
    phi: Floats,
    idf: Floats,
) -> NDArray[np.float32]:
    weights = np.empty_like(counts)
    for message in range(len(theta)):
        start, end = offsets[message], offsets[message + 1]
        length = counts[start:end].sum()
        for at in range(start, end):
            chance = 0.0
            for topic in range(theta.shape[1]):
                chance += theta[message, topic] * phi[terms[at], topic]
            weights[at] = counts[at] / length * -np.log(chance) * idf[terms[at]]
    return weights


def tft_idf(counts: csr_array, theta: Floats, phi: Floats, idf: Floats) -> csr_array:
    """TF-IDF, times how surprising each term is under the message's own topics."""
    weights = _tft_idf(*kernel_arrays(counts), theta, phi, idf)
    return csr_array((weights, counts.indices, counts.indptr), counts.shape)
