"""LDA topics: MLlib fits them, and new messages are folded in with no JVM."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import digamma

from spamspark.compiled import compiled
from spamspark.features.matrices import kernel_arrays, rows_of

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Blocks
    from spamspark.settings.methods import TopicSettings

log = logging.getLogger(__name__)

Floats = NDArray[np.float64]

MOST_STEPS = 200
TOLERANCE = 1e-3  # of the mean change in a message's topic weights, as in MLlib
MESSAGES_IN_A_STEP = 2048


@compiled
def _exp_digamma(x: float) -> float:
    shift = 0.0
    while x < 6:
        shift += 1 / x
        x += 1
    inverse = 1 / (x * x)
    series = inverse * (1 / 12 - inverse * (1 / 120 - inverse * (1 / 252 - inverse / 240)))
    return x * math.exp(-0.5 / x - series - shift)


@compiled
def _fold_in(
    counts: NDArray[np.float32],
    terms: NDArray[np.int32],
    offsets: NDArray[np.int64],
    beta: Floats,
    alpha: Floats,
    steps: int,
) -> Floats:
    """Hoffman, Blei and Bach's variational step, from a fixed start so that it repeats."""
    topics = len(alpha)
    theta = np.ones((len(offsets) - 1, topics))
    prior, evidence = np.empty(topics), np.empty(topics)
    for message, gamma in enumerate(theta):
        for _ in range(steps):
            for topic in range(topics):
                prior[topic] = _exp_digamma(gamma[topic])
            evidence[:] = 0
            for at in range(offsets[message], offsets[message + 1]):
                term, total = terms[at], 1e-100
                for topic in range(topics):
                    total += prior[topic] * beta[term, topic]
                share = counts[at] / total
                for topic in range(topics):
                    evidence[topic] += share * beta[term, topic]
            change = 0.0
            for topic in range(topics):
                updated = alpha[topic] + prior[topic] * evidence[topic]
                change += abs(updated - gamma[topic])
                gamma[topic] = updated
            if change < TOLERANCE * topics:
                break
        gamma /= gamma.sum()
    return theta


@dataclass(frozen=True)
class Topics:
    weights: Floats  # terms by topics: the Dirichlet parameters that MLlib calls lambda
    alpha: Floats
    steps: int = MOST_STEPS

    @cached_property
    def phi(self) -> Floats:
        """The chance of each term under each topic."""
        return np.ascontiguousarray(self.weights / self.weights.sum(axis=0))

    @cached_property
    def _beta(self) -> Floats:
        expected_log = digamma(self.weights) - digamma(self.weights.sum(axis=0))
        return np.ascontiguousarray(np.exp(expected_log))

    def theta(self, counts: csr_array) -> Floats:
        """Each message's mix of topics."""
        return _fold_in(*kernel_arrays(counts), self._beta, self.alpha, self.steps)


def fit_topics(
    counts: "Blocks", messages: int, width: int, settings: "TopicSettings", seed: int
) -> Topics:
    """Fit MLlib's online LDA to rows of term counts."""
    from pyspark.ml.clustering import LDA

    from spamspark.cluster.arrow import VECTOR, cached
    from spamspark.features.vectors import vector_column

    log.info("Finding %d LDA topics", settings.count)
    if settings.count == 1:  # MLlib refuses it, and it has a closed form
        totals = counts.sum(lambda block: np.ones(len(block)) @ rows_of(block, width))
        return Topics(totals[:, None] + 1, np.ones(1))
    # Each step would scan every message to draw its few, so draw all that they can use first.
    drawn = min(messages, settings.iterations * MESSAGES_IN_A_STEP)
    vectors = counts.sample(drawn / messages, seed).frame(
        lambda block: pa.table({"features": vector_column(rows_of(block, width))}),
        pa.schema({"features": VECTOR}),
    )
    lda = LDA(
        k=settings.count,
        maxIter=settings.iterations,
        subsamplingRate=min(1.0, MESSAGES_IN_A_STEP / drawn),
        learningOffset=4.0,  # MLlib's 1024 would leave a few dozen steps close to the random start
        seed=seed,
    )
    with cached(vectors):
        model = lda.fit(vectors)
    return Topics(model.topicsMatrix().toArray(), model.estimatedDocConcentration().toArray())
