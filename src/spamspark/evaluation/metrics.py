"""The figures that judge a model. Spam is the positive class; an undefined figure is None."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from spamspark.evaluation.score_counts import ScoreCounts, ratio

CONFIDENCE = 0.95


def fpr_bound(false_positives: int, ham: int) -> float:
    """The one-sided Clopper-Pearson bound: with 95% confidence, the true rate is lower."""
    if false_positives == ham:
        return 1.0
    return float(betaincinv(false_positives + 1, ham - false_positives, CONFIDENCE))


def auc(counts: ScoreCounts) -> float | None:
    """The chance that a spam outscores a ham. A tie counts half."""
    ham_below = counts.ham.cumsum() - counts.ham / 2
    return ratio(float(ham_below @ counts.spam), float(counts.ham.sum()) * int(counts.spam.sum()))


def roc(counts: ScoreCounts) -> dict[str, NDArray[np.float64]]:
    """The corners of the ROC curve, from the highest threshold to the lowest."""
    ham, spam = counts.ham[::-1], counts.spam[::-1]
    straight_on = (ham[:-1] + ham[1:] == 0) | (spam[:-1] + spam[1:] == 0)
    corners = np.append(~straight_on, True)
    return {
        "threshold": counts.values[::-1][corners],
        "fpr": ham.cumsum()[corners] / max(ham.sum(), 1),
        "recall": spam.cumsum()[corners] / max(spam.sum(), 1),
    }


def at_cut(counts: ScoreCounts, cut: float) -> dict[str, Any]:
    flagged = counts.values >= cut
    tp, fp = int(counts.spam[flagged].sum()), int(counts.ham[flagged].sum())
    fn, tn = int(counts.spam.sum()) - tp, int(counts.ham.sum()) - fp
    precision, recall = ratio(tp, tp + fp), ratio(tp, tp + fn)
    return {
        "accuracy": ratio(tp + tn, tp + fp + tn + fn),
        "precision": precision,
        "recall": recall,
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "g_mean": None if precision is None or recall is None else math.sqrt(precision * recall),
        "fpr": ratio(fp, fp + tn),
        "fnr": ratio(fn, tp + fn),
        "tp": tp,
        "fp": fp,
        "tn": tn,
        "fn": fn,
    }


def metrics(counts: ScoreCounts, threshold: float) -> dict[str, Any]:
    """Every figure at 0.5, and again under `at_threshold` for the `spam` verdict alone."""
    strict = at_cut(counts, threshold)
    bound = fpr_bound(strict["fp"], strict["fp"] + strict["tn"])
    at_threshold = {"threshold": threshold, **strict, "fpr_upper_bound": bound}
    return {**at_cut(counts, 0.5), "auc": auc(counts), "at_threshold": at_threshold}
