"""A standalone cluster and an S3 server, both on loopback."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow.fs
import pyarrow.parquet as pq
import pyspark
import pytest
from support import (
    CHECKOUT,
    SAMPLE,
    SPAMSPARK,
    SUBMIT,
    free_ports,
    is_listening,
    run,
    wait_for,
    with_own_mounts,
    write,
)

from spamspark.cluster.jars import cached_jar

LOOPBACK, KEY, SECRET = "127.0.0.1", "test-key", "test-secret"
QUICK_JVM = os.environ["SPARK_SUBMIT_OPTS"]
CONNECTOR = "org.apache.hadoop:hadoop-aws:3.3.4", "com.amazonaws:aws-java-sdk-bundle:1.12.262"


@contextmanager
def serving(words, log, **options):
    with (
        log.open("w") as file,
        subprocess.Popen(
            list(map(str, words)), stdout=file, stderr=file, start_new_session=True, **options
        ) as server,
    ):
        try:
            yield
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A client, a job's arguments for the store, and the variables that PyArrow finds it by."""
    if not (
        weed := shutil.which("weed", path=f"{CHECKOUT}/.venv/seaweedfs/bin:{os.environ['PATH']}")
    ):
        pytest.skip("install SeaweedFS to test on an S3 server")
    folder = tmp_path_factory.mktemp("store")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "List", "Write"],
    }
    users = write(folder / "users.json", json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    words = [
        weed,
        "server",
        "-s3",
        f"-dir={folder}",
        f"-ip={LOOPBACK}",
        f"-ip.bind={LOOPBACK}",
        f"-s3.config={users}",
    ]
    words += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
    endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
    with serving(
        [*words, *(f"-{name}={port}" for name, port in ports.items())], folder / "log", cwd=folder
    ):
        wait_for(lambda: is_listening(ports["s3.port"]))
        client = pyarrow.fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            endpoint_override=endpoint,
            region="us-east-1",
            allow_bucket_creation=True,
        )
        client.create_dir("mail")
        with client.open_output_stream("mail/in/sample.tsv") as file:
            file.write(SAMPLE.read_bytes())
        s3a = {
            "endpoint": endpoint,
            "endpoint.region": "us-east-1",
            "access.key": KEY,
            "secret.key": SECRET,
            "path.style.access": "true",
        }
        s3a["aws.credentials.provider"] = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
        settings = {f"hadoop.fs.s3a.{name}": value for name, value in s3a.items()}
        settings["jars"] = ",".join(map(cached_jar, CONNECTOR))
        config = write(
            folder / "s3.toml",
            "".join(f'"spark.{name}" = "{value}"\n' for name, value in settings.items()),
        )
        variables = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        yield client, ["--config", config, "--json"], variables


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The options for a master whose two workers see neither the checkout nor this Python."""
    folder, (port, page) = tmp_path_factory.mktemp("cluster"), free_ports(2)
    for part in ("bin", "jars", "python"):
        shutil.copytree(Path(pyspark.__file__).parent / part, folder / "spark" / part)
    hidden = [CHECKOUT, Path(os.__file__).parent]
    unseeing = with_own_mounts(
        "; ".join(f"mount -t tmpfs none {shlex.quote(str(path))}" for path in hidden)
    )
    assert run(*unseeing, sys.executable, "-c", "").returncode
    variables = {
        name: os.environ[name]
        for name in ("JAVA_HOME", "AWS_EC2_METADATA_DISABLED")
        if name in os.environ
    }
    variables |= {
        "PATH": f"{Path(shutil.which('java')).parent}:/usr/sbin:/usr/bin:/bin",
        "HOME": str(folder),
    }
    variables |= {
        "SPARK_HOME": str(folder / "spark"),
        "SPARK_SCALA_VERSION": "2.12",
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
    }
    variables |= dict.fromkeys(["SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"], LOOPBACK)
    start, master = [*unseeing, folder / "spark/bin/spark-class"], f"spark://{LOOPBACK}:{port}"
    with ExitStack() as stack:
        words = (
            "org.apache.spark.deploy.master.Master",
            "--host",
            LOOPBACK,
            "--port",
            port,
            "--webui-port",
            page,
        )
        stack.enter_context(
            serving([*start, *words], folder / "master.log", env=variables, cwd=folder)
        )
        wait_for(lambda: is_listening(port))
        for name in ("a", "b"):
            words = (
                "org.apache.spark.deploy.worker.Worker",
                "--cores",
                1,
                "--memory",
                "2g",
                "--webui-port",
                0,
                "--work-dir",
                folder / name,
                master,
            )
            stack.enter_context(
                serving([*start, *words], folder / f"{name}.log", env=variables, cwd=folder)
            )
        wait_for(lambda: (folder / "master.log").read_text().count("Registering worker") == 2)
        properties = {
            "driver.host": LOOPBACK,
            "ui.enabled": "false",
            "sql.shuffle.partitions": 2,
            "executor.extraJavaOptions": QUICK_JVM,
        }
        yield [
            "--master",
            master,
            *(f"--conf=spark.{name}={value}" for name, value in properties.items()),
        ]
    shutil.rmtree(folder)


def succeeded(*words, **variables):
    own = {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYSPARK_PYTHON", "PYTHONPATH")
    }
    done = run(*words, env=own | {"SPARK_LOCAL_IP": LOOPBACK} | variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def newest(client, folder):
    with client.open_input_stream(f"{folder}/_LATEST") as pointer:
        run_folder = f"{folder}/{pointer.read().decode()}"
    assert client.get_file_info(f"{run_folder}/_SUCCESS").is_file
    return pq.read_table(run_folder, filesystem=client)


SLOW = pytest.mark.skipif(
    "SPAMSPARK_SLOW" not in os.environ, reason="ships TensorFlow: set SPAMSPARK_SLOW"
)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", ["demo", pytest.param("pipeline", marks=SLOW)])
def test_a_job_runs_on_bare_workers_from_and_to_the_store(cluster, store, name):
    client, settings, variables = store
    output = f"s3a://mail/{name}"
    summary = succeeded(SUBMIT, *cluster, name, "s3a://mail/in", "--output", output, *settings)
    scores = newest(client, f"mail/{name}")
    assert (summary["messages"], len(scores)) == (240, summary["held_out"])
    assert summary["accuracy"] > 0.8
    one = succeeded(SPAMSPARK, "predict", "--model", output, "free prize", "--json", **variables)
    assert one["model_id"] == scores["model_id"][0].as_py()


def test_a_network_a_registry_and_a_watch_work_on_the_store(store, tmp_path):
    client, settings, _ = store
    script = CHECKOUT / "tests" / "operations" / "on_the_store.py"
    found = succeeded(sys.executable, script, settings[1], PYTHONPATH=str(CHECKOUT / "tests"))
    assert set(newest(client, "mail/scores")["model_id"].to_pylist()) == {found["model_id"]}
    assert len(newest(client, "mail/live/batch=000000000")) == found["messages"] == 240
