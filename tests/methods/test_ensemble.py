import os
import pickle
import sys

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from support import free_ports, labelled, run, sample, write
from tiny_encoder import write_encoder

import spamspark
from spamspark import SpamClassifier, UserError
from spamspark.cluster.places import locate
from spamspark.evaluation.calibration import Calibration
from spamspark.features.sentences import Encoder
from spamspark.settings.methods import EnsembleSettings
from spamspark.storage.model_folder import save
from spamspark.training.blend import fit_line
from spamspark.training.scikit import fit_quadratic

TEXTS, LABELS = sample()
RANDOM = np.random.default_rng(0)
# Each is two words that occur nowhere else, so that only an encoder can know what they mean.
NEW_WORDS = RANDOM.integers(97, 123, (520, 9), np.uint8).view("S9").astype(str).reshape(-1, 2)
RIDDLES, ANSWERS = [" ".join(pair) for pair in NEW_WORDS], np.arange(len(NEW_WORDS)) % 2


@pytest.fixture(scope="module")
def fitted(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    known = {
        word: RANDOM.normal(size=8) + 3 * (2 * answer - 1)
        for pair, answer in zip(NEW_WORDS.tolist(), ANSWERS, strict=True)
        for word in pair
    }
    write_encoder(folder, TEXTS, known)
    rows = zip(TEXTS + RIDDLES[:200], LABELS + ANSWERS[:200].tolist(), strict=True)
    frame = spark.createDataFrame(list(rows), ["text", "label"])
    settings = {"ensemble.encoder_dir": str(folder)}
    classifier = SpamClassifier(method="ensemble", settings=settings).fit(frame).classifier
    assert str(folder) not in str(classifier.manifest)
    return classifier


def test_the_encoder_decides_what_linear_cannot(fitted):
    unseen = pa.table({"text": RIDDLES[200:]})
    assert ((fitted.model.whole.margins(unseen) > 0) == ANSWERS[200:]).mean() < 0.7
    assert ((fitted.score(unseen)["score"].to_numpy() >= 0.5) == ANSWERS[200:]).mean() > 0.9
    cells = (fitted.manifest["metrics"][cell] for cell in ("tp", "fp", "tn", "fn"))
    assert sum(cells) == len(TEXTS) + 200


def test_only_unsure_messages_reach_the_encoder(fitted, monkeypatch):
    read, vectors = [], Encoder.vectors
    monkeypatch.setattr(
        Encoder, "vectors", lambda self, texts: read.extend(texts) or vectors(self, texts)
    )
    batch = pa.table({"text": TEXTS + RIDDLES})
    first, final = fitted.model.whole.margins(batch), fitted.model.margins(batch)
    assert 0 < len(read) == (first != final).sum() < len(batch)
    assert np.abs(first[first == final]).min() > np.median(np.abs(first[first != final]))


def test_scores_are_the_same_alone_in_a_batch_on_spark_and_once_loaded(spark, fitted, tmp_path):
    texts = [*TEXTS[:30], *RIDDLES[-10:], "", None, "free " * 9000]
    expected = fitted.predict(texts)
    assert [fitted.predict([text])[0] for text in texts] == expected
    assert pickle.loads(pickle.dumps(fitted)).predict(texts) == expected
    save(fitted, locate(tmp_path))
    assert spamspark.load(tmp_path).predict(texts) == expected
    frame = spark.createDataFrame([(text,) for text in texts], "text string")
    scored = spamspark.SpamModel(fitted).transform(frame).collect()
    assert [row.score for row in scored] == [row["score"] for row in expected]


def test_it_trains_without_an_encoder_and_stands_by_linear_where_that_is_sure(spark, model):
    settings = {"ensemble.encoder": "", "ensemble.sample": 100, "ensemble.unsure": 0.2}
    found = SpamClassifier(method="ensemble", settings=settings).fit(labelled(spark)).classifier
    assert list(found.manifest["details"]["weights"]) == ["whole", "opening"]
    assert sum(found.manifest["metrics"][cell] for cell in ("tp", "fp", "tn", "fn")) == len(TEXTS)
    batch = pa.table({"text": TEXTS})
    assert (
        found.model.margins(batch).tolist() == spamspark.load(model).model.margins(batch).tolist()
    )


def test_a_vector_is_the_mean_of_the_first_normalised_tokens(tmp_path):
    known = write_encoder(tmp_path, ["free prize late"])
    encoder = Encoder.of(EnsembleSettings(encoder_dir=str(tmp_path)))
    found = encoder.vectors(pa.array([" " * 5000 + "FR33 p r i z e", "free " * 126 + "late"]))
    sums = [known["free"] + known["prize"], 126 * known["free"]] + 2 * known["[CLS]"]
    np.testing.assert_allclose(found, sums / np.linalg.norm(sums, axis=1)[:, None], atol=1e-5)


def test_the_quadratic_form_equals_the_kernel_machine():
    rows = np.random.default_rng(1).normal(size=(300, 6)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    labels = (rows[:, 0] * rows[:, 1] + 0.2 * rows[:, 2] > 0).astype(np.int32)
    machine = SVC(C=2, kernel="poly", degree=2, gamma=1, coef0=0.5).fit(rows[:200], labels[:200])
    found = fit_quadratic(rows[:200], labels[:200]).margins(rows[200:])
    np.testing.assert_allclose(found, machine.decision_function(rows[200:]), atol=0.01)


def test_with_much_data_the_blend_is_logistic_regression_with_no_negative_weight():
    random = np.random.default_rng(2)
    members = random.normal(size=(100_000, 3))
    labels = (members @ [1, 3, -1] + 0.5 > random.logistic(size=len(members))).astype(np.int32)
    line = fit_line(members, labels, Calibration(2, -1, 0.5))
    reference = LogisticRegression(C=1e6).fit(members[:, :2], labels)
    found = [*(2 * line.weights), 2 * line.bias - 1]
    np.testing.assert_allclose(found, [*reference.coef_[0], 0, *reference.intercept_], atol=0.02)


def test_a_missing_or_broken_encoder_is_named(tmp_path):
    settings = EnsembleSettings(encoder_dir=str(tmp_path))
    with pytest.raises(UserError, match=r"has no onnx/model_quantized\.onnx"):
        Encoder.of(settings)
    write_encoder(tmp_path, [])
    write(tmp_path / "onnx" / "model_quantized.onnx", "not a network")
    with pytest.raises(UserError, match="does not run"):
        Encoder.of(settings)


def test_an_unreachable_hub_is_named_with_the_ways_round_it(tmp_path):
    code = "from spamspark.features.sentences import *; Encoder.of(EnsembleSettings())"
    hub = {"HF_HUB_OFFLINE": "1", "HF_ENDPOINT": f"http://127.0.0.1:{free_ports(1)[0]}"}
    done = run(sys.executable, "-c", code, env=os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)})
    assert "UserError: Cannot get" in done.stderr
    assert "ensemble.encoder_dir" in done.stderr
