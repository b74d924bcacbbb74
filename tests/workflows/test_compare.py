import json
import logging
import time

import pyarrow.parquet as pq
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from support import SAMPLE, SUBMIT, compare, run

from spamspark.errors import UserError
from spamspark.training.shared_stages import SharedStages


def by_name(spark, source, output, arguments):
    return {row["name"]: row for row in compare(spark, [source], output, arguments)}


def test_the_table_agrees_with_the_scores_beside_it(tmp_path):
    arguments = "--methods classical --sweep classical.classifier=svm,tree --folds 2 --json"
    done = run(SUBMIT, "compare", SAMPLE, "--output", "out", *arguments.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert [r["errors"] for r in json.loads(done.stdout)["results"]] == [r["errors"] for r in rows]
    scores, wrong = pq.read_table(tmp_path / "out" / "_scores").to_pandas(), []
    for row in rows:
        own = scores[scores["name"] == row["name"]]
        wrong.append(set(own["id"][(own["score"] >= 0.5) != own["label"]]))
        assert (row["tested"], row["errors"]) == (own["id"].nunique(), len(wrong[-1]))
        assert row["tested"] == 240
        assert row["auc"] == pytest.approx(roc_auc_score(own["label"], own["score"]), abs=1e-3)
        assert row["accuracy_low"] < row["accuracy"] < row["accuracy_high"]
        assert 0 < row["train_seconds"] < row["train_seconds_high"]
    assert rows[0]["errors"] <= rows[1]["errors"]
    only = len(wrong[0] - wrong[1]), len(wrong[0] ^ wrong[1])
    assert rows[1]["p_value"] == pytest.approx(binomtest(*only).pvalue)
    assert pq.read_table(tmp_path / "out" / "_roc.parquet")["recall"].to_pylist()[-1] == 1


def test_the_topic_methods_reach_their_accuracy_on_half_of_sms(spark, corpora, tmp_path, caplog):
    arguments = "--methods tft-idf,tft-idf-als --test-share 0.5"
    with caplog.at_level(logging.INFO, "spamspark"):
        rows = by_name(spark, corpora / "tables" / "sms.parquet", tmp_path / "out", arguments)
    assert rows["tft-idf"]["accuracy"] >= 0.98
    assert rows["tft-idf-als"]["accuracy"] >= 0.975
    assert [caplog.text.count(stage) for stage in ("Spark NLP", "LDA topics")] == [1, 1]


def test_classical_reaches_its_accuracy_on_a_third_of_lingspam(spark, corpora, tmp_path):
    source = corpora / "tables" / "lingspam.parquet"
    rows = by_name(spark, source, tmp_path / "out", "--methods classical --test-share 0.33")
    assert rows["classical"]["accuracy"] >= 0.99


def test_every_reduction_trains_on_a_split_by_a_column(spark, corpora, tmp_path):
    arguments = "--methods classical --sweep representation.reduction=svd,nmf,vectors "
    arguments += "--split-column fold --test-value 0 --set embedding.epochs=20"
    source = corpora / "tables" / "youtube.parquet"
    rows = by_name(spark, source, tmp_path / "out", arguments).values()
    in_fold = len(pq.read_table(source, filters=[("fold", "=", 0)]))
    assert [(row["tested"], row["accuracy"] > 0.85) for row in rows] == [(in_fold, True)] * 3


def test_a_split_with_nothing_to_test_on_writes_nothing(spark, tmp_path):
    with pytest.raises(UserError, match="no messages to test on"):
        by_name(spark, SAMPLE, tmp_path / "out", "--split-column label --test-value other")
    assert list(tmp_path.iterdir()) == []


def test_a_shared_stage_is_fitted_once_but_charged_once_to_each_training(monkeypatch):
    clock, stages = [0], SharedStages()
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def fit():
        clock[0] += 10
        return clock[0]

    def train():
        return [stages.once("stage", fit), stages.once("stage", fit)]

    assert stages.timed(train) == stages.timed(train) == ([10, 10], 10)
