import os
import shutil
import threading
import time

import pyarrow.parquet as pq
import pytest
from support import SAMPLE, call, contents, wait_for, write

from spamspark.errors import UserError
from spamspark.ingest import arrivals
from spamspark.workflows import watch as watching


@pytest.fixture
def watch(spark, model, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 0.5)
    monkeypatch.setattr(
        watching, "live_page", lambda *_: None
    )  # the reports have tests of their own
    (tmp_path / "in [box]").mkdir()

    def once(*options, folder=tmp_path / "in [box]", model=model):
        return call(
            spark,
            "watch",
            folder,
            "--model",
            model,
            "--output",
            tmp_path / "out",
            "--once",
            *options,
        )

    return once


def ids(tmp_path):
    return sorted(pq.read_table(tmp_path / "out")["id"].to_pylist())


def test_each_file_is_scored_once_across_restarts_and_a_bad_one_stops_nothing(watch, tmp_path):
    inbox = tmp_path / "in [box]"
    write(inbox / "a 100%.eml", "From: ann@example.org\nSubject: Hi\n\nclaim your free prize now")
    write(inbox / "cut.csv", 'id,text\n1,"never closed')
    write(inbox / "b.tsv.part", "id\ttext\nb1\thello\n")
    assert list(watch().values())[:3] == [1, 1, 1]
    (row,) = pq.read_table(tmp_path / "out").to_pylist()
    assert (row["id"], row["sender"], row["subject"], row["verdict"]) == (
        "a 100%.eml",
        "ann@example.org",
        "Hi",
        "spam",
    )
    assert pq.read_table(tmp_path / "out" / "batch=000000000" / "_quarantine")[
        "id"
    ].to_pylist() == ["cut.csv"]
    first = contents(tmp_path / "out" / "batch=000000000")

    (inbox / "b.tsv.part").rename(inbox / "b.tsv")
    os.utime(write(inbox / "old" / "c.txt", "moved here from an archive"), (10**9, 10**9))
    assert watch()["messages"] == 2
    # As if the job had died once a batch was published, but before Spark had noted that.
    for name in ("1", ".1.crc"):
        (tmp_path / "out" / "_checkpoint" / "commits" / name).unlink()
    write(inbox / "d.txt", "one more")
    assert watch()["messages"] == 1
    assert ids(tmp_path) == ["a 100%.eml", "b1", "d.txt", "old/c.txt"]
    assert contents(tmp_path / "out" / "batch=000000000") == first

    with pytest.raises(UserError, match="holds what arrived in"):
        watch(folder=SAMPLE.parent)
    shutil.rmtree(tmp_path / "out" / "_checkpoint")
    with pytest.raises(UserError, match="_checkpoint is gone"):
        watch()


def test_a_file_that_is_still_empty_or_growing_is_read_whole(watch, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 1.5)
    path = write(tmp_path / "in [box]" / "slow.tsv", "")

    def append():
        wait_for((tmp_path / "out" / "_checkpoint" / "offsets" / "0").exists)
        time.sleep(2)
        for line in ["id\ttext\n", *(f"{number}\tmore\n" for number in range(25))]:
            time.sleep(0.1)
            with path.open("a") as file:
                file.write(line)

    (writer := threading.Thread(target=append)).start()
    assert watch()["messages"] == 25
    writer.join()


def test_no_file_is_doubled_or_lost_when_spark_compacts_its_record(
    spark, watch, tmp_path, monkeypatch
):
    monkeypatch.setitem(arrivals.OPTIONS, "maxFilesPerTrigger", "1")
    for name in "abc":
        os.utime(write(tmp_path / "in [box]" / f"{name} é+.txt", "hello"), (10**9, 10**9))
    spark.conf.set(interval := "spark.sql.streaming.fileSource.log.compactInterval", 2)
    watch()
    spark.conf.unset(interval)
    assert (tmp_path / "out" / "_checkpoint" / "sources" / "0" / "1.compact").exists()
    assert ids(tmp_path) == ["a é+.txt", "b é+.txt", "c é+.txt"]


def test_a_newly_promoted_model_scores_the_next_batch(spark, model, watch, tmp_path, monkeypatch):
    newer, registry = tmp_path / "newer", ("--registry", tmp_path / "registry")
    newer_id = call(spark, "train", SAMPLE, "--model", newer, "--max-fpr", 0.2)["model_id"]
    older_id = call(spark, "promote", SAMPLE, "--model", model, *registry)["current"]
    monkeypatch.setitem(arrivals.OPTIONS, "maxFilesPerTrigger", "1")
    for number in (0, 1):
        os.utime(write(tmp_path / "in [box]" / f"{number}.txt", "hello"), (10**9 + number,) * 2)
    handle = watching._Handler.__call__

    def then_promote(handler, paths, number):
        handle(handler, paths, number)
        call(spark, "promote", SAMPLE, "--model", newer, *registry)

    monkeypatch.setattr(watching._Handler, "__call__", then_promote)
    watch(model=registry[1])
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert {row["id"]: row["model_id"] for row in rows} == {"0.txt": older_id, "1.txt": newer_id}


def test_a_folder_of_the_users_is_refused(watch, tmp_path):
    write(tmp_path / "out" / "thesis.txt", "mine")
    with pytest.raises(UserError, match="did not write it"):
        watch()
    with pytest.raises(UserError, match="one inside the other"):
        watch(folder=tmp_path)
