import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import CountVectorizerModel
from pyspark.ml.linalg import Vectors
from support import labelled

import spamspark
from spamspark import UserError, stages

OUTPUTS = ["counts", "topics", "tfidf", "weights", "factors", "twice", "svd", "nmf"]
TOPICS = {"topics.count": 3, "topics.iterations": 3}


@pytest.fixture(scope="module")
def frame(spark):
    empty = spark.createDataFrame([(None, 0), ("", 0)], "text string, label int")
    return labelled(spark).union(empty).coalesce(1).cache()


@pytest.fixture(scope="module")
def fitted(frame, tmp_path_factory):
    small = {"representation.dimensions": 4}
    first = Pipeline(stages=[stages.Tokens(), stages.Counts()])
    later = [
        stages.Lda(settings=TOPICS),
        stages.TfIdf().setOutputCol("tfidf"),
        stages.TftIdf(settings=TOPICS),
        stages.Als(settings={"als.rank": 20}),
        stages.Als(
            inputCol="counts", outputCol="twice", settings={"als": {"rank": 8, "rounds": 2}}
        ),
        stages.Svd(inputCol="factors", outputCol="svd", settings=small),
        stages.Nmf(inputCol="tfidf", outputCol="nmf", settings=small),
        LogisticRegression(featuresCol="factors", maxIter=10),
    ]
    path = str(tmp_path_factory.mktemp("stages") / "unfitted")
    Pipeline(stages=[*first.getStages(), *later]).save(path)
    models = []
    for stage in Pipeline.load(path).getStages():  # as Pipeline.fit does, but caching each step
        models.append(stage.fit(frame))
        frame = models[-1].transform(frame).localCheckpoint()
    return PipelineModel(models), frame.orderBy("text").collect()


def test_a_saved_pipeline_gives_the_same_rows_on_seven_partitions(frame, fitted, tmp_path):
    model, expected = fitted
    model.save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert loaded.transform(frame.repartition(7)).orderBy("text").collect() == expected
    assert loaded.stages[5].details == model.stages[5].details
    with pytest.raises(UserError, match="a stage of a Pipeline"):
        spamspark.load(next((tmp_path / "fitted" / "stages").glob("0*")))


def test_the_stages_give_vectors_that_mllib_learns_from(fitted):
    rows = fitted[1]
    assert [rows[5][name].size for name in OUTPUTS[4:]] == [20, 4, 4, 4]
    assert all(row.topics.toArray().sum() == pytest.approx(1) for row in rows)
    assert np.mean([row.prediction == row.label for row in rows]) > 0.85


def test_tokens_are_lemmas_and_counts_agree_with_mllibs(spark, fitted):
    tokens, counts = fitted[0].stages[:2]
    new = spark.createDataFrame([("The prizes, claimed by a zebra! Prize",)], ["text"])
    terms = counts.function.terms.to_pylist()
    reference = CountVectorizerModel.from_vocabulary(terms, "tokens", "expected")
    row = reference.transform(counts.transform(tokens.transform(new))).first()
    assert row.tokens == ["prize", "claim", "zebra", "prize"]
    assert row.counts == row.expected


def test_dense_sparse_and_null_vectors_mix(spark):
    vectors = [Vectors.dense(1, 0, 2), None, Vectors.sparse(3, [0, 2], [1, 2])]
    frame = spark.createDataFrame([(vector,) for vector in vectors], ["counts"]).coalesce(1)
    dense, null, sparse = stages.TfIdf().fit(frame).transform(frame).collect()
    assert dense.weights == sparse.weights
    assert dense.weights.toArray() == pytest.approx(np.array([1, 0, 2]) / 5**0.5)
    assert null.weights.numNonzeros() == 0


@pytest.mark.parametrize(
    ("stage", "values", "cause"),
    [
        (stages.Lda, ["text"], "holds string, not vector"),
        (stages.Lda, [Vectors.dense(1, -1)], "no negative values"),
        (stages.Als, [Vectors.dense(1, 2), Vectors.dense(1)], "size 2, but got 1"),
        (stages.Svd, [Vectors.dense(1, float("nan"))], "not finite"),
    ],
)
def test_bad_input_is_named(spark, stage, values, cause):
    with pytest.raises(UserError, match=cause):
        stage(inputCol="x").fit(spark.createDataFrame([(value,) for value in values], ["x"]))
