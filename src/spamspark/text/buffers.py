"""Arrow strings as the plain arrays that kernels read and write."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]


class Strings(NamedTuple):
    """String `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`."""

    data: Bytes
    offsets: Offsets


def strings(column: pa.Array | pa.ChunkedArray) -> Strings:
    """View a column of strings without copying its text. A null is an empty string."""
    column = column.cast(pa.large_string())
    if column.null_count:
        column = column.fill_null("")
    if isinstance(column, pa.ChunkedArray):  # combining copies even a single chunk
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets or bytes(8), np.int64)[column.offset :][: len(column) + 1]
    view = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    view.flags.writeable = False  # Numba would compile each kernel again for writable arrays
    return Strings(view, bounds - bounds[0])


def from_python(texts: Sequence[str | None]) -> pa.Array:
    """A string column. Halves of surrogate pairs, which JSON and shells let through, become `?`."""
    try:
        return pa.array(texts, pa.string(), from_pandas=True)
    except UnicodeEncodeError:
        return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def to_arrow(data: Bytes, offsets: Offsets) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data)
    )


@compiled
def row(column: Strings, index: int) -> Bytes:
    return column.data[column.offsets[index] : column.offsets[index + 1]]


@compiled
def longest(column: Strings) -> int:
    most = 0
    for index in range(len(column.offsets) - 1):
        most = max(most, column.offsets[index + 1] - column.offsets[index])
    return most


@compiled
def decode(lead: int, text: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts with the byte before `text[at]`, and where it ends."""
    if lead < 0xC2:  # Spark does not validate UTF-8
        return 0xFFFD, at
    tail = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
    point = lead & 0x3F >> tail
    for place in range(at, at + tail):
        if place == len(text) or text[place] & 0xC0 != 0x80:
            return 0xFFFD, place
        point = point << 6 | text[place] & 0x3F
    return point, at + tail


@compiled
def encode(point: int, out: Bytes, size: int) -> int:
    """Append a code point as UTF-8 at `out[size]`, and return the new size."""
    if point < 0x80:
        out[size] = point
        return size + 1
    tail = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    out[size] = (0xFF80 >> tail & 0xFF) | point >> 6 * tail
    for step in range(1, tail + 1):
        out[size + step] = 0x80 | (point >> 6 * (tail - step) & 0x3F)
    return size + tail + 1
