"""Starting Spark quietly, and bringing the user's mistakes back from its tasks."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from spamspark.cluster.class_archive import class_archive_properties
from spamspark.cluster.java import check_java
from spamspark.cluster.properties import (
    SETTLED,
    SQL_PROPERTIES,
    check_resources,
    default_properties,
    environment,
)
from spamspark.errors import UserError

logger = logging.getLogger(__name__)


def is_submitted() -> bool:
    """Whether spark-submit started this process, and so has already started the JVM."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


@contextmanager
def _children_write_to(log: Path | None) -> Iterator[None]:
    """Processes started in here inherit the log, or standard error, for all their output."""
    saved = os.dup(1), os.dup(2)
    target = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600) if log else os.dup(2)
    try:
        os.dup2(target, 1)
        os.dup2(target, 2)
        yield
    finally:
        os.dup2(saved[0], 1)
        os.dup2(saved[1], 2)
        for descriptor in (*saved, target):
            os.close(descriptor)


def start_spark(name: str, properties: Mapping[str, str], log: Path | None = None) -> SparkSession:
    """Join the JVM of spark-submit, or start a local one that writes to `log`."""
    builder = SparkSession.builder.appName(f"spamspark {name}")
    launched: dict[str, str] = {}
    if is_submitted():
        SparkContext._ensure_initialized()
        launched = dict(SparkConf().getAll())
    if SETTLED in launched:
        properties = {name: launched.get(name, value) for name, value in properties.items()}
    ours = {name: launched.get(name, value) for name, value in SQL_PROPERTIES.items()}
    properties = {**ours, **properties}
    if is_submitted():
        spark = builder.config(map=dict(properties)).getOrCreate()
        spark.sparkContext.setLogLevel(properties.get("spark.log.level", "ERROR"))
        return spark
    check_java()
    master = properties.get("spark.master", "local[*]")
    check_resources(master, properties)
    os.environ.update(environment(master, os.environ))
    chosen = default_properties(master) | class_archive_properties(master, properties) | properties
    with _children_write_to(log):
        return builder.master(master).config(map=dict(chosen)).getOrCreate()


def task_reporter(spark: SparkSession) -> Callable[[], None]:
    """A function that logs how far a stage has come, if it was also running at the last call."""
    tracker, before = spark.sparkContext.statusTracker(), set[int]()

    def report() -> None:
        active = set(tracker.getActiveStageIds())
        for stage in filter(None, map(tracker.getStageInfo, active & before)):
            if stage.numCompletedTasks:
                logger.info("%d of %d tasks done", stage.numCompletedTasks, stage.numTasks)
        before.clear()
        before.update(active)

    return report


def cancel_tasks(spark: SparkSession) -> None:
    """Cancel every job, and give the tasks a few seconds to end."""
    scala: Any = spark.sparkContext._jsc.sc()
    for _ in range(20):
        scala.cancelAllJobs()
        time.sleep(0.5)
        if not any(host.numRunningTasks() for host in scala.statusTracker().getExecutorInfos()):
            return


@contextmanager
def user_errors_from_tasks() -> Iterator[None]:
    """Spark reports a task's exception as text. Turn a UserError, or a full disk, into one."""
    try:
        yield
    except Exception as error:
        if full := re.search(
            "No space left on device|Disk quota exceeded|QuotaExceeded", str(error)
        ):
            raise UserError(
                f"A disk is full ({full[0]}). Make room at the output, and in Spark's temporary "
                "folder, spark.local.dir, and run this again. Earlier results are untouched."
            ) from None
        if isinstance(error, UserError):
            raise
        if found := re.search(r"^spamspark\.errors\.UserError: (.*)$", str(error), re.MULTILINE):
            raise UserError(found[1]) from None
        raise
