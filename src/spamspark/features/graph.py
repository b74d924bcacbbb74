"""The semantic graph's arithmetic. Nodes are numbered as the terms are, and then the topics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from spamspark.compiled import compiled
from spamspark.features.matrices import kernel_arrays, ragged
from spamspark.features.topics import Topics

Floats = NDArray[np.float64]

WINDOWS_AT_ONCE = 1 << 18


def windows(terms: pa.Array, topical: NDArray[np.bool_], size: int) -> Iterator[csr_array]:
    """Which terms each sliding window holds. A message no longer than one is one window."""
    numbers, offsets = ragged(terms)
    kept = np.append(topical, False)[numbers]
    numbers, offsets = numbers[kept], np.append(0, kept.cumsum())[offsets]
    lengths = np.diff(offsets)
    ends = np.repeat(offsets[1:], lengths)
    is_start = np.arange(len(numbers)) + size <= ends
    is_start[offsets[:-1][lengths > 0]] = True
    starts = np.flatnonzero(is_start)
    for done in range(0, len(starts), WINDOWS_AT_ONCE):
        part = starts[done : done + WINDOWS_AT_ONCE]
        places = part[:, None] + np.arange(size)
        inside = places < ends[part, None]
        cells = (
            np.ones(inside.sum(), bool),
            numbers[places[inside]],
            np.append(0, inside.sum(1).cumsum()),
        )
        found = csr_array(cells, (len(part), len(topical)))
        found.sum_duplicates()
        yield found.astype(np.int32)


def normalised(edges: csr_array, self_loop: float) -> tuple[csr_array, Floats]:
    """D^-1/2 (A + self_loop I) D^-1/2 for the undirected graph of these edges, and the degrees."""
    whole = edges.maximum(edges.T) + self_loop * sparse.eye_array(edges.shape[0])
    degrees = whole.sum(axis=1)
    scale = sparse.diags_array(degrees**-0.5)
    return csr_array(scale @ whole @ scale).astype(np.float32), degrees


@dataclass(frozen=True)
class Bm25:
    idf: Floats
    mean_length: float
    saturation: float  # k1
    length_effect: float  # b

    def weigh(self, counts: csr_array) -> csr_array:
        """Weigh each word by BM25, so that repeating it has diminishing returns."""
        options = self.mean_length, self.saturation, self.length_effect
        weights = _bm25(*kernel_arrays(counts), self.idf, *options)
        return csr_array((weights, counts.indices, counts.indptr), counts.shape)


@compiled
def _bm25(
    counts: NDArray[np.float32],
    terms: NDArray[np.int32],
    offsets: NDArray[np.int64],
    idf: Floats,
    mean_length: float,
    k1: float,
    b: float,
) -> NDArray[np.float32]:
    for message in range(len(offsets) - 1):
        start, end = offsets[message], offsets[message + 1]
        damping = k1 * (1 - b + b * counts[start:end].sum() / mean_length)
        for at in range(start, end):
            counts[at] = idf[terms[at]] * counts[at] * (k1 + 1) / (counts[at] + damping)
    return counts


def bm25_idf(messages_with_term: NDArray[np.int64], messages: int) -> Floats:
    """The form that stays positive for a term that most messages hold."""
    return np.log1p((messages - messages_with_term + 0.5) / (messages_with_term + 0.5))


@dataclass(frozen=True)
class Attachment:
    """How a message is joined to the trained graph, whose degrees it leaves as they are."""

    bm25: Bm25 | None
    topics: Topics | None
    degrees: Floats
    self_loop: float

    def edges(self, counts: csr_array) -> tuple[csr_array, NDArray[np.float32]]:
        """The weights of each message's edges from the words, and from the topics."""
        (messages, terms), nodes = counts.shape, len(self.degrees)
        words = self.bm25.weigh(counts) if self.bm25 else csr_array(counts.shape, dtype=np.float32)
        topics = self.topics.theta(counts) if self.topics else np.zeros((messages, nodes - terms))
        return words, topics.astype(np.float32)

    def normalised(
        self, counts: csr_array
    ) -> tuple[csr_array, NDArray[np.float32], NDArray[np.float32]]:
        """For words, topics and the self-loop: each weight over the root of its ends' degrees."""
        words, topics = self.edges(counts)
        degrees = (self.self_loop + words.sum(axis=1) + topics.sum(axis=1)).astype(np.float32)
        own, theirs = degrees**-0.5, self.degrees.astype(np.float32) ** -0.5
        words.data *= np.repeat(own, np.diff(words.indptr)) * theirs[words.indices]
        topics *= own[:, None] * theirs[words.shape[1] :]
        return words, topics, (np.float32(self.self_loop) / degrees)[:, None]
