"""The `reasons` column: what each detector has to say about each message."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Reasons(NamedTuple):
    rows: NDArray[np.int64]
    texts: pa.Array

    def marks(self, size: int) -> NDArray[np.bool_]:
        """Whether each message has a reason."""
        return np.bincount(self.rows, minlength=size) > 0


def as_column(parts: Sequence[Reasons], size: int) -> pa.ListArray:
    """One list for each message, in the order of `parts`."""
    rows = np.concatenate([np.zeros(0, np.int64), *(part.rows for part in parts)])
    texts = [pa.array([], pa.string()), *(part.texts.cast(pa.string()) for part in parts)]
    joined = pa.concat_arrays(texts)
    if (np.diff(rows) < 0).any():
        joined = joined.take(rows.argsort(kind="stable"))
    offsets = np.append(0, np.bincount(rows, minlength=size).cumsum())
    return pa.ListArray.from_arrays(offsets.astype(np.int32), joined)
