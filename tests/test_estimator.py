import tarfile

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import HashingTF, Tokenizer
from support import CHECKOUT, sample

import spamspark
from spamspark import SpamClassifier, SpamModel, UserError

TEXTS, LABELS = sample()


@pytest.fixture(scope="module")
def frame(spark):
    rows = [
        (n, text, float(label)) for n, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))
    ]
    return spark.createDataFrame(rows, "n int, body string, y double")


def test_it_works_in_a_pipeline_that_is_saved_and_loaded(frame, tmp_path):
    stages = [
        Tokenizer(inputCol="body", outputCol="words"),
        HashingTF(inputCol="words", outputCol="vector"),
        SpamClassifier(textCol="body", labelCol="y", maxFpr=0.01, settings={"linear.c": 2}),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(frame)
    fitted.save(str(tmp_path / "fitted"))
    scored = PipelineModel.load(str(tmp_path / "fitted")).transform(frame)
    assert scored.orderBy("n").collect() == fitted.transform(frame).orderBy("n").collect()
    assert scored.first().vector.size == 2**18
    assert (
        BinaryClassificationEvaluator(rawPredictionCol="score", labelCol="y").evaluate(scored)
        > 0.99
    )
    settings = fitted.stages[-1].classifier.manifest["settings"]
    assert (settings["max_fpr"], settings["linear"]["c"]) == (0.01, 2)


@pytest.mark.parametrize("partitions", [1, 7])
def test_scores_match_predict_under_any_partitioning(spark, model, partitions):
    texts = [*TEXTS, None, ""]
    frame = spark.createDataFrame(list(enumerate(texts)), "n int, text string").repartition(
        partitions
    )
    rows = SpamModel.load(str(model)).transform(frame).orderBy("n").collect()
    expected = spamspark.load(model).predict(texts)
    np.testing.assert_allclose(
        [row.score for row in rows], [e["score"] for e in expected], atol=1e-9
    )
    assert [row.prediction == 1 for row in rows] == [e["verdict"] == "spam" for e in expected]


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ("1", "one class only"),
        ("n % 3", "Unknown label '2'"),
        ("if(n = 5, null, y)", "no label"),
        ("n < 3", "Too few"),
    ],
)
def test_bad_labels_are_named(frame, label, cause):
    with pytest.raises(UserError, match=cause):
        SpamClassifier().fit(frame.selectExpr("body as text", f"{label} as label"))


def test_a_missing_column_is_named(frame):
    with pytest.raises(UserError, match="no column 'text' among n, body, y"):
        SpamClassifier().fit(frame)


def test_a_model_of_an_older_format_can_be_saved_again(spark, tmp_path):
    with tarfile.open(CHECKOUT / "tests/stored/topic-lstm-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    SpamModel.load(str(tmp_path / "model")).save(str(tmp_path / "again"))
    old, new = (spamspark.load(tmp_path / name).predict(TEXTS) for name in ("model", "again"))
    assert [one["score"] for one in old] == [one["score"] for one in new]
