"""MLlib's vectors, which reach Arrow as structs of `type`, `size`, `indices` and `values`."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from spamspark.cluster.arrow import VECTOR
from spamspark.errors import UserError
from spamspark.features.matrices import Rows, ragged, rows_table

SPARSE, DENSE = 0, 1


def vector_column(rows: Rows) -> pa.Array:
    rows = rows.sorted_indices() if isinstance(rows, csr_array) else rows
    table, count = rows_table(rows), rows.shape[0]
    is_sparse = "indices" in table.column_names
    columns = [
        pa.array(np.full(count, SPARSE if is_sparse else DENSE)),
        pa.array(np.full(count, rows.shape[1])) if is_sparse else pa.nulls(count),
        table["indices"].combine_chunks() if is_sparse else pa.nulls(count, VECTOR[2].type),
        table["values"].combine_chunks(),
    ]
    cast = [column.cast(field.type) for column, field in zip(columns, VECTOR, strict=True)]
    return pa.StructArray.from_arrays(cast, fields=list(VECTOR))


def vector_rows(column: pa.Array, width: int) -> csr_array:
    """Sparse or dense vectors of this width. A null is a row of zeros."""
    kinds, sizes, indices, lists = column.flatten()
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    is_dense = kinds.fill_null(SPARSE).to_numpy() == DENSE
    widths = np.where(is_dense, lengths, sizes.fill_null(width).to_numpy())
    if (widths != width).any():
        raise UserError(f"Expected vectors of size {width}, but got {widths[widths != width][0]}.")
    values = lists.flatten().to_numpy().astype(np.float32)
    if not np.isfinite(values).all():
        raise UserError("A vector holds a value that is not finite.")
    offsets = np.concatenate([[0], lengths.cumsum()])
    places = np.arange(len(values)) - np.repeat(offsets[:-1], lengths)
    places[~np.repeat(is_dense, lengths)] = ragged(indices)[0]
    rows = csr_array((values, places, offsets), shape=(len(column), width))
    rows.eliminate_zeros()
    return rows
