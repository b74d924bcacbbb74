"""Alternating least squares on a whole sparse matrix, zeros included.

Minimises |X - P Q'|^2 + penalty * (|P|^2 + |Q|^2). Each pass over the executors adds up X'P
and P'P; P, which has a row for each message, is never collected.
"""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.matrices import sparse_matrix

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Blocks
    from spamspark.settings import AlsSettings

log = logging.getLogger(__name__)

Floats = NDArray[np.float64]
# Directions this much weaker than the strongest are rounding error in float32.
WEAKEST = 1e-5


@dataclass(frozen=True)
class Factors:
    projection: NDArray[np.float32]  # Q (Q'Q + penalty I)^-1, terms by factors
    relative_error: float  # |X - P Q'| / |X| on the training messages

    def fold_in(self, rows: csr_array) -> NDArray[np.float32]:
        """The rows of P for these rows of X."""
        return np.asarray(rows @ self.projection)


def _times_inverse(matrix: Floats, gram: Floats, penalty: float) -> Floats:
    return matrix @ np.linalg.inv(gram + penalty * np.eye(len(gram)))


def _pass(blocks: "Blocks", projection: Floats) -> tuple[Floats, Floats]:
    """X'P and P'P, where P = X projection."""
    shared = blocks.chunks.context.broadcast(projection.astype(np.float32))

    def partial(block: pa.Table) -> NDArray[np.float32]:
        rows = sparse_matrix(block, len(shared.value))
        factors = rows @ shared.value
        return np.vstack([rows.T @ factors, factors.T @ factors])

    try:
        total = blocks.sum(partial).astype(np.float64)
    finally:
        shared.destroy()
    return total[: len(projection)], total[len(projection) :]


def _balanced(q: Floats, p_gram: Floats) -> Floats:
    """The Q that gives the same product P Q' at the smallest penalty, strongest factor first.

    The two ALS equations reach that point only after thousands of passes, and until then the
    factors are skewed by the random start.
    """
    values, vectors = np.linalg.eigh(p_gram)
    product = q @ (vectors * np.sqrt(values.clip(0)))
    squares, rotation = np.linalg.eigh(product.T @ product)
    kept = np.flatnonzero(squares > WEAKEST**2 * squares[-1])[::-1]
    return np.asarray(product @ (rotation[:, kept] * squares[kept] ** -0.25))


def fit_factors(blocks: "Blocks", width: int, settings: "AlsSettings", seed: int) -> Factors:
    """Factorise the rows in `blocks`, which `sparse_table` wrote."""

    def size(block: pa.Table) -> Floats:
        return np.array(
            [len(block), np.square(sparse_matrix(block, width).data, dtype=float).sum()]
        )

    messages, square = blocks.sum(size)
    rank, penalty = min(settings.rank, width, int(messages)), settings.penalty
    q = np.random.default_rng(seed).standard_normal((width, rank)) / np.sqrt(width)
    for number in range(1, settings.iterations + 1):
        cross, p_gram = _pass(blocks, _times_inverse(q, q.T @ q, penalty))
        q = _times_inverse(cross, p_gram, penalty)
        left = square - 2 * np.vdot(cross, q) + np.vdot(p_gram, q.T @ q)
        error = float(np.sqrt(max(left, 0) / square))
        log.info("ALS pass %d of %d: relative error %.4f", number, settings.iterations, error)
    q = _balanced(q, p_gram)
    return Factors(_times_inverse(q, q.T @ q, penalty).astype(np.float32), error)
