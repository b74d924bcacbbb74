import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC
from support import sample

import spamspark
from spamspark.features.hashing import BUCKETS, hashed_features

TEXTS, LABELS = sample()
TABLE = pa.table({"text": TEXTS})


def fit(spark, partitions=2, **settings):
    rows = spark.createDataFrame(list(zip(TEXTS, LABELS, strict=True)), ["text", "label"])
    return spamspark.SpamClassifier(settings=settings).fit(rows.repartition(partitions)).classifier


@pytest.fixture(scope="module")
def liblinear_margins():
    """The documented weighting written out with SciPy, and solved by scikit-learn."""
    buckets, offsets = hashed_features(TABLE)
    present = csr_array((np.ones(len(buckets)), buckets, offsets), (len(TEXTS), BUCKETS))
    present, labels = present[:, np.unique(buckets)], np.array(LABELS)
    spam, ham, total = labels @ present, (1 - labels) @ present, len(labels)
    idf = np.log((1 + total) / (1 + spam + ham)) + 1
    odds = np.log((spam / labels.sum() + 1 / total) / (ham / (total - labels.sum()) + 1 / total))
    rows = present.toarray() * 5 * (idf / idf.max()) ** 1.25 * np.sqrt(np.abs(odds) + 0.3)
    rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True) + 25)
    return LinearSVC(C=5, tol=1e-8, max_iter=100_000).fit(rows, labels).decision_function(rows)


def test_one_block_reaches_liblinears_optimum(spark, liblinear_margins):
    found = fit(spark, training={"evasions": 0}).model.margins(TABLE)
    np.testing.assert_allclose(found, liblinear_margins, atol=0.02)


def test_many_blocks_on_two_workers_reach_the_same_optimum(spark, liblinear_margins):
    training = {"block_mb": 0.005, "evasions": 0}
    found = fit(spark, training=training, linear={"rounds": 12}).model.margins(TABLE)
    np.testing.assert_allclose(found, liblinear_margins, atol=0.04)


def test_the_model_does_not_depend_on_the_partitions_or_order_of_its_input(spark, model):
    assert fit(spark, partitions=7).model_id == spamspark.load(model).model_id


def test_empty_and_unknown_texts_get_finite_scores_and_are_not_called_spam(model):
    found = spamspark.load(model).predict([None, "", " \n", "ꦲꦤꦕꦫꦏ", "http://x.example", "\ud83d"])
    assert all(0 < result["score"] < 1 for result in found)
    assert all(result["verdict"] != "spam" for result in found[:4])


def test_sms_held_out_fold(spark, corpora):
    path = corpora / "tables" / "sms.parquet"
    fitted = spamspark.SpamClassifier().fit(spark.read.parquet(str(path)).where("fold != 0"))
    test = pq.read_table(path, filters=[("fold", "=", 0)])
    scored, spam = fitted.classifier.score(test), test["label"].to_numpy() == 1
    flagged = scored["verdict"].to_numpy() == "spam"
    assert ((scored["score"].to_numpy() >= 0.5) == spam).mean() >= 0.985
    assert flagged[spam].mean() >= 0.85
    assert flagged[~spam].mean() <= 0.005
    assert scored["score"].to_numpy().mean() == pytest.approx(spam.mean(), abs=0.01)
