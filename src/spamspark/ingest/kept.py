"""The types of the columns that `--keep` carries from the input to the output."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from spamspark.ingest.columns import find
from spamspark.ingest.entry import MESSAGE_SCHEMA


def _for_spark(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _for_spark(kind.value_type)
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20) if kind.bit_width == 64 else pa.int64()
    if pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_for_spark(kind.value_type))
    try:
        return to_arrow_type(from_arrow_type(kind, prefer_timestamp_ntz=True))
    except TypeError:
        return pa.string()


def kept_schema(names: Sequence[str], parquet: pa.Schema | None) -> pa.Schema:
    """Parquet's own types, given the schema of an input that is all Parquet. Otherwise text."""
    kinds = {}
    for name in names:
        if parquet is not None and (found := find(parquet.names, name)):
            kinds[name] = _for_spark(parquet.field(found).type)
        elif name in MESSAGE_SCHEMA.names and pa.types.is_list(MESSAGE_SCHEMA.field(name).type):
            kinds[name] = MESSAGE_SCHEMA.field(name).type
        else:
            kinds[name] = pa.string()
    return pa.schema(kinds)
