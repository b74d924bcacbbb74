"""From held-out margins to probabilities, and to the threshold for a false-positive budget."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamspark.evaluation.score_counts import ScoreCounts

# With this many ham allowed above it, one wrong label cannot set the quantile.
COUNTED_TAIL = 3
FITTED_TAIL_SHARE = 0.02
FITTED_TAIL_FEWEST = 20


class Calibration(NamedTuple):
    slope: float
    intercept: float
    threshold: float

    def scores(self, margins: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.exp(-np.logaddexp(0, -(self.slope * margins + self.intercept)))


UNCHANGED = Calibration(1.0, 0.0, 0.5)  # for margins that are calibrated log odds already


def _platt(counts: ScoreCounts) -> tuple[float, float, float]:
    """Platt's sigmoid, and its loss. Smoothed targets keep it finite if classes do not overlap."""
    from scipy.optimize import minimize

    ham, spam = counts.ham.sum(), counts.spam.sum()
    weight = (counts.ham + counts.spam) / (ham + spam)
    target = (counts.spam * (spam + 1) / (spam + 2) + counts.ham / (ham + 2)) / (ham + spam)

    def loss(line: NDArray[np.float64]) -> tuple[float, list[float]]:
        logits = line[0] * counts.values + line[1]
        softplus = np.logaddexp(0, logits)
        error = weight * np.exp(logits - softplus) - target
        return weight @ softplus - target @ logits, [error @ counts.values, error.sum()]

    rising = [(1e-6, None), (None, None)]
    best = minimize(loss, [1.0, 0.0], jac=True, bounds=rising, method="L-BFGS-B", tol=1e-12)
    return float(best.x[0]), float(best.x[1]), float(best.fun)


def calibrated_loss(held_out: ScoreCounts) -> float:
    """The mean log loss once calibrated, which the scale of the margins does not affect."""
    return _platt(held_out)[2]


def allowed_ham(ham: int, rate: float) -> int:
    """How many of them a false-positive budget lets a model flag."""
    return math.floor(rate * ham + 1e-9)


def ham_quantile(counts: ScoreCounts, rate: float) -> float:
    """The margin that no more than `rate` of ham reaches."""
    above, ham = counts.ham[::-1].cumsum(), int(counts.ham.sum())

    def highest(rank: int) -> float:
        """The margin of the ham that `rank` others lie above."""
        return float(counts.values[::-1][np.searchsorted(above, rank, side="right")])

    tail = min(max(FITTED_TAIL_FEWEST, int(FITTED_TAIL_SHARE * ham)), ham // 2)
    allowed = allowed_ham(ham, rate)
    if allowed >= min(COUNTED_TAIL, tail):
        return highest(allowed) + 1e-6
    # Too little ham to count, so extend an exponential tail. Each step from the tail's start
    # to its upper quartile divides the rate by four, and outliers move neither end.
    start, quartile = highest(tail), highest(tail // 4)
    extended = start + (quartile - start) * math.log(tail / (rate * ham), 4)
    # Margins level off among the spam, so stop there once every ham seen has been passed.
    among_spam = counts.values[np.searchsorted(counts.spam.cumsum(), counts.spam.sum() / 4)]
    return min(extended, max(highest(0), float(among_spam))) + 1e-6


def sigmoid_of(held_out: ScoreCounts) -> Calibration:
    return Calibration(*_platt(held_out)[:2], threshold=0.5)


def calibrate(
    held_out: ScoreCounts, max_fpr: float, line: Calibration | None = None
) -> Calibration:
    line = line or sigmoid_of(held_out)
    quantile = line.scores(np.array([ham_quantile(held_out, max_fpr)]))[0]
    return line._replace(threshold=max(0.5, float(quantile)))
