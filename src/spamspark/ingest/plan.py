"""Dividing the input among Spark tasks."""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from spamspark.ingest.columns import Layout
from spamspark.ingest.entry import SPAN_BYTES, Entry, Part, Request
from spamspark.ingest.parquet import open_parquet
from spamspark.ingest.reader import COST_OF_OPENING, Item, parts_of, read_file, whole

SMALLEST_TASK = 1 << 20
LARGEST_TASK = 128 << 20
TASKS_FOR_A_CORE = 2


class Branch(NamedTuple):
    """`read` turns the rows of one partition of `frame` into what the readers give."""

    frame: DataFrame
    read: Callable[[Iterator[pa.Table]], Iterator[Item]]


def is_local(entry: Entry) -> bool:
    return entry.path.startswith("/")


def is_parquet(entry: Entry) -> bool:
    return entry.name.lower().endswith(".parquet")


def unglobbed(path: str) -> str:
    return "".join(f"\\{mark}" if mark in "\\*?[]{}" else mark for mark in path)


def parquet_schema(spark: SparkSession, entry: Entry) -> pa.Schema:
    if not is_local(entry):
        return to_arrow_schema(spark.read.parquet(unglobbed(entry.path)).schema)
    with open_parquet(entry) as file:
        return file.schema_arrow


def _parts(entries: Sequence[Entry], request: Request, cores: int) -> Iterator[Part]:
    """The driver opens only the files worth cutting. Small ones are taken in runs."""
    stored = sum(entry.size for entry in entries)
    large = min(LARGEST_TASK, max(stored // (8 * cores), SMALLEST_TASK // 8))
    span = min(SPAN_BYTES, max(SMALLEST_TASK, stored // (TASKS_FOR_A_CORE * cores)))
    # A row group is cut only when there would be too few tasks otherwise.
    row_group = max(span, min(LARGEST_TASK, 2 * stored // cores))
    run, size = [], 0
    for entry in entries:
        if entry.size > large:
            yield from parts_of(entry, request, row_group if is_parquet(entry) else span)
            continue
        run.append(entry)
        size += entry.size + COST_OF_OPENING
        if size >= SMALLEST_TASK // 4:
            yield whole(run, request)
            run, size = [], 0
    yield whole(run, request)


def _tasks(entries: Sequence[Entry], request: Request, cores: int) -> list[list[Part]]:
    """Runs of parts with about equal work, as many for each core."""
    parts = list(_parts(entries, request, cores))
    total = sum(part.size for part in parts) + 1
    waves = max(TASKS_FOR_A_CORE, math.ceil(total / (cores * LARGEST_TASK)))
    count = min(waves * cores, math.ceil(total / SMALLEST_TASK))
    tasks: list[list[Part]] = [[] for _ in range(count)]
    done = 0
    for part in parts:
        tasks[(done + part.size // 2) * count // total].append(part)
        done += part.size
    return [task for task in tasks if task]


def _local(spark: SparkSession, entries: Sequence[Entry], request: Request) -> Branch:
    """Tasks open the files themselves, so that only results pass through the JVM."""
    tasks = _tasks(entries, request, spark.sparkContext.defaultParallelism)
    shared = spark.sparkContext.broadcast([pickle.dumps(task) for task in tasks])

    def read(tables: Iterator[pa.Table]) -> Iterator[Item]:
        for number in (number for table in tables for number in table["id"].to_pylist()):
            for part in pickle.loads(shared.value[number]):
                yield from part.read()

    return Branch(spark.range(len(tasks), numPartitions=len(tasks)), read)


def _by_uri(spark: SparkSession, entries: Sequence[Entry]) -> Callable[[str], Entry]:
    """Find an entry again from the URI that Spark reports for it, which it has re-encoded."""

    def key(uri: str) -> tuple[str, str]:
        parts = urlsplit(uri.replace("?", "%3F").replace("#", "%23"))
        return parts.netloc, unquote(parts.path)

    shared = spark.sparkContext.broadcast(
        {key(entry.path.replace("%", "%25")): entry for entry in entries}
    )
    return lambda uri: shared.value[key(uri)]


def _remote_files(spark: SparkSession, entries: Sequence[Entry], request: Request) -> Branch:
    frame = spark.read.format("binaryFile").load([unglobbed(entry.path) for entry in entries])
    entry_at = _by_uri(spark, entries)

    def read(tables: Iterator[pa.Table]) -> Iterator[Item]:
        for row in (row for table in tables for row in table.to_pylist()):
            yield from read_file(entry_at(row["file_path"])._replace(data=row["content"]), request)

    return Branch(frame.select("_metadata.file_path", "content"), read)


def _remote_parquet(spark: SparkSession, entries: Sequence[Entry], request: Request) -> Branch:
    frame = spark.read.option("mergeSchema", True).parquet(
        *(unglobbed(entry.path) for entry in entries)
    )
    names, entry_at = frame.columns, _by_uri(spark, entries)
    needed = [F.col(f"`{name}`") for name in Layout.of(names, entries[0], request).names]

    def read(tables: Iterator[pa.Table]) -> Iterator[Item]:
        for table in tables:
            for uri in pc.unique(table["_file"]).to_pylist():
                rows = table.filter(pc.field("_file") == uri)
                layout = Layout.of(names, entry_at(uri), request)
                yield layout.messages(rows, rows["_row"].combine_chunks())

    file, row = F.col("_metadata.file_path"), F.col("_metadata.row_index") + 1
    return Branch(frame.select(*needed, file.alias("_file"), row.alias("_row")), read)


def plan(spark: SparkSession, entries: Sequence[Entry], request: Request) -> list[Branch]:
    groups: dict[Callable[..., Branch], list[Entry]] = {}
    for entry in entries:
        # Spark's own reader would fail the job on a damaged file.
        remote = _remote_parquet if is_parquet(entry) and not request.forgiving else _remote_files
        # Spark's file sources pass over empty files, which still count as messages.
        known = entry._replace(data=b"") if entry.size == 0 and not is_local(entry) else entry
        is_at_hand = is_local(entry) or known.data is not None
        groups.setdefault(_local if is_at_hand else remote, []).append(known)
    return [branch(spark, group, request) for branch, group in groups.items()]
