"""Files as they arrive in a folder, by Structured Streaming."""

import logging
import posixpath
import time
from collections.abc import Sequence
from threading import Event

from pyspark.sql import DataFrame, SparkSession

from spamspark.cluster.place import Child, Place
from spamspark.cluster.places import locate
from spamspark.ingest.entry import Entry
from spamspark.ingest.folders import is_passed_over
from spamspark.ingest.plan import unglobbed

log = logging.getLogger(__name__)

MOST_FILES = 50_000  # in one batch
SETTLE_SECONDS = 3
UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
OPTIONS = {
    "recursiveFileLookup": "true",
    "ignoreMissingFiles": "true",
    "maxFilesPerTrigger": str(MOST_FILES),
    # By default Spark passes over a file that is a week older than another, as a moved one can be.
    "maxFileAge": "36500d",
}


def arrivals(spark: SparkSession, folder: Place) -> DataFrame:
    """A stream of the `path` of each new file. Tasks read the files as they do for `score`."""
    schema = "path string, modificationTime timestamp, length long, content binary"
    files = spark.readStream.format("binaryFile").schema(schema).options(**OPTIONS)
    return files.load(unglobbed(folder.uri)).select("path")


def _is_message_file(name: str, folder: Place) -> bool:
    inside, file = posixpath.split(name)
    is_being_delivered = posixpath.basename(inside) == "tmp" and (folder / inside / "../new").info()
    return not (is_being_delivered or is_passed_over(file, False) or file.endswith(UNFINISHED))


def _settled(files: Sequence[Place], stopping: Event) -> list[Child | None]:
    """Wait until none of them is still being written. Objects in a store appear whole."""
    found = [file.info() for file in files]
    while (
        files
        and files[0].renames
        and any(own and own.modified > time.time() - SETTLE_SECONDS for own in found)
    ):
        if stopping.wait(SETTLE_SECONDS):
            raise InterruptedError
        before, found = found, [file.info() for file in files]
        if not (
            growing := [new for old, new in zip(before, found, strict=True) if new and old != new]
        ):
            break
        log.info("Waiting for %r, which is still being written", growing[0].name)
    return found


def entries_of(batch: DataFrame, folder: Place, stopping: Event) -> list[Entry]:
    paths = sorted(locate(row.path).path for row in batch.collect())
    names = [posixpath.relpath(path, folder.path) for path in paths]
    names = [name for name in names if _is_message_file(name, folder)]
    found = _settled([folder / name for name in names], stopping)
    return [
        Entry(str(folder / name), str(folder / name), name, info.size)
        for name, info in zip(names, found, strict=True)
        if info
    ]
