"""How `ensemble` weighs its members."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamspark.evaluation.calibration import Calibration
from spamspark.training.deciders import Floats, Linear

MEMBERS = "whole", "opening", "meaning"
# A few dozen mistakes cannot settle the weights alone, so they are drawn toward these.
USUAL_WEIGHTS = 0.8, 0.15, 0.2
PULL = 60.0


@dataclass(frozen=True)
class Blend:
    """Between `low` and `high`, `line` weighs the members' margins. Elsewhere the first stands."""

    low: float
    high: float
    line: Linear

    def is_unsure(self, margins: Floats) -> NDArray[np.bool_]:
        return (self.low < margins) & (margins < self.high)

    def margins(self, members: list[Floats]) -> Floats:
        pairs = zip(self.line.weights, members, strict=True)
        return sum((weight * own for weight, own in pairs), np.full(1, self.line.bias))


def fit_line(members: Floats, labels: NDArray[np.int32], sigmoid: Calibration) -> Linear:
    """Logistic regression with no negative weight, in the units of the first member's margin."""
    from scipy.optimize import minimize
    from scipy.special import expit

    rows = np.c_[sigmoid.slope * members, np.ones(len(labels))]
    usual = np.array([*USUAL_WEIGHTS[: members.shape[1]], sigmoid.intercept])

    def loss(line: Floats) -> tuple[float, Floats]:
        logits, away = rows @ line, line - usual
        total = np.logaddexp(0, logits).sum() - labels @ logits + PULL / 2 * away @ away
        return total, rows.T @ (expit(logits) - labels) + PULL * away

    bounds = [(0, None)] * members.shape[1] + [(None, None)]
    line = minimize(loss, usual, jac=True, bounds=bounds, method="L-BFGS-B").x
    return Linear(line[:-1], float((line[-1] - sigmoid.intercept) / sigmoid.slope))
