"""MinHash signatures of a text's letters, whatever its case, digits, spacing and punctuation."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Strings, row, strings
from spamspark.text.characters import ACCENT, UNSPACED, Characters, characters, code, kind
from spamspark.text.normalise import normalise_into, workspace

# Two texts that share a part J of their runs of 8 letters agree on a band with a chance of
# 1 - (1 - J^8)^12: 99.9% at J = 0.9, 72% at 0.75, 5% at 0.5 and 0.08% at 0.3.
BANDS, HASHES_IN_A_BAND = 12, 8
KEYS = pa.schema({"group": pa.int64(), "bands": pa.list_(pa.int64())})
U32, U64 = np.uint32, np.uint64
GOLDEN = U64(0x9E3779B97F4A7C15)
LONG_RUN = 16  # letters: each step shifts 4 of the 64 bits out of the window
SHORT_RUN = 8


@compiled
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ value >> U64(31)) * U64(0xBF58476D1CE4E5B9)
    return value ^ value >> U64(29)


@compiled
def _keys(texts: Strings, table: Characters) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    scratch, size = workspace(texts), len(texts.offsets) - 1
    groups, bands = np.empty(size, U64), np.empty((size, BANDS), U64)
    hashes = BANDS * HASHES_IN_A_BAND
    multipliers = np.array([U32(_mix(U64(n + 1) * GOLDEN) | U64(1)) for n in range(hashes)])
    signature = np.empty(hashes, U32)
    for index in range(size):
        letters = 0
        cells = normalise_into(row(texts, index), table, scratch)
        for cell in cells:
            cells[U64(letters)] = code(cell)
            letters += (kind(cell) <= ACCENT) | (kind(cell) == UNSPACED)
        long, short, least = U64(0), U64(0), ~U64(0)
        signature[:] = ~U32(0)
        for at in range(letters):
            letter = U64(cells[at]) * GOLDEN
            long = (long << U64(64 // LONG_RUN)) + letter
            short = (short << U64(64 // SHORT_RUN)) + letter
            if at + 1 >= min(LONG_RUN, letters):
                least = min(least, _mix(long))
            if at + 1 >= min(SHORT_RUN, letters):
                run = U32(_mix(short) >> U64(32))
                for n in range(hashes):
                    signature[n] = min(signature[n], U32(run * multipliers[n]))
        groups[index] = least
        for band in range(BANDS):
            key = U64(band + 1)
            for value in signature[band * HASHES_IN_A_BAND : (band + 1) * HASHES_IN_A_BAND]:
                key = _mix((key + U64(value)) * GOLDEN)
            bands[index, band] = key
    return groups, bands


def with_keys(batch: pa.Table) -> pa.Table:
    """Add `bands`, and `group`: the smallest hash among each text's runs of 16 letters.

    Texts with the same letters have the same keys. Others share a group as often as they share
    those runs. A text with no letters has no bands.
    """
    groups, bands = (keys.view(np.int64) for keys in _keys(strings(batch["text"]), characters()))
    has_letters = groups != -1
    offsets = np.append(0, has_letters.cumsum() * BANDS).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, bands[has_letters].ravel())
    return batch.append_column(KEYS[0], pa.array(groups)).append_column(KEYS[1], lists)
