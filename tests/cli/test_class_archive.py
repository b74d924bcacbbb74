import os
import time

import pytest
from support import run, write

from spamspark.cluster.class_archive import OPTIONS, class_archive_properties, spark_home


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    for name in ("SPARK_HOME", "SPARK_CONF_DIR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "my cache"


def source_of_sparks_classes():
    """Where the JVM says that it found one, when it is started as a job's would be."""
    options = class_archive_properties("local[1]", {})[OPTIONS]
    variables = os.environ | {"SPARK_HOME": str(spark_home())}
    line = "--conf", f"{OPTIONS}={options} -Xlog:class+load", "--version"
    done = run(spark_home() / "bin" / "spark-submit", *line, env=variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.split(" org.apache.spark.deploy.SparkSubmit source: ")[1].splitlines()[0]


def test_later_jobs_start_from_the_archive_and_pass_over_a_damaged_one(cache, monkeypatch):
    # Beside other tests, a process of the lowest priority would hardly run.
    write(cache / "bin" / "nice", '#!/bin/sh\nshift 2\nexec "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{cache / 'bin'}:{os.environ['PATH']}")
    assert [source_of_sparks_classes()[-4:] for _ in range(3)] == [".jar"] * 3
    (folder,), deadline = (cache / "spamspark" / "classes").iterdir(), time.monotonic() + 120
    while not (archive := folder / "spark.jsa").exists() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert source_of_sparks_classes() == "shared objects file"
    archive.chmod(0o600)
    with archive.open("r+b") as file:
        file.seek(1 << 20)
        file.write(b"\xff" * (1 << 20))
    assert source_of_sparks_classes().endswith(".jar")


@pytest.mark.parametrize(
    ("master", "given"),
    [("yarn", {}), ("local", {OPTIONS: ""}), ("local", {"spark.driver.extraClassPath": "a.jar"})],
)
def test_a_cluster_or_the_users_own_options_get_no_archive(cache, master, given):
    assert class_archive_properties(master, given) == {}
    assert not cache.exists()
