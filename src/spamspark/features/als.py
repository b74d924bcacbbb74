"""Alternating least squares on a whole sparse matrix, zeros included, and the SVD that it finds.

Minimises |X - P Q'|^2 + penalty * (|P|^2 + |Q|^2). Each pass over the executors adds up X'P
and P'P; P, which has a row for each message, is never collected.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spamspark.features.factorising import Factorisation, Floats, products
from spamspark.features.matrices import Rows

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Passes
    from spamspark.settings.methods import AlsSettings

log = logging.getLogger(__name__)

# Directions this much weaker than the strongest are rounding error in float32.
WEAKEST = 1e-5
SVD_PENALTY = 1e-9
SVD_SPARE_DIRECTIONS = 10  # the last directions wanted converge much sooner with some after them


@dataclass(frozen=True)
class Factors:
    projection: NDArray[np.float32]  # terms by factors. For ALS it is Q (Q'Q + penalty I)^-1.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.projection.shape

    def fold_in(self, rows: Rows) -> NDArray[np.float32]:
        """The rows of P for these rows of X."""
        return np.asarray(rows @ self.projection)


def _times_inverse(matrix: Floats, gram: Floats, penalty: float) -> Floats:
    return matrix @ np.linalg.inv(gram + penalty * np.eye(len(gram)))


def _directions(q: Floats, p_gram: Floats) -> tuple[Floats, Floats]:
    """The right singular vectors and singular values of P Q', strongest first."""
    values, vectors = np.linalg.eigh(p_gram)
    product = q @ (vectors * np.sqrt(values.clip(0)))
    squares, rotation = np.linalg.eigh(product.T @ product)
    kept = np.flatnonzero(squares > WEAKEST**2 * squares[-1])[::-1]
    directions = product @ (rotation[:, kept] * squares[kept] ** -0.5)
    peaks = directions[np.abs(directions).argmax(axis=0), np.arange(len(kept))]
    return directions * np.sign(peaks), np.sqrt(squares[kept])  # a sign that rounding cannot flip


def _alternate(
    one_pass: Callable[[Floats], tuple[Floats, Floats]],
    shape: tuple[int, int],
    iterations: int,
    penalty: float,
    seed: int,
) -> tuple[Floats, Floats]:
    """`one_pass` gives X'P and P'P, where P is X times its argument."""
    q = np.random.default_rng(seed).standard_normal(shape) / np.sqrt(shape[0])
    for number in range(1, iterations + 1):
        log.info("Factorising, pass %d of %d", number, iterations)
        cross, p_gram = one_pass(_times_inverse(q, q.T @ q, penalty))
        q = _times_inverse(cross, p_gram, penalty)
    return _directions(q, p_gram)


def _over(rows: "Passes") -> Callable[[Floats], tuple[Floats, Floats]]:
    return lambda projection: products(rows, Factors(projection.astype(np.float32)))


def _balanced(directions: Floats, values: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The Q that gives the same product P Q' at the smallest penalty, and its projection.

    The two ALS equations reach that point only after thousands of passes, and until then the
    factors are skewed by the random start.
    """
    q = directions * np.sqrt(values)
    return q, q / (values + penalty)


def fit_als(
    rows: "Passes", messages: int, width: int, settings: "AlsSettings", seed: int
) -> Factorisation[Factors]:
    rank, options = min(settings.rank, width, messages), (settings.iterations, settings.penalty)
    directions, values = _alternate(_over(rows), (width, rank), *options, seed)
    q, projection = _balanced(directions, values, settings.penalty)
    if settings.rounds == 2:
        # With P in the place of X, both sums follow from P'P, so this needs no further passes.
        gram = _over(rows)(projection)[1]
        shape = len(gram), min(settings.second_rank or max(len(gram) // 2, 1), len(gram))
        found = _alternate(lambda by: (gram @ by, by.T @ gram @ by), shape, *options, seed)
        second_q, second_projection = _balanced(*found, settings.penalty)
        q, projection = q @ second_q, projection @ second_projection
    return Factorisation.of(rows, Factors(projection.astype(np.float32)), q)


def fit_svd(
    rows: "Passes", messages: int, width: int, dimensions: int, iterations: int, seed: int
) -> Factorisation[Factors]:
    """With no penalty, ALS is subspace iteration. A row's factors are its row of U times Sigma."""
    shape = width, min(dimensions + SVD_SPARE_DIRECTIONS, width, messages)
    directions = _alternate(_over(rows), shape, iterations, SVD_PENALTY, seed)[0][:, :dimensions]
    return Factorisation.of(rows, Factors(directions.astype(np.float32, order="C")), directions)
