"""Cutting a text file between records, so that tasks can read its parts side by side."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.ingest.entry import LARGEST_MESSAGE, Entry

NONE = -1
FIELD_START, UNQUOTED, QUOTED, ESCAPED, CLOSED = range(5)
MODE, QUOTE_LINE = 0, -1  # two slots of the scanner's state, which lasts from one chunk to the next


class Dialect(NamedTuple):
    """Each is a byte, or NONE."""

    separator: int = NONE
    quote: int = NONE
    escape: int = NONE
    padding: int = NONE  # passed over at the start of a field


class Span(NamedTuple):
    """Whole records. One that is over the size limit is a span by itself."""

    start: int
    end: int
    first: int  # how many records, blank ones aside, come before
    too_large: bool


class BadQuoteError(ValueError):
    """The quoted field that opens on this line does not end where a field can."""


@compiled
def _is_content(byte: int) -> bool:
    return (byte != 32) & ((byte < 9) | (byte > 13))


@compiled
def _scan(
    chunk: NDArray[np.uint8], offset: int, dialect: Dialect, size: int, state: NDArray[np.int64]
) -> tuple[list[tuple[int, int, bool]], bool]:
    """Find cuts, each an offset, the records before it, and whether it ends an oversized one."""
    mode, filled, records, record_start, span_start, line, quote_line = state
    cuts = [(0, 0, False)][:0]
    well_formed = True
    for at, byte in enumerate(chunk):
        line += byte == 10
        if mode == ESCAPED:
            mode, filled = QUOTED, 1
        elif mode == QUOTED:
            mode = CLOSED if byte == dialect.quote else ESCAPED if byte == dialect.escape else mode
            filled |= (mode == QUOTED) & _is_content(byte)
        elif byte == dialect.separator:
            mode = FIELD_START
        elif byte == 10 or byte == 13:
            end = offset + at + 1
            too_large = end - record_start > LARGEST_MESSAGE + 1
            if too_large:
                cuts.append((record_start, records, False))
            records += filled
            if too_large or end - span_start >= size:
                cuts.append((end, records, too_large))
                span_start = end
            mode, filled, record_start = FIELD_START, 0, end
        elif byte == dialect.quote and mode != UNQUOTED:
            filled |= mode == CLOSED
            quote_line = line if mode == FIELD_START else quote_line
            mode = QUOTED
        elif mode == CLOSED and byte != 32:
            well_formed = False
            break
        elif mode != CLOSED and byte != dialect.padding:
            mode = UNQUOTED
            filled |= _is_content(byte)
    state[:] = mode, filled, records, record_start, span_start, line, quote_line
    return cuts, well_formed


def spans(entry: Entry, dialect: Dialect, size: int) -> list[Span]:
    """Check the quoting of the whole file, and cut it into spans of about `size` bytes."""
    offset = 3 if entry.read(0, 3) == b"\xef\xbb\xbf" else 0
    state = np.array([FIELD_START, 0, 0, offset, offset, 1, 1])
    cuts = [(offset, 0, False)]
    with open(entry.path, "rb") as file:
        file.seek(offset)
        while True:
            chunk = file.read(1 << 22)
            found, fine = _scan(
                np.frombuffer(chunk or b"\n", np.uint8), offset, dialect, size, state
            )
            if not fine or (not chunk and state[MODE] != FIELD_START):
                raise BadQuoteError(state[QUOTE_LINE])
            cuts += found
            offset += len(chunk)
            if not chunk:
                break
    cuts.append((offset, 0, False))
    pairs = itertools.pairwise(cuts)
    return [
        Span(start, end, first, large)
        for (start, first, _), (end, _, large) in pairs
        if end > start
    ]
