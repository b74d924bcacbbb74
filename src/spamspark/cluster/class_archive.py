"""An archive of Spark's classes, ready parsed, which takes seconds off a local job's start."""

import hashlib
import importlib.util
import os
import re
import subprocess
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spamspark.cache import cache_folder
from spamspark.cluster.java import find_java, version_of
from spamspark.cluster.properties import is_local

OPTIONS = "spark.driver.defaultJavaOptions"
RECORDINGS = 2  # a container that runs one job and is thrown away never builds an archive
# An archive serves one class path, and these change it.
OTHER_CLASS_PATH = {"SPARK_HOME", "SPARK_CONF_DIR", "spark.driver.extraClassPath"}
PLAIN_PATH = re.compile(r"[\w./@ -]+", re.ASCII)  # `:`, `%` and quotes have meanings in an option
# Only Spark's launcher knows the class path. Told to dump, the JVM does that and nothing else.
BUILD = """(
  export SPARK_SUBMIT_OPTS="-Xshare:dump -XX:SharedClassListFile=$1 -XX:SharedArchiveFile=$1.jsa"
  nice -n 19 "$SPARK_HOME/bin/spark-submit" --version && mv "$1.jsa" "$2"
) &"""


def spark_home() -> Path:
    """Found without the time that importing PySpark takes."""
    spec = importlib.util.find_spec("pyspark")
    return Path(str(spec and spec.origin)).parent


def _start_building(recordings: list[Path], archive: Path) -> None:
    """In the background, since it takes longer than a small job. It is tried once a day at most."""
    chosen = archive.with_name(time.strftime("%Y-%m-%d"))
    with suppress(FileExistsError), chosen.open("xb") as file:
        # The last line may be unfinished, and a class with a source is from a job's own jars.
        lines = max((path.read_bytes() for path in recordings), key=len).splitlines(True)[:-1]
        file.writelines(line for line in lines if b" source: " not in line)
        file.flush()
        subprocess.run(
            ["sh", "-c", BUILD, "sh", chosen.name, archive.name],
            cwd=archive.parent,
            env=os.environ | {"SPARK_HOME": str(spark_home())},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=False,
        )


def _options() -> str:
    parts = Path(find_java()).resolve(), spark_home() / "jars"
    stamps = [(path, path.stat().st_mtime) for path in parts]
    folder = cache_folder("classes", hashlib.sha256(repr(stamps).encode()).hexdigest()[:16])
    archive, recordings = folder / "spark.jsa", list(folder.glob("*.list"))
    if not PLAIN_PATH.fullmatch(str(folder)):
        return ""
    if archive.exists():  # the JVM passes over one that is damaged or out of date
        return f'"-XX:SharedArchiveFile={archive}" -XX:+VerifySharedSpaces'
    if len(recordings) < RECORDINGS:
        return f'"-XX:DumpLoadedClassList={folder / uuid.uuid4().hex}.list"'
    _start_building(recordings, archive)
    return ""


def class_archive_properties(master: str, given: Mapping[str, str]) -> dict[str, str]:
    """Use the archive, or take the next step towards one: record a job's classes, or build it."""
    is_usual = OPTIONS not in given and OTHER_CLASS_PATH.isdisjoint([*given, *os.environ])
    if is_local(master) and is_usual and version_of(find_java()) >= 17:
        with suppress(OSError):  # no writable cache
            return {OPTIONS: _options()}
    return {}
