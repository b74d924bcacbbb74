"""Trained classifiers as plain arrays. Each gives a margin for each row, higher for spam."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.compiled import compiled
from spamspark.features.matrices import Rows, kernel_arrays, squared, squared_lengths

Floats = NDArray[np.float64]
Numbers = NDArray[np.int32]

DISTANCES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Linear:
    weights: Floats
    bias: float

    def margins(self, rows: Rows) -> Floats:
        return rows @ self.weights + self.bias


@dataclass(frozen=True)
class Bayes:
    """A log-likelihood ratio, which is linear in the row and in its squares."""

    linear: Linear
    square_weights: Floats

    def margins(self, rows: Rows) -> Floats:
        # The ratio runs to billions, which no sigmoid could calibrate.
        return np.arcsinh(self.linear.margins(rows) + squared(rows) @ self.square_weights)


@dataclass(frozen=True)
class Quadratic:
    """A kernel of degree two, summed over its training rows so that the model holds none."""

    linear: Linear
    products: Floats  # a weight for each pair of columns

    def margins(self, rows: NDArray[np.float32]) -> Floats:
        # Row by row, since a product of matrices rounds by the size of its batch.
        line = self.linear
        return np.array([row @ (self.products @ row + line.weights) + line.bias for row in rows])


@dataclass(frozen=True)
class Examples:
    """Training rows, each with a value: the k nearest vote, or all do under an RBF kernel."""

    values: NDArray[np.float32]
    indices: Numbers
    offsets: NDArray[np.int64]
    width: int
    votes: Floats
    neighbours: int = 0
    gamma: float = 0.0
    bias: float = 0.0

    @cached_property
    def _columns(self) -> tuple[Any, Floats]:
        shape = len(self.votes), self.width
        rows = csr_array((self.values.astype(np.float64), self.indices, self.offsets), shape)
        columns = rows.T.toarray(order="C") if 2 * rows.nnz > np.prod(shape) else rows.T.tocsr()
        return columns, squared_lengths(rows)

    def margins(self, rows: Rows) -> Floats:
        (columns, lengths), margins = self._columns, np.empty(rows.shape[0])
        rows = csr_array(rows)  # its product rounds the same in any batch, so ties fall alike
        step = max(1, DISTANCES_AT_ONCE // len(lengths))
        for start, end in itertools.pairwise([*range(0, len(margins), step), len(margins)]):
            common = rows[start:end] @ columns
            common = common.toarray() if isinstance(common, csr_array) else common
            distances = squared_lengths(rows[start:end])[:, None] - 2 * common + lengths
            if self.neighbours:
                nearest = distances.argpartition(self.neighbours - 1)[:, : self.neighbours]
                margins[start:end] = self.votes[nearest].mean(axis=1)
            else:
                margins[start:end] = np.exp(-self.gamma * distances) @ self.votes + self.bias
        return margins


@compiled
def _walk(
    values: NDArray[np.float32],
    indices: Numbers,
    offsets: NDArray[np.int64],
    width: int,
    roots: Numbers,
    nodes: Numbers,
    numbers: Floats,
) -> Floats:
    row, margins = np.zeros(width, np.float32), np.zeros(len(offsets) - 1)
    for message in range(len(margins)):
        for at in range(offsets[message], offsets[message + 1]):
            row[indices[at]] = values[at]
        for node in roots:
            while nodes[node, 0] >= 0:
                node = nodes[node, 1] if row[nodes[node, 0]] <= numbers[node] else nodes[node, 2]
            margins[message] += numbers[node]
        for at in range(offsets[message], offsets[message + 1]):
            row[indices[at]] = 0
    return margins


@dataclass(frozen=True)
class Trees:
    """The sum of the leaves that a row reaches."""

    roots: Numbers
    nodes: Numbers  # the feature tested, which is negative at a leaf, and the two children
    numbers: Floats  # the threshold, or a leaf's value

    def margins(self, rows: Rows) -> Floats:
        return _walk(*kernel_arrays(rows), rows.shape[1], self.roots, self.nodes, self.numbers)


Decider: TypeAlias = Linear | Bayes | Examples | Trees
