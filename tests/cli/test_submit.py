import ipaddress
import json
import os
import shutil
import subprocess
import time
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest
from support import CHECKOUT, SPAMSPARK, SUBMIT, run, write

import spamspark
from spamspark.cli import shipping
from spamspark.cli.main import parse
from spamspark.cli.submit import spark_submit, split_arguments


def addresses_used_by(process):
    found = set()
    with suppress(psutil.Error):
        for member in psutil.Process(process.pid).children(recursive=True):
            for link in member.net_connections("inet"):
                found |= {end.ip for end in (link.laddr, link.raddr) if end}
    return {getattr(ip, "ipv4_mapped", None) or ip for ip in map(ipaddress.ip_address, found)}


def test_the_pipeline_runs_on_the_sample_and_uses_only_loopback(tmp_path):
    spamspark.spark_nlp_jars()  # fetching them is set-up, and does reach the network
    addresses = set()
    with subprocess.Popen(
        [SUBMIT, "pipeline", "--json"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as job:
        while job.poll() is None:
            addresses |= addresses_used_by(job)
            time.sleep(0.1)
        summary = json.load(job.stdout)
    assert addresses
    assert [ip for ip in addresses if not ip.is_loopback] == []
    first, second = summary["details"]["rank_digests"]
    assert (summary["method"], first) == ("topic-lstm", second)
    scores = pq.read_table(tmp_path / "spamspark-pipeline").to_pylist()
    right = sum((row["score"] >= 0.5) == row["label"] for row in scores)
    assert right / len(scores) == summary["accuracy"] > 0.8
    assert spamspark.load(tmp_path / "spamspark-pipeline").model_id == scores[0]["model_id"]


def test_on_a_cluster_each_rank_is_pinned_to_the_gpu_that_spark_assigned(tmp_path):
    write(tmp_path / "bin" / "nvidia-smi", "#!/bin/sh\nprintf '3\\n5\\n'\n").chmod(0o755)
    options = ["--master", "local-cluster[1,3,2048]", "--conf", "spark.executor.memory=1g"]
    for name, value in (("amount", 2), ("discoveryScript", CHECKOUT / "conf" / "find-gpus.sh")):
        options += ["--conf", f"spark.worker.resource.gpu.{name}={value}"]
    settings = "spark.executor.resource.gpu.amount=2", "spark.executor.cores=3", "network.batch=1"
    arguments = ["--method", "lstm", "--config", CHECKOUT / "conf" / "gpu.toml", "--json"]
    arguments += [f"--set={setting}" for setting in (*settings, "network.epochs=2")]
    variables = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    done = run(SUBMIT, *options, "demo", *arguments, cwd=tmp_path, env=variables)
    assert done.returncode == 0, done.stderr
    details = json.loads(done.stdout)["details"]
    assert sorted(details["rank_gpus"]) == ["3", "5"]
    assert len(set(details["rank_digests"])) == 1
    assert "CPUs did the training" in done.stderr


@pytest.mark.parametrize("launcher", [SUBMIT, SPAMSPARK])
def test_gpus_under_a_local_master_are_an_error_not_a_hang(tmp_path, launcher):
    done = run(launcher, "demo", "--config", CHECKOUT / "conf" / "gpu.toml", cwd=tmp_path)
    assert done.returncode == 2
    assert "cannot assign GPUs" in done.stderr


def test_spark_options_pass_through_and_a_cluster_gets_the_code(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSPARK_PYTHON", "/their/python")
    typed = "--master=yarn --name train -c a=b=c --py-files x.zip --supervise "
    typed += "train in --model m --set spark.a=1 --set spark.hadoop.fs.s3a.secret.key=hush"
    given, options, rest = split_arguments(typed.split())
    line, variables = spark_submit(parse(rest), given, options, tmp_path)
    assert line[-3:] == ["--name", "train", "--supervise"]
    assert {
        "spark.master=yarn",
        "a=b=c",
        "spark.a=1",
        f"spark.submit.pyFiles=x.zip,{tmp_path}/spamspark.zip",
    } <= set(line)
    assert not any(text in word for word in line for text in ("127.0.0.1", "hush", "archives"))
    assert variables.get("SPARK_LOCAL_IP") == os.environ.get("SPARK_LOCAL_IP")


@pytest.mark.parametrize(("profile", "master"), [("yarn", "yarn"), ("kubernetes", "k8s://")])
def test_a_profile_sets_its_master_and_ships_python(tmp_path, monkeypatch, profile, master):
    monkeypatch.delenv("PYSPARK_PYTHON", raising=False)
    monkeypatch.setattr(shipping, "python_archive", lambda _: "python.tar.gz")
    command = parse(["train", "in", "--model", "m", "--config", f"{CHECKOUT}/conf/{profile}.toml"])
    line, _ = spark_submit(command, {"spark.archives": "own.zip"}, [], tmp_path)
    assert any(word.startswith(f"spark.master={master}") for word in line)
    assert {
        "spark.archives=own.zip,python.tar.gz",
        f"spark.pyspark.python={shipping.PYTHON}",
    } <= set(line)


@pytest.mark.parametrize("launcher", [SUBMIT, SPAMSPARK])
@pytest.mark.parametrize("version", [None, "25.0.1"])
def test_a_missing_or_unusable_java_gets_one_line(tmp_path, launcher, version):
    if version:
        write(
            tmp_path / "bin" / "java", f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n"
        ).chmod(0o755)
    done = run(launcher, "demo", cwd=tmp_path, env=os.environ | {"JAVA_HOME": str(tmp_path)})
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "install Java 17" in done.stderr


def test_the_wrong_python_gets_one_line(tmp_path):
    shutil.copytree(CHECKOUT / "tools", tmp_path / "tools")
    for name in ("submit.sh", "pyproject.toml", "constraints.txt"):
        shutil.copy(CHECKOUT / name, tmp_path)
    done = run(tmp_path / "submit.sh", "demo", env=os.environ | {"PYTHON": "false"})
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "Install Python 3.11" in done.stderr
