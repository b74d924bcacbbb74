"""A corpus kept on the executors as Arrow tables, for fits that pass over it many times."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame

from spamspark.cluster.arrow import ON_DISK, TableFunction, map_stream

Sum = TypeVar("Sum")
Shared = TypeVar("Shared")
Result = TypeVar("Result")

# The JVM copies each element several times, so it is only ever shown small ones.
CHUNK_BYTES = 2 << 20
SMALL_BYTES = 8 << 20  # one core passes over this in less time than Spark takes to run a job
TASK_BYTES = 256 << 20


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


def tree_sum(parts: "RDD[Sum]") -> Sum:
    """Add up large partial results, so that the driver never holds more than a few."""
    if parts.getNumPartitions() <= 4:
        return parts.reduce(operator.add)
    return parts.treeReduce(operator.add, depth=2 if parts.getNumPartitions() <= 64 else 3)


class Passes(Protocol):
    """What an iterative fit asks of its data."""

    def sum_with(self, shared: Shared, function: Callable[[Shared, pa.Table], Sum]) -> Sum:
        """Add up `function(shared, block)` over all blocks."""


@dataclass(frozen=True)
class Held:
    """Blocks in the memory of one task."""

    tables: list[pa.Table]

    def sum_with(self, shared: Shared, function: Callable[[Shared, pa.Table], Sum]) -> Sum:
        return functools.reduce(operator.add, (function(shared, table) for table in self.tables))


@dataclass(frozen=True)
class Blocks:
    chunks: "RDD[bytes]"
    block_bytes: float = 16 * CHUNK_BYTES
    size: float = math.inf  # in bytes, once they are kept

    @classmethod
    def of(cls, frame: DataFrame, function: TableFunction = lambda table: table) -> "Blocks":
        def packed(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
            chunks = (chunk for table in tables for chunk in pack(function(table)))
            return (pa.table({"chunk": [chunk]}) for chunk in chunks)

        rows = map_stream(frame, packed, pa.schema({"chunk": pa.binary()})).rdd
        return cls(rows.map(lambda row: bytes(row[0])))

    def frame(self, function: TableFunction, schema: pa.Schema) -> DataFrame:
        def unpacked(rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
            chunks = (chunk.as_py() for table in rows for chunk in table["chunk"])
            return map(function, unpack(chunks, CHUNK_BYTES))

        return map_stream(
            self.chunks.map(lambda one: (one,)).toDF("chunk binary"), unpacked, schema
        )

    def tables(self) -> "RDD[pa.Table]":
        return self.chunks.mapPartitions(functools.partial(unpack, block_bytes=self.block_bytes))

    def map(self, function: TableFunction) -> "Blocks":
        return Blocks(self.tables().map(function).flatMap(pack), self.block_bytes)

    def sample(self, shares: float | Sequence[float], seed: int) -> "Blocks":
        """Keep each row by chance. A pair of shares is for ham and for spam."""

        def chosen(block: pa.Table) -> pa.Table:
            share = np.take(shares, block["label"].to_numpy()) if np.ndim(shares) else shares
            return block.filter(np.random.default_rng(seed).random(len(block)) < share)

        return self if np.min(shares) >= 1 else self.map(chosen)

    def sum(self, function: Callable[[pa.Table], Sum]) -> Sum:
        return tree_sum(self.tables().map(function))

    def sum_with(self, shared: Shared, function: Callable[[Shared, pa.Table], Sum]) -> Sum:
        sent = self.chunks.context.broadcast(shared)
        try:
            return self.sum(lambda block: function(sent.value, block))
        finally:
            sent.destroy()

    def in_one_task(self, function: Callable[[Held], Result]) -> Result:
        """For data whose size is bounded."""

        def run(chunks: Iterable[bytes]) -> list[Result]:
            return [function(Held(list(unpack(chunks, math.inf))))]

        with self.kept() as kept:  # or that one task would also have to draw any sample
            return kept.chunks.coalesce(1).mapPartitions(run).collect()[0]

    def solve(self, fit: Callable[[Passes], Result]) -> Result:
        """Run an iterative fit. Small data gets one Spark job in all, not one for each pass."""
        return self.in_one_task(fit) if self.size <= SMALL_BYTES else fit(self)

    @contextmanager
    def kept(self) -> Iterator["Blocks"]:
        """Keep the blocks on the executors until the `with` ends, unless they are kept already."""
        if self.size < math.inf:
            yield self
            return
        try:
            size = self.chunks.persist(ON_DISK).map(len).sum()
            # Each task of a pass sends back a partial result, so there are no more than is useful.
            tasks = max(self.chunks.context.defaultParallelism, size // TASK_BYTES)
            fewer = tasks < self.chunks.getNumPartitions()
            yield Blocks(
                self.chunks.coalesce(tasks) if fewer else self.chunks, self.block_bytes, size
            )
        finally:
            self.chunks.unpersist()
