import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from spamspark.evaluation import intervals
from spamspark.evaluation.metrics import roc
from spamspark.evaluation.score_counts import ScoreCounts

RANDOM = np.random.default_rng(0)
LABELS = (RANDOM.random(600) < 0.3).astype(np.int32)
MARGINS = (RANDOM.normal(size=600) + 1.5 * LABELS).round(1)


def test_the_aucs_interval_agrees_with_a_bootstrap():
    draws = RANDOM.integers(0, 600, (600, 600))
    expected = np.quantile([roc_auc_score(LABELS[d], MARGINS[d]) for d in draws], [0.025, 0.975])
    found = intervals.of_auc(ScoreCounts.of_margins(MARGINS, LABELS))
    assert found == pytest.approx(expected, abs=0.006)


def test_the_roc_curve_is_on_scikit_learns_and_has_its_area():
    found = roc(ScoreCounts.of_margins(MARGINS, LABELS))
    expected = set(zip(*roc_curve(LABELS, MARGINS, drop_intermediate=False), strict=True))
    assert set(zip(found["fpr"], found["recall"], found["threshold"], strict=True)) <= expected
    fpr, recall = np.append(0, found["fpr"]), np.append(0, found["recall"])
    area = np.diff(fpr) @ (recall[1:] + recall[:-1]) / 2
    assert area == pytest.approx(roc_auc_score(LABELS, MARGINS))


def test_p_values_are_exact_and_corrected_for_their_number():
    found = intervals.chances_of_noise([(3, 3), (10, 0), (0, 0), (6, 0)])
    assert found == pytest.approx([1, 4 * 2 / 2**10, 1, 3 * 2 / 2**6])


def test_intervals_of_means_and_of_too_little():
    assert intervals.of_mean([9, 10, 11]) == pytest.approx((7.516, 12.484), abs=1e-3)
    assert intervals.of_mean([1]) == intervals.of_share(0, 0) == (None, None)
