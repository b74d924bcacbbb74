"""Numbering the distinct tokens of one normalised text, so that each can be named or removed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Bytes, encode
from spamspark.text.characters import Cells, code
from spamspark.text.tokens import ends_token, in_token

Numbers = NDArray[np.int32]
U64 = np.uint64
LONGEST_NAME = 40  # characters shown of a word
WORD = np.frombuffer(b"word ", np.uint8)
NAME_BYTES = len(WORD) + 4 * LONGEST_NAME


class Words(NamedTuple):
    token_of_cell: Numbers  # a blank belongs to the token before it
    word_of_token: Numbers
    ends: Numbers  # the last cell of each token
    hashes: NDArray[np.uint64]  # of each token
    firsts: Numbers  # each word's first token
    slots: Numbers  # a hash table of the words


@compiled
def words_for(size: int) -> Words:
    """Room for a text of this many cells."""
    room = np.empty((4, size), np.int32)
    return Words(
        room[0], room[1], room[2], np.empty(size, U64), room[3], np.empty(4 * size, np.int32)
    )


@compiled
def number_words(cells: Cells, words: Words) -> int:
    """Fill in `words`, and return how many are distinct."""
    token_of_cell, word_of_token, ends, hashes, firsts, slots = words
    tokens, value = 0, U64(0)
    for at in range(1, len(cells) - 1):
        cell = cells[U64(at)]
        value = (value + U64(code(cell))) * U64(0x9E3779B97F4A7C15)
        hashes[U64(tokens)], ends[U64(tokens)] = value, at
        token_of_cell[U64(at)] = max(tokens - (not in_token(cell)), 0)
        is_last = ends_token(cell, cells[U64(at + 1)])
        tokens += is_last
        value &= U64(0) - U64(in_token(cell) & (not is_last))
    token_of_cell[0], token_of_cell[len(cells) - 1] = 0, max(tokens - 1, 0)
    size, count = 2, 0
    while size < 2 * tokens:
        size *= 2
    slots[:size] = -1
    for token in range(tokens):
        slot = hashes[token] >> U64(36) & U64(size - 1)
        while slots[slot] >= 0 and hashes[firsts[slots[slot]]] != hashes[token]:
            slot = slot + U64(1) & U64(size - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, token
            count += 1
        word_of_token[token] = slots[slot]
    return count


@compiled
def write_bytes(data: Bytes, out: Bytes, size: int) -> int:
    for at, byte in enumerate(data):
        out[size + at] = byte
    return size + len(data)


@compiled
def write_name(cells: Cells, words: Words, word: int, out: Bytes, size: int) -> int:
    """Append `word` and the word itself, and return the new size."""
    token = words.firsts[word]
    start = words.ends[token - 1] + 1 if token else 1
    while not in_token(cells[start]):
        start += 1
    size = write_bytes(WORD, out, size)
    for at in range(start, min(words.ends[token] + 1, start + LONGEST_NAME)):
        size = encode(code(cells[at]), out, size)
    return size
