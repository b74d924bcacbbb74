"""Killed processes and full disks. No message is lost or doubled, and earlier results stay."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import (
    CHECKOUT,
    SAMPLE,
    SPAMSPARK,
    SUBMIT,
    call,
    contents,
    run,
    sample,
    wait_for,
    with_own_mounts,
    write,
)

FILES, ROWS = 8, 6_000
CLUSTER = [
    "--master",
    "local-cluster[2,1,1024]",
    "--conf",
    f"spark.executor.extraJavaOptions={os.environ['SPARK_SUBMIT_OPTS']}",
]


def fill(folder):
    folder.mkdir(exist_ok=True)
    texts, labels = (own * (ROWS // len(own)) for own in sample())
    for file in range(FILES):
        columns = {
            "id": [f"{file}-{n}" for n in range(ROWS)],
            "text": [f"{text} {file}-{n}" for n, text in enumerate(texts)],
        }
        pq.write_table(pa.table(columns | {"label": labels}), folder / f"{file}.parquet")
        os.utime(folder / f"{file}.parquet", (10**9, 10**9))
    return folder


def assert_each_once(output):
    ids = [name for name in pq.read_table(output)["id"].to_pylist() if name != "first.txt"]
    assert len(ids) == len(set(ids)) == FILES * ROWS


@contextmanager
def started(tmp_path, *words):
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    options = {"start_new_session": True, "env": variables, "stdout": subprocess.PIPE}
    with psutil.Popen(list(map(str, words)), **options) as job:
        try:
            yield job
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)


def kill_an_executor_in_a_task(job):
    def busy():
        assert job.poll() is None
        for process in job.children(recursive=True):
            with suppress(psutil.Error):
                is_executor = any("ExecutorBackend" in word for word in process.cmdline())
                if (
                    is_executor and len(process.children(recursive=True)) > 1
                ):  # a daemon and a worker
                    return process

    wait_for(busy).kill()


@pytest.mark.parametrize("name", ["train", "score", "watch"])
def test_kill_an_executor_then_the_driver_and_rerun(spark, model, tmp_path, name):
    inbox, target = tmp_path / "in", tmp_path / "results" / "out"
    arguments = ["--model", target] if name == "train" else ["--model", model, "--output", target]
    arguments += ["--once"] if name == "watch" else []
    if name == "watch":
        os.utime(write(inbox / "first.txt", "hello"), (10**9, 10**9))
    call(spark, name, inbox if name == "watch" else SAMPLE, *arguments)
    earlier = target / "batch=000000000" if name == "watch" else target
    before = contents(earlier)
    with started(tmp_path, SUBMIT, *CLUSTER, name, fill(inbox), *arguments) as job:
        kill_an_executor_in_a_task(job)
        assert job.poll() is None
    if name == "watch":  # a killed driver holds its lock until the system has ended it
        run("flock", target / "_watch.json", "true")
    assert contents(earlier) == before
    assert name == "train" or len(pq.read_table(target)) == {"score": 240, "watch": 1}[name]
    summary = call(spark, name, inbox, *arguments)
    assert summary["messages"] == summary.get("trained_on", FILES * ROWS) == FILES * ROWS
    if name != "train":
        assert_each_once(target)
    assert name != "watch" or contents(earlier) == before


def test_a_job_outlives_an_executor(model, tmp_path):
    arguments = fill(tmp_path / "in"), "--model", model, "--output", tmp_path / "out", "--json"
    with started(tmp_path, SUBMIT, *CLUSTER, "score", *arguments) as job:
        kill_an_executor_in_a_task(job)
        summary = json.load(job.stdout)
    assert summary["messages"] == sum(summary["verdicts"].values()) == FILES * ROWS
    assert_each_once(tmp_path / "out")


def test_a_stopped_job_leaves_nothing_behind(model, tmp_path):
    (results := tmp_path / "results").mkdir()
    arguments = fill(tmp_path / "in"), "--model", model, "--output", results / "out", "--explain"
    with started(tmp_path, SPAMSPARK, "score", *arguments) as job:
        wait_for(lambda: list(results.glob(".out*/_temporary")))
        job.terminate()
        assert job.wait() == 1
    assert os.listdir(results) == []


def test_a_running_watch_takes_new_files_shares_its_output_with_none_and_stops_cleanly(
    spark, model, tmp_path
):
    (inbox := tmp_path / "in").mkdir()
    arguments = (
        "watch",
        inbox,
        "--model",
        model,
        "--output",
        tmp_path / "out",
        "--interval",
        0.5,
        "--json",
    )
    with started(tmp_path, SPAMSPARK, *arguments) as job:
        wait_for((tmp_path / "out" / "_report.html").exists)
        with pytest.raises(ValueError, match="Another job is using"):
            call(spark, *arguments)
        write(inbox / "new.txt", "claim your free prize now")
        wait_for(lambda: "Spam rate" in (tmp_path / "out" / "_report.html").read_text("utf-8"))
        job.terminate()
        assert json.load(job.stdout)["messages"] == 1
        assert job.wait() == 0


def test_a_full_disk_is_named_and_loses_nothing(model, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    start = with_own_mounts(f"mount -t tmpfs -o size=40m none {disk}")
    script = CHECKOUT / "tests" / "operations" / "on_a_small_disk.py"
    done = run(
        *start,
        sys.executable,
        script,
        disk,
        model,
        fill(tmp_path / "in"),
        env=os.environ | {"PYTHONPATH": str(CHECKOUT / "tests")},
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.split() == [str(FILES * ROWS)] * 3
