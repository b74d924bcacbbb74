"""Parquet. Tasks read it with PyArrow, which spares each text two trips through the JVM."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from spamspark.errors import UserError
from spamspark.ingest.columns import Layout
from spamspark.ingest.entry import Entry, Part, Request

# Larger batches spend their time on page faults, and leave the processor's cache.
BYTES_AT_ONCE = 2 << 20
MOST_ROWS_AT_ONCE = 16_384
PROBED_ROWS = 32
# A slice of a row group decodes all the rows before it, so a group is cut only a few times.
MOST_SLICES = 4


@contextmanager
def open_parquet(entry: Entry) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(entry.path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{entry.source} is not a whole Parquet file: {cause}") from None


def _read(layout: Layout, group: int, first: int, start: int, end: int) -> Iterator[pa.Table]:
    """Rows `start` to `end` of a row group, which has `first` rows of the file before it."""
    with open_parquet(layout.entry) as file:
        facts = file.metadata.row_group(group)
        # The footer gives the encoded size, in which a long text that repeats counts once.
        probe = next(file.iter_batches(PROBED_ROWS, [group], layout.names, use_threads=False))
        row_bytes = max(facts.total_byte_size / facts.num_rows, probe.nbytes / len(probe))
        rows = min(MOST_ROWS_AT_ONCE, 1 + int(BYTES_AT_ONCE / row_bytes))
        at = 0
        for batch in file.iter_batches(rows, [group], layout.names, use_threads=False):
            wanted = batch[max(0, start - at) : end - at]
            if len(wanted):
                yield layout.messages(pa.Table.from_batches([wanted]), first + max(at, start) + 1)
            at += len(batch)
            if at >= end:
                return


def parquet_parts(entry: Entry, request: Request, size: int) -> list[Part]:
    with open_parquet(entry) as file:
        layout = Layout.of(file.schema_arrow.names, entry, request)
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    parts, first = [], 0
    for group, facts in enumerate(groups):
        rows = facts.num_rows
        work = facts.total_byte_size + 50 * rows  # a dictionary can make many rows very small
        slices = min(MOST_SLICES, rows, math.ceil(work / size))
        for number in range(slices):
            bounds = rows * number // slices, rows * (number + 1) // slices
            parts.append(
                Part(work // slices, functools.partial(_read, layout, group, first, *bounds))
            )
        first += rows
    return parts
