"""Running plain Arrow functions over Spark DataFrames."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructField, StructType

from spamspark.errors import UserError

TableFunction = Callable[[pa.Table], pa.Table]

# The operating system caches these files. In the JVM's heap they would crowd out partial results.
ON_DISK = StorageLevel.DISK_ONLY

BYTES_AT_ONCE = 8 << 20
ROWS_AT_ONCE = 2048

# How one of MLlib's vectors reaches Arrow.
VECTOR = pa.struct(
    [
        pa.field("type", pa.int8(), nullable=False),
        pa.field("size", pa.int32()),
        pa.field("indices", pa.list_(pa.field("element", pa.int32(), nullable=False))),
        pa.field("values", pa.list_(pa.field("element", pa.float64(), nullable=False))),
    ]
)


def _spark_schema(schema: pa.Schema) -> StructType:
    from pyspark.ml.linalg import VectorUDT  # here, or every worker would import all of MLlib

    fields = zip(schema, from_arrow_schema(schema, prefer_timestamp_ntz=True), strict=True)
    return StructType(
        [
            StructField(ours.name, VectorUDT()) if ours.type == VECTOR else its
            for ours, its in fields
        ]
    )


def column_named(frame: DataFrame, wanted: str) -> str:
    alike = (name for name in frame.columns if name.lower() == wanted.lower())
    if (name := wanted if wanted in frame.columns else next(alike, None)) is None:
        raise UserError(f"There is no column '{wanted}' among {', '.join(frame.columns)}.")
    return name


@contextmanager
def cached(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.persist(ON_DISK)
    finally:
        frame.unpersist()


def regrouped(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables of a bounded size. Spark 3 can limit its batches in rows alone, so they are small."""
    waiting, rows, size = [], 0, 0
    for batch in batches:
        total = batch.get_total_buffer_size()
        step = max(1, len(batch) * BYTES_AT_ONCE // max(total, 1))
        for start in range(0, len(batch), step):
            waiting.append(part := batch.slice(start, step))
            rows, size = rows + len(part), size + total * len(part) // len(batch)
            if rows >= ROWS_AT_ONCE or 2 * size >= BYTES_AT_ONCE:
                yield pa.Table.from_batches(waiting).combine_chunks()
                waiting, rows, size = [], 0, 0
    if waiting:
        yield pa.Table.from_batches(waiting).combine_chunks()


def map_stream(
    frame: DataFrame,
    function: Callable[[Iterator[pa.Table]], Iterable[pa.Table]],
    schema: pa.Schema,
) -> DataFrame:
    """Map the tables of each partition to other tables, keeping the columns of `schema`."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in function(regrouped(batches)):
            yield from table.select(schema.names).cast(schema).to_batches()

    return frame.mapInArrow(run, _spark_schema(schema))


def map_tables(frame: DataFrame, function: TableFunction, schema: pa.Schema) -> DataFrame:
    return map_stream(frame, lambda tables: map(function, tables), schema)


def add_columns(frame: DataFrame, function: TableFunction, added: pa.Schema) -> DataFrame:
    """Append the columns that `function` computes. Columns of any type pass through."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in regrouped(batches):
            new = function(table).select(added.names).cast(added)
            for name in added.names:
                table = table.append_column(name, new[name])
            yield from table.to_batches()

    return frame.mapInArrow(run, StructType([*frame.schema, *_spark_schema(added)]))
