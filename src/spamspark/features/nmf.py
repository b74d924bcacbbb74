"""Non-negative matrix factorisation, by alternating non-negative least squares."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.features.factorising import Factorisation, Floats, products
from spamspark.features.matrices import Rows

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Passes

log = logging.getLogger(__name__)

MOST_SWEEPS = 200
TOLERANCE = 1e-5  # of the largest change in a sweep, against the largest value


@compiled
def _least_squares(targets: Floats, gram: Floats) -> Floats:
    """For each row b, the x >= 0 that minimises x' gram x / 2 - b'x, by coordinate descent."""
    solutions = np.zeros_like(targets)
    for index, x in enumerate(solutions):
        residual = targets[index].copy()
        for _ in range(MOST_SWEEPS):
            largest = 0.0
            for at in range(len(x)):
                change = max(-x[at], residual[at] / gram[at, at]) if gram[at, at] > 0 else 0.0
                if change != 0:
                    x[at] += change
                    largest = max(largest, abs(change))
                    for other in range(len(x)):
                        residual[other] -= change * gram[at, other]
            if largest <= TOLERANCE * x.max():
                break
    return solutions


@dataclass(frozen=True)
class Parts:
    q: NDArray[np.float32]  # terms by parts, each part of length 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.q.shape

    @cached_property
    def _gram(self) -> Floats:
        return self.q.T.astype(np.float64) @ self.q

    def fold_in(self, rows: Rows) -> NDArray[np.float32]:
        return _least_squares((rows @ self.q).astype(np.float64), self._gram).astype(np.float32)


def _parts(q: Floats) -> Parts:
    return Parts((q / np.maximum(np.linalg.norm(q, axis=0), 1e-30)).astype(np.float32))


def fit_nmf(
    rows: "Passes", messages: int, width: int, dimensions: int, iterations: int, seed: int
) -> Factorisation[Parts]:
    shape = width, min(dimensions, width, messages)
    parts = _parts(np.random.default_rng(seed).random(shape) ** 8)  # sparse, so that parts differ
    for number in range(1, iterations + 1):
        log.info("Factorising, pass %d of %d", number, iterations)
        parts = _parts(_least_squares(*products(rows, parts)))
    return Factorisation.of(rows, parts, parts.q.astype(np.float64))
