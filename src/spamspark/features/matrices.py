"""Moving between Arrow columns and NumPy or SciPy matrices."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array


def ragged(column: pa.Array | pa.ChunkedArray) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """A column of lists as all its values, and where each list starts and ends."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    offsets = column.offsets.to_numpy().astype(np.int64)
    return column.flatten().to_numpy(), offsets - offsets[0]


def dense_column(matrix: NDArray[Any]) -> pa.Array:
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1]
    return pa.ListArray.from_arrays(offsets, matrix.ravel())


def sparse_table(matrix: csr_array) -> pa.Table:
    offsets = matrix.indptr.astype(np.int64)
    columns = {"indices": matrix.indices.astype(np.int32), "values": matrix.data}
    return pa.table(
        {name: pa.LargeListArray.from_arrays(offsets, columns[name]) for name in columns}
    )


def sparse_matrix(table: pa.Table, width: int) -> csr_array:
    (indices, offsets), (values, _) = ragged(table["indices"]), ragged(table["values"])
    return csr_array((values, indices, offsets), shape=(len(table), width))
