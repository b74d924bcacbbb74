import datetime
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SAMPLE, contents, job, read, sample, write

import spamspark
from spamspark.cluster.session import user_errors_from_tasks
from spamspark.errors import UserError
from spamspark.workflows.evaluate import evaluate
from spamspark.workflows.ingest import ingest
from spamspark.workflows.score import score
from spamspark.workflows.train import train

MAIL = "From: a@example.org\nDate: 1 Jan 2026 10:00 +0000\nSubject: Hi\n\nwin at http://a.example\n"


def rows(folder):
    return sorted(pq.read_table(folder).to_pylist(), key=lambda row: row["id"])


@pytest.fixture
def mixed(tmp_path):
    write(tmp_path / "in" / "spam" / "a b%20[1].eml", MAIL)
    write(tmp_path / "in" / "ham" / "empty.txt", "")
    write(tmp_path / "in" / "table.csv", "label,text\nham,hello\nspam,win\n")
    pq.write_table(
        pa.table({"text": ["one", None], "label": [0, 1]}), tmp_path / "in" / "c d.parquet"
    )
    return tmp_path / "in"


def test_ingested_messages_score_as_the_files_they_came_from(spark, model, mixed, tmp_path):
    summary = ingest(job(spark, "ingest", [mixed], tmp_path / "table"), [])
    assert (summary["messages"], summary["spam"], summary["ham"]) == (6, 3, 3)
    assert rows(tmp_path / "table") == sorted(read(mixed), key=lambda row: row["id"])
    for source in (mixed, tmp_path / "table"):
        score(job(spark, "score", [source], f"{source}-scores"), spamspark.load(model), [])
    assert rows(f"{mixed}-scores") == rows(tmp_path / "table-scores")


def test_an_output_inside_the_input_folder_is_not_read_back(spark, mixed):
    counts = [
        ingest(job(spark, "ingest", [mixed], mixed / "out"), [])["messages"] for _ in range(2)
    ]
    assert counts == [6, 6]


def test_a_file_system_that_only_spark_reaches(spark, mixed, tmp_path):
    """Hadoop's viewfs stands in for HDFS. PyArrow cannot open it."""
    spark.sparkContext._jsc.hadoopConfiguration().set(
        "fs.viewfs.mounttable.test.link./mount", tmp_path.as_uri()
    )
    write(tmp_path / "sample.tsv", SAMPLE.read_bytes())
    root = "viewfs://test/mount"
    train(job(spark, "train", [f"{root}/*.tsv"], f"{root}/model"))
    for _ in range(2):
        score(
            job(spark, "score", [f"{root}/in"], f"{root}/remote"),
            spamspark.load(f"{root}/model"),
            [],
        )
    score(job(spark, "score", [mixed], tmp_path / "local"), spamspark.load(tmp_path / "model"), [])
    assert rows(tmp_path / "remote") == rows(tmp_path / "local")


@pytest.mark.parametrize("name", ["big.csv", "big.jsonl", "big.mbox", "big.parquet"])
def test_one_large_file_is_spread_over_tasks_and_loses_nothing(spark, tmp_path, name):
    texts = [f"message {n} " + "word " * 200 for n in range(4000)]
    lines = {
        "big.csv": ["text\n", *(f'"{text}\n"\n' for text in texts)],
        "big.jsonl": [json.dumps({"text": text}) + "\n" for text in texts],
        "big.mbox": [f"From a Thu Jan  1 10:00:00 2026\nTo: b\n\n{text}\n\n" for text in texts],
    }
    if name in lines:
        write(tmp_path / name, "".join(lines[name]))
    else:
        pq.write_table(pa.table({"text": texts}), tmp_path / name)
    frame = job(spark, "score", [tmp_path / name]).read(["id", "text"], "ignored").frame()
    assert frame.rdd.getNumPartitions() >= 2
    found = {row.id: row.text.split()[1] for row in frame.collect()}
    assert found == {f"{name}:{n + 1}": str(n) for n in range(4000)}


def with_bad_lines(path, bad):
    lines = [
        json.dumps({"text": text, "label": label}) for text, label in zip(*sample(), strict=True)
    ]
    return write(path, "\n".join(lines + ["{broken"] * bad))


def test_messages_in_are_messages_scored_plus_messages_quarantined(spark, model, tmp_path):
    source = with_bad_lines(tmp_path / "a.jsonl", 2)
    summary = score(job(spark, "score", [source], tmp_path / "out"), spamspark.load(model), [])
    assert (summary["messages"], summary["quarantined"], len(rows(tmp_path / "out"))) == (
        240,
        2,
        240,
    )
    quarantined = rows(tmp_path / "out" / "_quarantine")
    assert [(row["id"], row["source"]) for row in quarantined] == [
        (f"a.jsonl:{n}", str(source)) for n in (241, 242)
    ]
    assert all("not valid JSON" in row["reason"] for row in quarantined)
    assert json.loads((tmp_path / "out" / "_summary.json").read_text())["quarantined"] == 2


def test_too_much_quarantine_fails_and_publishes_nothing(spark, model, tmp_path):
    score(job(spark, "score", [SAMPLE], tmp_path / "out"), spamspark.load(model), [])
    source = with_bad_lines(tmp_path / "a.jsonl", 3)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="3 of 243 messages"):
        score(job(spark, "score", [source], tmp_path / "out"), spamspark.load(model), [])
    assert contents(tmp_path) == before
    assert sorted(os.listdir(tmp_path)) == ["a.jsonl", "out"]


def test_unlabelled_mail_cannot_be_evaluated(spark, model, tmp_path):
    with pytest.raises(UserError, match="no label"), user_errors_from_tasks():
        evaluate(job(spark, "evaluate", [write(tmp_path / "a.eml", MAIL)]), spamspark.load(model))


def test_kept_columns_keep_their_values_and_types(spark, model, tmp_path):
    kept = {
        "label": ["odd"],
        "Big": pa.array([2**63 - 1]),
        "seen.at": pa.array([datetime.datetime(2026, 1, 2, 3)], pa.timestamp("ns")),
        "tags": [["a", "b"]],
        "count": pa.array([7], pa.uint8()),
    }
    pq.write_table(pa.table({"id": [5], "text": ["hi"], **kept}), tmp_path / "a.parquet")
    score(
        job(spark, "score", [tmp_path / "a.parquet"], tmp_path / "out"),
        spamspark.load(model),
        list(kept),
    )
    found = pq.read_table(tmp_path / "out")
    assert found.column_names == ["id", "score", "verdict", "model_id", "reasons", *kept]
    assert found.select(list(kept)).to_pylist() == pa.table(kept).to_pylist()


def test_mail_fields_can_be_kept(spark, model, tmp_path):
    source = write(tmp_path / "a.eml", MAIL)
    score(
        job(spark, "score", [source], tmp_path / "out"), spamspark.load(model), ["sender", "links"]
    )
    assert [(row["sender"], row["links"]) for row in rows(tmp_path / "out")] == [
        ("a@example.org", ["http://a.example"])
    ]


def test_a_table_with_no_rows_gives_an_empty_result(spark, model, tmp_path):
    source = write(tmp_path / "a.csv", "id,text\n")
    assert (
        score(job(spark, "score", [source], tmp_path / "out"), spamspark.load(model), [])[
            "messages"
        ]
        == 0
    )
    assert pq.read_table(tmp_path / "out").column_names[:2] == ["id", "score"]
