"""A corpus kept on the executors as Arrow tables, for fits that pass over it many times."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame

from spamspark.cluster.arrow import ON_DISK, TableFunction, map_stream

Sum = TypeVar("Sum")

# The JVM copies each element several times, so it is only ever shown small ones.
CHUNK_BYTES = 2 << 20


def pack(table: pa.Table) -> Iterator[bytes]:
    rows = max(1, len(table) * CHUNK_BYTES // max(table.nbytes, 1))
    for batch in table.to_batches(max_chunksize=rows):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        yield sink.getvalue().to_pybytes()


def unpack(chunks: Iterable[bytes], block_bytes: float) -> Iterator[pa.Table]:
    """Join chunks into tables of about `block_bytes`."""
    tables, size = [], 0
    for chunk in chunks:
        tables.append(pa.ipc.open_stream(pa.py_buffer(chunk)).read_all())
        size += len(chunk)
        if size >= block_bytes:
            block, tables, size = pa.concat_tables(tables).combine_chunks(), [], 0
            yield block
    if tables:
        yield pa.concat_tables(tables).combine_chunks()


def tree_sum(parts: "RDD[Sum]", add: Callable[[Sum, Sum], Sum] = operator.add) -> Sum:
    """Add up large partial results, so that the driver never holds more than a few."""
    if parts.getNumPartitions() <= 4:
        return parts.reduce(add)
    return parts.treeReduce(add, depth=2 if parts.getNumPartitions() <= 64 else 3)


@dataclass(frozen=True)
class Blocks:
    chunks: "RDD[bytes]"
    block_bytes: float = 16 * CHUNK_BYTES

    @classmethod
    def of(cls, frame: DataFrame) -> "Blocks":
        def packed(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
            return (pa.table({"chunk": [chunk]}) for table in tables for chunk in pack(table))

        rows = map_stream(frame, packed, pa.schema({"chunk": pa.binary()})).rdd
        return cls(rows.map(lambda row: bytes(row[0])))

    def tables(self) -> "RDD[pa.Table]":
        return self.chunks.mapPartitions(functools.partial(unpack, block_bytes=self.block_bytes))

    def map(self, function: TableFunction) -> "Blocks":
        return Blocks(self.tables().map(function).flatMap(pack), self.block_bytes)

    def sum(
        self, function: Callable[[pa.Table], Sum], add: Callable[[Sum, Sum], Sum] = operator.add
    ) -> Sum:
        return tree_sum(self.tables().map(function), add)

    def __enter__(self) -> "Blocks":
        """Keep the blocks on the executors until the `with` ends."""
        self.chunks.persist(ON_DISK)
        return self

    def __exit__(self, *_: Any) -> None:
        self.chunks.unpersist()
