import numpy as np
import pytest
from scipy.stats import norm

from spamspark.evaluation.calibration import calibrate, ham_quantile
from spamspark.evaluation.score_counts import ScoreCounts


def counts_of(ham, spam):
    return ScoreCounts.of_margins(np.r_[ham, spam], np.repeat([0, 1], [len(ham), len(spam)]))


def test_scores_are_the_true_chances_at_the_real_class_balance():
    random = np.random.default_rng(0)
    found = calibrate(counts_of(random.normal(-1, 1, 90_000), random.normal(1, 1, 10_000)), 0.001)
    # For these two normal curves, Bayes' rule gives log-odds of 2 * margin + log(1 / 9).
    assert (found.slope, found.intercept) == pytest.approx((2, np.log(1 / 9)), abs=0.05)


@pytest.mark.parametrize("budget", [0.001, 0.01])
def test_with_enough_ham_the_threshold_spends_the_budget_and_no_more(budget):
    random = np.random.default_rng(1)
    ham = random.normal(-1, 1, 20_000)
    found = calibrate(counts_of(ham, random.normal(1, 1, 20_000)), budget)
    assert 0.95 * budget <= (found.scores(ham) >= found.threshold).mean() <= budget


def test_with_little_ham_the_fitted_tail_keeps_near_the_budget():
    random = np.random.default_rng(2)
    samples = (counts_of(random.normal(size=500), random.normal(6, 1, 500)) for _ in range(200))
    assert 0.0003 < np.mean([norm.sf(ham_quantile(counts, 0.001)) for counts in samples]) < 0.002


@pytest.mark.parametrize("size", [100, 900, 2900, 3100])
def test_one_wrong_label_does_not_set_the_threshold(size):
    random = np.random.default_rng(3)
    ham, spam = random.normal(-1, 0.2, size), random.normal(1, 0.2, 300)
    assert ham_quantile(counts_of(np.r_[ham, 1.5], spam), 0.001) < 0.3


def test_the_threshold_is_never_below_a_half():
    assert (
        calibrate(counts_of(np.linspace(-2, -1, 5000), np.linspace(1, 2, 50)), 0.01).threshold
        == 0.5
    )


def test_a_model_that_learned_nothing_calls_nothing_spam():
    found = calibrate(counts_of(np.zeros(40), np.zeros(60)), 0.001)
    assert found.scores(np.zeros(1))[0] == pytest.approx(0.6, abs=0.02)
    assert found.scores(np.zeros(1))[0] < found.threshold
