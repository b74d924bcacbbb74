"""Looking tokens up in a fixed set of words. Arrow would build its table again for each batch."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Offsets, strings

Hashes = NDArray[np.uint64]
Numbers = NDArray[np.int32]

U64 = np.uint64
SLOTS_FOR_A_WORD = 4


@compiled
def _hashes(eights: Hashes, offsets: Offsets) -> Hashes:
    """`eights[at]` is the eight bytes from `at` on. No hash is 0, which marks an empty slot."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for index in range(len(hashes)):
        start, end = offsets[index], offsets[index + 1]
        value = U64(end - start) * U64(0xBF58476D1CE4E5B9)
        for at in range(start, end, 8):
            value += eights[at] & ~U64(0) >> U64(8 * max(8 - (end - at), 0))
            value = (value ^ value >> U64(32)) * U64(0x9E3779B97F4A7C15)
            value ^= value >> U64(29)
        hashes[index] = value | U64(1)
    return hashes


def hashed(words: pa.Array) -> Hashes:
    """Stored baselines rely on these values."""
    data, offsets = strings(words)
    padded = np.append(data, np.zeros(8, np.uint8))
    return _hashes(np.ndarray((len(data) + 1,), "<u8", padded, strides=(1,)), offsets)


@compiled
def _slots(keys: Hashes, hashes: Hashes, fill: bool) -> Numbers:
    """Where each hash stands, or else the empty slot that it would take."""
    found, mask = np.empty(len(hashes), np.int32), U64(len(keys) - 1)
    for index, value in enumerate(hashes):
        slot = value >> U64(32) & mask
        while (keys[slot] != value) & (keys[slot] != 0):
            slot = slot + U64(1) & mask
        if fill:
            keys[slot] = value
        found[index] = slot
    return found


class WordIndex(NamedTuple):
    """Words are told apart by 63 bits of hash, so one look-up in 10^13 might err."""

    keys: Hashes
    values: Numbers

    @classmethod
    def of(cls, words: pa.Array, values: Numbers, missing: int) -> "WordIndex":
        size = 1 << (SLOTS_FOR_A_WORD * len(words)).bit_length()
        index = cls(np.zeros(size, np.uint64), np.full(size, missing, np.int32))
        index.values[_slots(index.keys, hashed(words), True)] = values
        return index

    def find(self, tokens: pa.Array) -> Numbers:
        return self.values.take(_slots(self.keys, hashed(tokens), False))
