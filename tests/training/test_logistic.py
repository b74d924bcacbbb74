import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from support import blocks_of

from spamspark.config import combine
from spamspark.training.corpus import EVERY_FOLD, Corpus
from spamspark.training.logistic import fit_logistic

RANDOM = np.random.default_rng(0)
MATRIX = (5 * RANDOM.random((3000, 8)) * (RANDOM.random((3000, 8)) < 0.4)).astype(np.float32)
LABELS = (MATRIX[:, 0] - MATRIX[:, 1] + RANDOM.logistic(size=3000) > 0).astype(np.int32)
FOLDS = np.arange(3000, dtype=np.int32) % 5
LEARN = RANDOM.random(3000) < 0.9


def fit(spark, matrix, block_bytes=1e9, **settings):
    counts = np.bincount(2 * FOLDS + LABELS).reshape(5, 2)
    corpus = Corpus(None, {"": counts}, 0, "", block_bytes, None)
    with blocks_of(spark, matrix, 2, label=LABELS, fold=FOLDS, learn=LEARN).kept() as rows:
        return fit_logistic(rows, matrix.shape[1], corpus, combine({"logistic": settings}))


@pytest.mark.parametrize("block_bytes", [1e9, 20_000], ids=["in one task", "across executors"])
def test_each_model_is_scikit_learns_on_its_own_folds(spark, block_bytes):
    models, details = fit(spark, MATRIX, block_bytes, c=0.01)
    assert details == {"c": 0.01}
    for fold in (EVERY_FOLD, 3):
        used = LEARN & (fold != FOLDS)
        reference = LogisticRegression(C=0.01, tol=1e-8).fit(MATRIX[used], LABELS[used])
        expected = reference.decision_function(MATRIX)
        np.testing.assert_allclose(models[fold].margins(csr_array(MATRIX)), expected, atol=0.03)


def test_the_tuned_penalty_follows_the_scale_of_the_rows(spark):
    (small, tuned), (large, retuned) = fit(spark, MATRIX), fit(spark, 100 * MATRIX)
    assert tuned["c"] == pytest.approx(1e4 * retuned["c"])
    np.testing.assert_allclose(small[0].weights, 100 * large[0].weights, atol=0.01)
