import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F
from support import SAMPLE, SPAMSPARK, compare, job, run, sample, with_labels_flipped, write

import spamspark
from spamspark.config import combine
from spamspark.errors import UserError
from spamspark.settings.methods import JointSettings
from spamspark.text.vocabulary import Vocabulary
from spamspark.training.corpus import Corpus
from spamspark.training.joint import JointLabels, fit_shared_pairs
from spamspark.workflows.evaluate import evaluate
from spamspark.workflows.score import score
from spamspark.workflows.train import pipeline, train

NAMES = pa.array(["send", "money", "nice", "song", "see", "you", "the"])
VOCABULARY = Vocabulary(NAMES, np.arange(7, dtype=np.int32), NAMES, np.arange(7) < 6)
ROWS = [
    ("fraud", 1, "send the money, send money"),
    ("fraud", 1, "money money"),
    ("fraud", 0, "see you"),
    ("fraud", 0, "nice song"),
    ("spam", 1, "see you zebra send zebra money"),
    ("spam", 0, "send money"),
    ("spam", 0, "nice song"),
    ("spam", 1, "song nice"),
]
JOINT = {"method": "joint-lstm", "network.batch": 8, "network.epochs": 8}


@pytest.fixture(scope="module")
def pairs(spark):
    frame = spark.createDataFrame(ROWS, "origin string, label int, text string")
    frame = frame.withColumns({"fold": F.lit(0), "mail_features": F.lit("")})
    return fit_shared_pairs(Corpus.of(frame, combine(), None), VOCABULARY)


def targets(pairs, messages=(4, 4), **settings):
    sizes = dict(zip(["fraud", "spam"], messages, strict=True))
    labeller = JointLabels(sizes, JointSettings(**settings), VOCABULARY, pairs)
    found = labeller(pa.table(list(zip(*ROWS, strict=True)), ["origin", "label", "text"]))
    return np.where(found["weight"] > 0, found["label"], -1).tolist(), found["weight"]


def test_the_papers_joint_set_inherits_through_shared_pairs(pairs):
    assert [divmod(pair, 7) for pair in pairs.pairs] == [(0, 1), (2, 3), (4, 5)]
    labels, _ = targets(pairs, shared_only=True, ham_inherits=True)
    assert labels == [[1, 0], [-1, -1], [0, 1], [0, 0], [0, 1], [1, 0], [0, 0], [-1, -1]]


def test_by_default_ham_stays_ham_and_every_message_is_kept(pairs):
    labels, weights = targets(pairs, messages=(30, 10))
    assert labels == [[1, 0], [1, -1], [0, 0], [0, 0], [0, 1], [0, 0], [0, 0], [-1, 1]]
    np.testing.assert_allclose(weights[[0, 4, 5]], [[2 / 3, 0.2 / 3], [0.2, 2], [2, 2]], rtol=1e-6)


def test_validation_has_true_labels_only():
    labels, _ = targets(None, shared_only=True, ham_inherits=True)
    assert labels == [[own, -1] if name == "fraud" else [-1, own] for name, own, _ in ROWS]


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    folder, (header, *lines) = (
        tmp_path_factory.mktemp("joint"),
        SAMPLE.read_text("utf-8").splitlines(True),
    )
    files = {
        name: write(folder / f"{name}-rows.tsv", header + "".join(lines[start::2]))
        for start, name in enumerate(["comment", "scam"])
    }
    inputs = [f"{name}={path}" for name, path in files.items()]
    return files, folder / "out", pipeline(job(spark, "pipeline", inputs, folder / "out", JOINT))


