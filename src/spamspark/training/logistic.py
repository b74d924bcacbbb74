"""L2-regularised logistic regression, with C chosen on the validation folds.

The final model and one model without each validation fold are solved together, as the columns
of one matrix, so that each pass over the rows serves them all.
"""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize
from scipy.special import expit

from spamspark.cluster.blocks import Blocks, Held, Passes
from spamspark.evaluation.calibration import calibrated_loss
from spamspark.features.matrices import rows_of, squared_lengths
from spamspark.settings import Settings
from spamspark.training.corpus import EVERY_FOLD, Corpus, learnt_from
from spamspark.training.deciders import Floats, Linear
from spamspark.training.validation import held_out_margins

log = logging.getLogger(__name__)

STRENGTHS = 1.0, 10.0, 100.0, 1000.0, 10_000.0  # C, for rows whose mean squared length is 1
WORTH_A_WEAKER_PENALTY = 0.99
STEPS_IN_ONE_TASK = 500
STEPS_ACROSS_EXECUTORS = 60


@dataclass(frozen=True)
class _Problem:
    width: int
    left_out: list[int]
    scale: float  # brings the rows' mean squared length to 1, which the solver needs

    def _loss(self, weights: Floats, block: pa.Table) -> Floats:
        """The gradient of the block's log loss, with the loss itself as a last row."""
        rows, labels = rows_of(block, self.width), block["label"].to_numpy()[:, None]
        used = np.stack([learnt_from(block, fold) for fold in self.left_out], axis=1)
        margins = rows @ (weights[:-1] * self.scale).astype(np.float32) + weights[-1]
        errors = (expit(margins) - labels) * used
        losses = (np.logaddexp(0, margins) - labels * margins) * used
        slopes = rows.T @ errors.astype(np.float32) * self.scale
        return np.vstack([slopes, errors.sum(axis=0), losses.sum(axis=0)])

    def solve(self, rows: Passes, c: float, start: Floats, steps: int) -> Floats:
        """Weights by models. The last row, the bias, has no penalty."""

        def objective(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(start.shape)
            total = rows.sum_with(weights, self._loss)
            total[:-2] += weights[:-1] / c
            return total[-1].sum() + np.square(weights[:-1]).sum() / (2 * c), total[:-1].ravel()

        options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-6, "maxcor": 6}
        best = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        return best.x.reshape(start.shape)

    def models(self, weights: Floats) -> dict[int, Linear]:
        columns = zip(self.left_out, weights.T, strict=True)
        return {fold: Linear(own[:-1] * self.scale, float(own[-1])) for fold, own in columns}


def _tune(
    rows: Held, width: int, left_out: list[int], c: float | None
) -> tuple[_Problem, float, Floats]:
    """Weaken the penalty for as long as that lowers the held-out loss."""
    square = squared_lengths(rows_of(rows.tables[0], width)).mean() or 1.0
    problem = _Problem(width, left_out, square**-0.5)
    best = np.inf, 0.0, np.zeros((width + 1, len(left_out)))
    for strength in [c * square] if c else STRENGTHS:
        weights = problem.solve(rows, strength, best[2], STEPS_IN_ONE_TASK)
        loss = calibrated_loss(held_out_margins(rows, width, problem.models(weights)))
        if loss > WORTH_A_WEAKER_PENALTY * best[0]:
            break
        best = loss, strength, weights
    return problem, *best[1:]


def fit_logistic(
    rows: Blocks, width: int, corpus: Corpus, settings: Settings
) -> tuple[dict[int, Linear], dict[str, Any]]:
    """The models by the fold that each lacks. `rows` must be kept."""
    left_out, c = [EVERY_FOLD, *corpus.validation_folds], settings.logistic.c
    shares = corpus.shares(corpus.messages * corpus.block_bytes / rows.size)
    log.info("Fitting logistic regression")
    sample = rows.sample(shares, settings.seed)
    problem, strength, weights = sample.in_one_task(lambda held: _tune(held, width, left_out, c))
    if sample is not rows:
        log.info("Refining it on all messages")
        weights = problem.solve(rows, strength, weights, STEPS_ACROSS_EXECUTORS)
    return problem.models(weights), {"c": c or strength * problem.scale**2}
