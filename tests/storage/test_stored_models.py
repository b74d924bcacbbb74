"""Models that a release wrote must open, and score alike, in every later one."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml import PipelineModel

import spamspark
from spamspark.ingest.entry import Request
from spamspark.ingest.mail import read_mail
from spamspark.methods.table import METHODS
from spamspark.training.deciders import Examples, Trees

STORED = Path(__file__).parents[1] / "stored"


def unpacked(path, folder):
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "recorded.json").read_text("utf-8"))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_model_gives_the_scores_recorded_with_it(path, tmp_path):
    recorded = unpacked(path, tmp_path)
    messages = [read_mail(mail.encode(), Request(columns=())) for mail in recorded["mail"]]
    found = spamspark.load(tmp_path / "model").score(pa.Table.from_pylist(messages))
    assert found["score"].to_pylist() == pytest.approx(recorded["scores"], abs=1e-5)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name)
def test_every_method_explains_in_the_words_of_the_message(path, tmp_path):
    unpacked(path, tmp_path)
    model, texts = spamspark.load(tmp_path / "model"), ["claim your free prize now", "", None]
    plain, explained = model.predict(texts), model.predict(texts, explain=True)
    assert [row["score"] for row in explained] == pytest.approx([row["score"] for row in plain])
    words = {reason.split()[1] for reason in explained[0]["reasons"] if reason.startswith("word")}
    assert words <= set(texts[0].split())
    assert words or isinstance(model.model.decider, Trees | Examples)  # one word may not move them


def test_every_method_has_a_stored_model():
    assert [name for name in METHODS if not any(STORED.glob(f"{name}-format-*"))] == []


@pytest.mark.parametrize("path", sorted(STORED.glob("pipelines/*")), ids=lambda path: path.name)
def test_a_stored_pipeline_gives_the_vectors_recorded_with_it(spark, path, tmp_path):
    recorded = unpacked(path, tmp_path)
    frame = spark.createDataFrame([(text,) for text in recorded], ["text"]).coalesce(1)
    rows = PipelineModel.load(str(tmp_path / "model")).transform(frame).collect()
    found = [[*row.topics, *row.factors, *row.parts] for row in rows]
    np.testing.assert_allclose(found, list(recorded.values()), atol=1e-4)
