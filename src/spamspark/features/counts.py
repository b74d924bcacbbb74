"""Term counts, and the weights that are made from them."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.compiled import compiled
from spamspark.features.matrices import divided, kernel_arrays, ragged

Floats = NDArray[np.float64]


@compiled
def _count(
    numbers: NDArray[np.int32], offsets: NDArray[np.int64], topical: NDArray[np.bool_], first: int
) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]:
    counts, terms = np.empty(len(numbers), np.float32), np.empty(len(numbers) + 1, np.int32)
    ends, tally, size = np.zeros(len(offsets), np.int32), np.zeros(len(topical), np.float32), 0
    for message in range(len(offsets) - 1):
        for term in numbers[offsets[message] : offsets[message + 1]][:first]:
            if term >= 0 and topical[term]:
                terms[size] = term
                size += tally[term] == 0
                tally[term] += 1
        for at in range(ends[message], size):
            counts[at], tally[terms[at]] = tally[terms[at]], 0
        ends[message + 1] = size
    return counts[:size].copy(), terms[:size].copy(), ends


def term_counts(terms: pa.Array, topical: NDArray[np.bool_], first: int = 2**31) -> csr_array:
    """How often each topical term is among the `first` of each message. Columns are unsorted."""
    numbers, offsets = ragged(terms)
    cells = _count(numbers.astype(np.int32), offsets, topical.copy(), first)
    return csr_array(cells, (len(terms), len(topical)))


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
