import os
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from py4j.protocol import Py4JJavaError
from support import labelled, sample, write

import spamspark
from spamspark import SpamClassifier, UserError
from spamspark.cluster.places import locate
from spamspark.storage.model_folder import save

TEXTS, LABELS = sample()
STEADY = {"network": {"epochs": 6, "patience": 6, "batch_norm": True, "hidden": 4}}


def fit(frame, method, **settings):
    return SpamClassifier(method=method, settings=settings).fit(frame).classifier


def kill_a_rank():
    """Of this test's own Python workers, a rank is one that has a connection to another."""
    links = {}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):  # workers come and go
            if "pyspark.daemon" in child.cmdline():
                links[child] = child.net_connections()
    ends = {link.laddr for own in links.values() for link in own}
    next(rank for rank, own in links.items() if any(link.raddr in ends for link in own)).kill()


@contextmanager
def killing_a_rank_after_epoch_2(folder):
    killed, over = [], threading.Event()

    def watch():
        while not killed and not over.wait(0.01):
            # Folders vanish while Spark commits shards. `os.walk` skips them, where `glob` raises.
            if any("2.json" in files for _, _, files in os.walk(folder)):
                kill_a_rank()
                killed.append(time.monotonic())

    (thread := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
    assert time.monotonic() - killed[0] < 60


@pytest.fixture(scope="module")
def undisturbed(spark):
    return fit(labelled(spark), "lstm", **STEADY).manifest["details"]


def test_a_killed_rank_resumes_to_the_same_weights(spark, undisturbed, tmp_path, caplog):
    with killing_a_rank_after_epoch_2(tmp_path), caplog.at_level("INFO", "spamspark"):
        found = fit(labelled(spark), "lstm", **STEADY, training={"work_dir": str(tmp_path)})
    assert "Resuming after epoch" in caplog.text
    assert found.manifest["details"]["rank_digests"] == undisturbed["rank_digests"]
    assert list(tmp_path.iterdir()) == []


def test_with_no_retries_it_fails_cleanly_and_a_rerun_resumes(spark, undisturbed, tmp_path, caplog):
    folders = {"work_dir": str(tmp_path / "work"), "checkpoint_dir": str(tmp_path / "kept")}
    settings = {"training": folders, "network": STEADY["network"] | {"retries": 0}}
    with killing_a_rank_after_epoch_2(tmp_path / "kept"), pytest.raises(Py4JJavaError):
        fit(labelled(spark), "lstm", **settings)
    assert list((tmp_path / "work").iterdir()) == []
    with caplog.at_level("INFO", "spamspark"):
        found = fit(labelled(spark), "lstm", **settings)
    assert "Resuming after epoch" in caplog.text
    assert found.manifest["details"]["rank_digests"] == undisturbed["rank_digests"]
    assert list((tmp_path / "kept").iterdir()) == []


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("dnn", {"network.class_weights": True}),
        ("cnn-lstm", {"network.ranks": 1}),
        ("bilstm", {"embedding": {"source": "fasttext", "dimensions": 16}}),
    ],
)
def test_a_network_learns_and_scores_alike_once_loaded(spark, tmp_path, method, settings):
    fitted = fit(labelled(spark), method, **settings)
    save(fitted, locate(tmp_path))
    texts = [*TEXTS, "", None, "free " * 900]
    assert spamspark.load(tmp_path).predict(texts) == fitted.predict(texts)
    assert fitted.manifest["metrics"]["auc"] > 0.85


@pytest.mark.parametrize("trainable", [False, True])
def test_pretrained_vectors_stay_as_they_are_only_if_frozen(spark, tmp_path, trainable):
    file = write(tmp_path / "glove.txt", "your 1 2 3\nthe 4 5 6\nzebra 7 8 9\n")
    tiny = spark.createDataFrame(list(zip(TEXTS, LABELS, strict=True))[::7], ["text", "label"])
    embedding = {"file": str(file), "trainable": trainable}
    fitted = fit(tiny, "nbow", embedding=embedding, network={"epochs": 1})
    row = fitted.model.encoder.vocabulary.terms.index("your").as_py() + 2
    assert np.abs(fitted.model.reader.embedding[row] - [1, 2, 3]).max() < 0.1
    assert (fitted.model.reader.embedding[row].tolist() != [1, 2, 3]) == trainable
    assert str(tmp_path) not in str(fitted.manifest)


def test_divergence_is_named(spark):
    with pytest.raises(UserError, match="diverged"):
        fit(labelled(spark), "dense", network={"learning_rate": 1e30})
