"""Messages as the rows of equal width that a shard holds."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.matrices import Rows, ragged

RESERVED = 2  # token 0 pads, and token 1 is any unknown word


def _padded(values: NDArray[Any], offsets: NDArray[Any], width: int) -> NDArray[Any]:
    present = np.arange(width) < np.diff(offsets)[:, None]
    rows = np.zeros(present.shape, values.dtype)
    rows[present] = values[(offsets[:-1, None] + np.arange(width))[present]]
    return rows


def padded(terms: pa.Array, width: int, fit: bool = False) -> NDArray[np.int32]:
    """The first `width` tokens of each message, padded on the right, or only to `fit` them."""
    numbers, offsets = ragged(terms)
    width = min(width, np.diff(offsets).max(initial=1)) if fit else width
    return _padded(numbers.astype(np.int32) + RESERVED, offsets, width)


def heaviest(rows: Rows, most: int) -> csr_array:
    """Each row with only its `most` largest entries."""
    rows = csr_array(rows)
    sizes = np.diff(rows.indptr)
    if sizes.max(initial=0) <= most:
        return rows
    owners = np.repeat(np.arange(len(sizes)), sizes)
    crowded = np.flatnonzero(sizes[owners] > most)
    ranked = crowded[np.lexsort((-np.abs(rows.data[crowded]), owners[crowded]))]
    kept = np.ones(rows.nnz, bool)
    kept[ranked] = crowded - rows.indptr[owners[crowded]] < most
    offsets = np.append(0, sizes.clip(max=most).cumsum())
    return csr_array((rows.data[kept], rows.indices[kept], offsets), rows.shape)


def padded_bag(rows: csr_array, width: int) -> dict[str, NDArray[Any]]:
    """Sparse rows as `tokens`, which are their columns counted from 1, and `values`."""
    return {
        "tokens": _padded(rows.indices.astype(np.int32) + 1, rows.indptr, width),
        "values": _padded(rows.data.astype(np.float32), rows.indptr, width),
    }
