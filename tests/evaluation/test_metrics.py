import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn import metrics as reference

from spamspark.evaluation.metrics import fpr_bound, metrics
from spamspark.evaluation.score_counts import ScoreCounts


@given(st.integers(0, 1000))
def test_every_metric_agrees_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels = np.r_[0, 1, random.integers(0, 2, 200)]
    scores = np.r_[0, 1, (random.beta(1 + labels[2:], 2 - labels[2:])).round(2)]
    halves = (ScoreCounts.of_scores(scores[h::2], labels[h::2], 0.8) for h in (0, 1))
    found = metrics(next(halves) + next(halves), 0.8)
    assert found["auc"] == pytest.approx(reference.roc_auc_score(labels, scores))
    for figures, cut in ((found, 0.5), (found["at_threshold"], 0.8)):
        flagged = scores >= cut
        tn, fp, fn, tp = reference.confusion_matrix(labels, flagged).ravel()
        precision, recall, f1, _ = reference.precision_recall_fscore_support(
            labels, flagged, average="binary"
        )
        expected = {"tn": tn, "fp": fp, "fn": fn, "tp": tp, "f1": f1, "fnr": 1 - recall}
        expected |= {"precision": precision, "recall": recall, "fpr": flagged[labels == 0].mean()}
        expected |= {"accuracy": (flagged == labels).mean(), "g_mean": np.sqrt(precision * recall)}
        assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_counts_are_exact_on_either_side_of_the_threshold():
    counts = ScoreCounts.of_scores(np.array([0.9 - 1e-12, 0.9]), np.array([0, 0]), 0.9)
    assert metrics(counts, 0.9)["at_threshold"]["fp"] == 1


def test_a_figure_that_one_class_leaves_undefined_is_none():
    found = metrics(ScoreCounts.of_scores(np.array([0.1]), np.array([0]), 0.9), 0.9)
    assert [found[name] for name in ("accuracy", "recall", "precision", "auc")] == [
        1,
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(("mistakes", "ham"), [(0, 3000), (4, 4500), (1, 20)])
def test_the_bound_is_the_rate_that_makes_so_few_mistakes_a_one_in_twenty_chance(mistakes, ham):
    assert binom.cdf(mistakes, ham, fpr_bound(mistakes, ham)) == pytest.approx(0.05)
