"""95% confidence intervals, and whether one method's lead over another could be chance."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from spamspark.evaluation.metrics import CONFIDENCE
from spamspark.evaluation.score_counts import ScoreCounts

Interval = tuple[float, float] | tuple[None, None]

UNKNOWN = None, None


def of_share(part: int, whole: int) -> Interval:
    """Wilson's interval."""
    if not whole:
        return UNKNOWN
    low, high = stats.binomtest(part, whole).proportion_ci(CONFIDENCE, "wilson")
    return float(low), float(high)


def of_auc(counts: ScoreCounts) -> Interval:
    """DeLong's interval, from the share of the other class that each message beats."""
    ham, spam = int(counts.ham.sum()), int(counts.spam.sum())
    if min(ham, spam) < 2:
        return UNKNOWN
    of_spam = (counts.ham.cumsum() - counts.ham / 2) / ham
    of_ham = 1 - (counts.spam.cumsum() - counts.spam / 2) / spam
    area = float(of_spam @ counts.spam) / spam
    variance = counts.spam @ (of_spam - area) ** 2 / (spam - 1) / spam
    variance += counts.ham @ (of_ham - area) ** 2 / (ham - 1) / ham
    margin = float(stats.norm.ppf((1 + CONFIDENCE) / 2)) * math.sqrt(variance)
    return max(area - margin, 0.0), min(area + margin, 1.0)


def of_mean(values: Sequence[float]) -> Interval:
    """Student's interval, for figures that cannot be negative."""
    if len(values) < 2:
        return UNKNOWN
    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * stats.sem(values))
    return max(float(np.mean(values)) - margin, 0.0), float(np.mean(values)) + margin


def chances_of_noise(disagreements: Sequence[tuple[int, int]]) -> list[float]:
    """McNemar's exact p-value for each pair of counts, under Holm's correction for their number.

    A pair is how many messages only the one method got wrong, and how many only the other.
    """
    raw = np.array([stats.binomtest(a, a + b).pvalue if a + b else 1.0 for a, b in disagreements])
    order, corrected = raw.argsort(), np.empty_like(raw)
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return corrected.clip(max=1).tolist()
