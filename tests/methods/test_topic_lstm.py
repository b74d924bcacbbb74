import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SAMPLE, job, sample

import spamspark
from spamspark.config import combine
from spamspark.methods.topic_lstm import network
from spamspark.networks.architectures import Words
from spamspark.workflows.score import score
from spamspark.workflows.train import pipeline

TABLE = pa.table({"text": [*sample()[0], "", None, "qqq zzz", "free " * 500]})


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("topic-lstm")
    settings = {
        "method": "topic-lstm",
        "training.work_dir": str(folder / "work"),
    }
    return folder, pipeline(job(spark, "pipeline", [], folder / "out", settings))


def test_every_stage_runs_and_the_model_learns(trained):
    folder, summary = trained
    details = summary["details"]
    assert len(details["rank_digests"]) == 2
    assert len(set(details["rank_digests"])) == 1
    assert details["history"][-1]["loss"] < details["history"][0]["loss"] / 2
    assert summary["auc"] > 0.9
    assert summary["trained_on"] + len(pq.read_table(folder / "out")) == len(sample()[0])
    assert list((folder / "work").iterdir()) == []


def test_numpy_scoring_agrees_with_keras(trained):
    model = spamspark.load(trained[0] / "out").model
    terms, factors = model.encoder.factors.shape
    reference = network(Words(terms), 10, factors, combine({"method": "topic-lstm"}).network)
    lstm = model.lstm
    weights = [lstm.embedding, lstm.kernel, lstm.recurrent_kernel, lstm.bias]
    reference.set_weights([*weights, model.output_kernel, model.output_bias])
    expected = reference(model.encoder(TABLE)).numpy()[:, 0]
    np.testing.assert_allclose(model.margins(TABLE), expected, atol=1e-4)


def test_the_words_the_topics_and_the_factors_all_carry_weight(trained):
    kernel = spamspark.load(trained[0] / "out").model.output_kernel
    assert all(np.abs(part).max() > 1e-3 for part in np.split(kernel, [64, 74]))


def test_a_score_is_the_same_alone_as_on_spark(spark, trained, tmp_path):
    classifier = spamspark.load(trained[0] / "out")
    score(job(spark, "score", [SAMPLE], tmp_path / "scores"), classifier, ["text"])
    rows = pq.read_table(tmp_path / "scores")
    alone = [classifier.predict(text)[0]["score"] for text in rows["text"].to_pylist()]
    np.testing.assert_allclose(rows["score"], alone, atol=1e-5)
