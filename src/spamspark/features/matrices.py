"""Moving between Arrow columns and NumPy or SciPy matrices."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

Rows: TypeAlias = csr_array | NDArray[np.float32]


def ragged(column: pa.Array | pa.ChunkedArray) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """A column of lists as all its values, and where each list starts and ends."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    offsets = column.offsets.to_numpy().astype(np.int64)
    return column.flatten().to_numpy(), offsets - offsets[0]


def dense_column(matrix: NDArray[Any]) -> pa.Array:
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1]
    return pa.ListArray.from_arrays(offsets, matrix.ravel())


def rows_table(rows: Rows) -> pa.Table:
    """`values`, and for sparse rows their `indices`."""
    if not isinstance(rows, csr_array):
        return pa.table({"values": dense_column(rows)})
    offsets = rows.indptr.astype(np.int32)
    columns = {"indices": rows.indices.astype(np.int32), "values": rows.data}
    return pa.table({name: pa.ListArray.from_arrays(offsets, columns[name]) for name in columns})


def with_rows(block: pa.Table, rows: Rows) -> pa.Table:
    """`block`, with these rows in place of any that it had."""
    table = rows_table(rows)
    for name in block.column_names:
        if name not in ("text", "indices", "values"):
            table = table.append_column(name, block[name])
    return table


def rows_of(table: pa.Table, width: int) -> Rows:
    values, offsets = ragged(table["values"])
    if "indices" not in table.column_names:
        return values.reshape(len(table), width)
    indices = ragged(table["indices"])[0]
    return csr_array((values, indices, offsets.astype(np.int32)), shape=(len(table), width))


def squared(rows: Rows) -> Rows:
    if isinstance(rows, csr_array):
        return csr_array((np.square(rows.data, dtype=float), rows.indices, rows.indptr), rows.shape)
    return np.square(rows, dtype=float)


def squared_lengths(rows: Rows) -> NDArray[np.float64]:
    return squared(rows) @ np.ones(rows.shape[1])


def divided(rows: csr_array, divisors: NDArray[Any]) -> csr_array:
    """Each row over its divisor. Only an empty row may have a divisor of 0."""
    values = rows.data / np.repeat(divisors, np.diff(rows.indptr)).astype(np.float32)
    return csr_array((values, rows.indices, rows.indptr), rows.shape)


def kernel_arrays(rows: Rows) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int64]]:
    """Values, indices and offsets, as fresh arrays so that Numba always sees the same types."""
    rows = csr_array(rows)
    return rows.data.astype(np.float32), rows.indices.astype(np.int32), rows.indptr.astype(np.int64)
