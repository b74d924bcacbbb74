"""Files as they arrive in a folder, by Structured Streaming."""

import json
import logging
import posixpath
import time
from collections.abc import Iterator, Sequence
from threading import Event
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession

from spamspark.cluster.place import Child, Place
from spamspark.ingest.entry import Entry
from spamspark.ingest.folders import is_passed_over
from spamspark.ingest.plan import unglobbed

log = logging.getLogger(__name__)

MOST_FILES = 50_000  # in one batch
SETTLE_SECONDS, EMPTY_SECONDS = 3, 120
UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
OPTIONS = {
    "recursiveFileLookup": "true",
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


def _paths_of(checkpoint: Place, batch: int) -> Iterator[str]:
    """From Spark's record, since its DataFrame leaves out a file that was empty when listed."""

    def offset(number: int) -> int:
        if number < 0:
            return -1
        return int(
            json.loads((checkpoint / f"offsets/{number}").read().splitlines()[-1])["logOffset"]
        )

    for listing in range(offset(batch - 1) + 1, offset(batch) + 1):
        file = checkpoint / f"sources/0/{listing}"
        lines = (file if file.info() else file.parent / f"{listing}.compact").read().splitlines()
        found = map(json.loads, lines[1:])
        yield from (
            unquote(urlsplit(own["path"]).path) for own in found if own["batchId"] == listing
        )


def _is_recent(file: Child | None) -> bool:
    """Whether it may still be written to. An export can take a while to reach its first byte."""
    if not file:
        return False
    return abs(time.time() - file.modified) < (SETTLE_SECONDS if file.size else EMPTY_SECONDS)


def _settled(files: Sequence[Place], stopping: Event) -> list[Child | None]:
    """Wait until none of them is still being written. Objects in a store appear whole."""
    found = [file.info() for file in files]
    is_done = not (files and files[0].renames and any(map(_is_recent, found)))
    while not is_done:
        if stopping.wait(SETTLE_SECONDS):
            raise InterruptedError
        before, found = found, [file.info() for file in files]
        pairs = zip(before, found, strict=True)
        unfinished = [
            new for old, new in pairs if new and (old != new or (not new.size and _is_recent(new)))
        ]
        if not (is_done := not unfinished):
            log.info("Waiting for %r, which is still being written", unfinished[0].name)
    return found


def entries_of(checkpoint: Place, batch: int, folder: Place, stopping: Event) -> list[Entry]:
    names = sorted(posixpath.relpath(path, folder.path) for path in _paths_of(checkpoint, batch))
    names = [name for name in names if _is_message_file(name, folder)]
    found = _settled([folder / name for name in names], stopping)
    return [
        Entry(str(folder / name), str(folder / name), name, info.size)
        for name, info in zip(names, found, strict=True)
        if info
    ]
