import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F
from support import SAMPLE, job, labelled, sample, with_labels_flipped

import spamspark
from spamspark.text.tokens import tokenise
from spamspark.workflows.train import pipeline

SETTINGS = {"method": "sgnn", "graph.min_windows": 3, "topics.iterations": 4, "network.batch": 8}
SETTINGS |= {"network.epochs": 8}


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sgnn")
    settings = SETTINGS | {"graph.edges_dir": str(folder / "edges")}
    return folder, pipeline(job(spark, "pipeline", [SAMPLE], folder / "out", settings))


def test_it_learns_and_scores_alone_as_it_did_on_spark(trained):
    folder, summary = trained
    rows, texts = pq.read_table(folder / "out").to_pylist(), sample()[0]
    classifier = spamspark.load(folder / "out")
    alone = [classifier.predict(texts[int(row["id"].split(":")[1]) - 1])[0] for row in rows]
    np.testing.assert_allclose([r["score"] for r in rows], [a["score"] for a in alone], atol=1e-5)
    assert summary["auc"] > 0.85
    assert len(set(summary["details"]["rank_digests"])) == 1


def test_the_edges_are_parquet_tables(spark, trained):
    folder, summary = trained
    for name, size in summary["details"]["edges"].items():
        table = pq.read_table(folder / "out" / "_model" / f"{name}.parquet")
        assert 0 < size == len(table)
        assert min(table["weight"].to_pylist()) > 0
    texts = labelled(spark).withColumn("message", F.xxhash64("text"))
    edges = spark.read.parquet(str(folder / "edges")).join(texts, "message").toPandas()
    holding = {text for text in edges["text"] if "free" in tokenise(pa.array([text]))[0].as_py()}
    assert set(edges["text"][edges["word"] == "free"]) == holding != set()
    of_topics = edges.dropna(subset="topic").groupby("message")["weight"].sum()
    np.testing.assert_allclose(of_topics, 1, rtol=1e-5)


def test_no_held_out_label_reaches_the_model(spark, trained, tmp_path):
    folder, summary = trained
    flipped = with_labels_flipped(SAMPLE, pq.read_table(folder / "out")["id"].to_pylist(), tmp_path)
    again = pipeline(job(spark, "pipeline", [flipped], tmp_path / "out", SETTINGS))
    assert again["details"]["rank_digests"] == summary["details"]["rank_digests"]
    assert again["accuracy"] == pytest.approx(1 - summary["accuracy"])


def test_it_trains_with_edges_left_out_or_added(spark):
    edges = {"graph.without": "word-message,topic-word", "graph.random_edges": 2}
    settings = SETTINGS | edges | {"network.epochs": 1}
    model = spamspark.SpamClassifier(settings=settings).fit(labelled(spark)).classifier.model
    assert model.encoder.attachment.bm25 is None
    assert len(model.topic_word) == 0 < len(model.word_word)
