"""Splitting messages so that copies of one text stay together."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import Column
from pyspark.sql import functions as F

from spamspark.compiled import compiled
from spamspark.text.buffers import Strings, row, strings
from spamspark.text.characters import ACCENT, UNSPACED, Characters, characters, code, kind
from spamspark.text.normalise import normalise_into, workspace

GROUP = pa.field("group", pa.int64())
U64 = np.uint64
SHINGLE = 16  # letters: each step shifts 4 of the 64 bits out of the window


@compiled
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ value >> U64(31)) * U64(0xBF58476D1CE4E5B9)
    return value ^ value >> U64(29)


@compiled
def _groups(texts: Strings, table: Characters) -> NDArray[np.uint64]:
    scratch = workspace(texts)
    groups = np.empty(len(texts.offsets) - 1, np.uint64)
    for index in range(len(groups)):
        letters = 0
        cells = normalise_into(row(texts, index), table, scratch)
        for cell in cells:
            cells[U64(letters)] = code(cell)
            letters += (kind(cell) <= ACCENT) | (kind(cell) == UNSPACED)
        window, least = U64(0), ~U64(0)
        for at in range(letters):
            window = (window << U64(64 // SHINGLE)) + U64(cells[at]) * U64(0x9E3779B97F4A7C15)
            if at + 1 >= min(SHINGLE, letters):
                least = min(least, _mix(window))
        groups[index] = least
    return groups


def with_group(batch: pa.Table) -> pa.Table:
    """Add `group`: the smallest hash among each text's runs of 16 letters (one MinHash).

    Texts with the same letters, whatever their case, digits, spacing and punctuation, always
    share a group. Other near-duplicates share one as often as they share those runs.
    """
    groups = _groups(strings(batch["text"]), characters())
    return batch.append_column(GROUP, pa.array(groups.view(np.int64)))


def fold_of(folds: int, seed: int, purpose: str, by: str = "group") -> Column:
    """Each message's fold. Splits made for different purposes are independent."""
    return F.pmod(F.xxhash64(by, F.lit(seed), F.lit(purpose)), F.lit(folds)).cast("int")