def test_the_output_has_each_chance_their_maximum_and_the_class(spark, trained, tmp_path):
    _, model, summary = trained
    score(job(spark, "score", [SAMPLE], tmp_path / "scores"), spamspark.load(model), ["text"])
    rows = pq.read_table(tmp_path / "scores").to_pylist()
    for row in rows:
        chances = row["score_comment"], row["score_scam"]
        assert row["score"] == pytest.approx(max(chances))
        above = tuple(chance >= 0.6 for chance in chances)
        kinds = {(0, 0): "neither", (1, 0): "comment", (0, 1): "scam", (1, 1): "both"}
        assert row["class"] == kinds[above]
    assert {"neither", "both"} <= {row["class"] for row in rows}
    assert summary["auc"] > 0.85
    said = run(SPAMSPARK, "predict", "--model", model, "--json", "--", rows[0]["text"]).stdout
    assert json.loads(said)["score_scam"] == pytest.approx(rows[0]["score_scam"], abs=1e-5)


def test_evaluate_judges_each_output_on_its_own_source(spark, trained):
    classifier, (texts, labels) = spamspark.load(trained[1]), sample()
    found = evaluate(job(spark, "evaluate", [f"scam={trained[0]['scam']}"]), classifier)
    chances = np.array([one["score_scam"] for one in classifier.predict(texts[1::2])])
    expected = ((chances >= 0.6) == labels[1::2]).mean()
    assert found["sources"]["scam"]["at_threshold"]["accuracy"] == pytest.approx(expected)
    assert "sources" not in evaluate(job(spark, "evaluate", [SAMPLE]), classifier)


def test_no_held_out_label_reaches_the_inherited_labels(spark, trained, tmp_path):
    files, model, summary = trained
    ids = pq.read_table(model)["id"].to_pylist()
    inputs = [f"{name}={with_labels_flipped(path, ids, tmp_path)}" for name, path in files.items()]
    again = pipeline(job(spark, "pipeline", inputs, tmp_path / "out", JOINT))
    assert again["details"]["rank_digests"] == summary["details"]["rank_digests"]
    assert again["accuracy"] == pytest.approx(1 - summary["accuracy"])


def test_compare_tests_every_model_on_each_source(spark, trained, tmp_path):
    inputs = [f"{name}={path}" for name, path in trained[0].items()]
    arguments = "--methods joint-lstm,classical --sweep training.source=scam --set network.epochs=1"
    rows = compare(spark, inputs, tmp_path / "out", arguments)
    names = ["classical training.source=scam", "joint-lstm", "joint-lstm, own output"]
    expected = [(source, name) for source in trained[0] for name in names]
    assert sorted((row["source"], row["name"]) for row in rows) == expected
    (details,) = json.loads(next(row for row in rows if row["name"] == names[0])["details"])
    assert details["learnt_from"] == 120 - rows[-1]["tested"]


def test_the_quarantine_has_the_bad_rows_of_every_source(spark, tmp_path):
    rows = [
        json.dumps({"text": text, "label": label}) for text, label in zip(*sample(), strict=True)
    ]
    files = {name: write(tmp_path / f"{name}.jsonl", "\n".join([*rows, "{"])) for name in "ab"}
    inputs = [f"{name}={path}" for name, path in files.items()]
    summary = train(job(spark, "train", inputs, tmp_path / "m", {"training.source": "b"}))
    assert (summary["messages"], summary["quarantined"], summary["trained_on"]) == (480, 2, 240)
    quarantined = pq.read_table(tmp_path / "m" / "_quarantine")["source"].to_pylist()
    assert sorted(quarantined) == list(map(str, files.values()))


@pytest.mark.parametrize(
    ("inputs", "settings", "cause"),
    [
        (["{}", "b={}"], JOINT, "Give each input a name"),
        (["a={}"], JOINT, "needs two sources"),
        (["a={}", "both={}"], JOINT, "needs two sources"),
        (["a={}"], {"training.source": "b"}, "no message has a source of that name"),
    ],
)
def test_a_mistake_in_the_sources_is_named(spark, tmp_path, inputs, settings, cause):
    with pytest.raises(UserError, match=cause):
        train(job(spark, "train", [one.format(SAMPLE) for one in inputs], tmp_path / "m", settings))
