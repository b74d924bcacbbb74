"""Tokenising. A token is a word, a punctuation mark, or one character of an unspaced script."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Bytes, Offsets, Strings, encode, row, strings, to_arrow
from spamspark.text.characters import DIGIT, JOINER, Characters, characters, code, in_word, kind
from spamspark.text.normalise import normalise_into, workspace

LINK = r"(?i)\b(?:(?:https?|ftp)://|www\.)[!#-;=?-~]+"
IN_ITS_PLACE = {"mark": " xlink ", "remove": " "}


@compiled
def in_token(cell: int) -> bool:
    return kind(cell) < JOINER


@compiled
def ends_token(cell: int, following: int) -> bool:
    return in_token(cell) & (not (in_word(cell) & in_word(following)))


@compiled
def _tokenise(column: Strings, table: Characters, squeeze: bool) -> tuple[Bytes, Offsets, Offsets]:
    room = column.offsets[-1] - column.offsets[0]
    scratch = workspace(column)
    data = np.empty(4 * room, np.uint8)
    token_ends = np.zeros(room + 1, np.int64)
    row_ends = np.zeros_like(column.offsets)
    size = count = 0
    for index in range(len(row_ends) - 1):
        cells = normalise_into(row(column, index), table, scratch)
        for at in range(1, len(cells) - 1):
            third = squeeze and at > 2 and cells[at] == cells[at - 1] == cells[at - 2]
            if in_token(cells[at]) and not (third and kind(cells[at]) < DIGIT):
                size = encode(48 if kind(cells[at]) == DIGIT else code(cells[at]), data, size)
            if ends_token(cells[at], cells[at + 1]):
                count += 1
                token_ends[count] = size
        row_ends[index + 1] = count
    return data[:size].copy(), token_ends[: count + 1].copy(), row_ends


def tokenise(texts: pa.Array, links: str = "keep", squeeze: bool = False) -> pa.LargeListArray:
    """The tokens of each normalised text. Digits become 0, so a number keeps only its shape.

    `squeeze` cuts runs of one letter to two.
    """
    if links != "keep":
        texts = pc.replace_substring_regex(texts.cast(pa.large_string()), LINK, IN_ITS_PLACE[links])
    data, token_ends, row_ends = _tokenise(strings(texts), characters(), squeeze)
    return pa.LargeListArray.from_arrays(row_ends, to_arrow(data, token_ends))


def words_of(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """The tokens that are not punctuation or symbols, and the row that each comes from."""
    tokens = tokenise(texts)
    is_word = pc.utf8_is_alnum(pc.utf8_slice_codeunits(tokens.values, 0, 1))
    return tokens.values.filter(is_word), tokens.value_parent_indices().filter(is_word).to_numpy()
