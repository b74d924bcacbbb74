"""The ways that spammers disguise words, for testing a model and for training one."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Bytes, Offsets, Strings, encode, row, strings, to_arrow
from spamspark.text.word_index import hashed

DISGUISES = ("spacing", "look-alikes", "digits", "invisible", "typos")
SPACING, LOOK_ALIKES, DIGITS, INVISIBLE, TYPOS = range(5)
WORDS_DISGUISED = 0.5  # the share of those with at least SHORTEST letters, from A to Z
SHORTEST = 4
LETTERS_CHANGED = 0.5  # in each, the share of those that can be
BETWEEN_LETTERS = np.array([*b"   .-_*"])
UNSEEN = np.array([0x200B, 0x200C, 0x200D, 0x2060, 0xFEFF, 0xAD])


def _swaps(letters: bytes, points: list[int]) -> NDArray[np.int64]:
    table = np.arange(128)
    table[list(letters)] = points
    return table


# Cyrillic, but for the Greek v and N.
_SMALL = [0x430, 0x441, 0x435, 0x456, 0x458, 0x43E, 0x440, 0x455, 0x3BD, 0x445, 0x443]
_CAPITAL = [0x410, 0x412, 0x421, 0x415, 0x41D, 0x41A, 0x41C, 0x39D, 0x41E, 0x420, 0x422, 0x425]
TWINS = _swaps(b"aceijopsvxyABCEHKMNOPTX", _SMALL + _CAPITAL)
NUMERALS = _swaps(b"aeilostAEILOST", [*b"43110574311057"])


@compiled
def _draw(state: NDArray[np.uint64]) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float((state[0] >> np.uint64(11)) / 2**53)


@compiled
def _word(word: Bytes, how: int, state: NDArray[np.uint64], out: Bytes, size: int) -> int:
    between = BETWEEN_LETTERS[int(_draw(state) * len(BETWEEN_LETTERS))]
    slip, place = int(_draw(state) * 4), 1 + int(_draw(state) * (len(word) - 2))
    for at in range(len(word)):
        point, changes = int(np.int64(word[at])), _draw(state) < LETTERS_CHANGED
        if how == SPACING and at:
            size = encode(between, out, size)
        elif how == INVISIBLE and at and changes:
            size = encode(UNSEEN[int(_draw(state) * len(UNSEEN))], out, size)
        elif how in (LOOK_ALIKES, DIGITS) and changes:
            point = TWINS[point] if how == LOOK_ALIKES else NUMERALS[point]
        elif how == TYPOS and slip == 0 and at in (place, place + 1):  # swapped
            point = int(np.int64(word[2 * place + 1 - at]))
        elif how == TYPOS and at == place:
            if slip == 1:  # dropped
                continue
            if slip == 2:  # doubled
                size = encode(point, out, size)
            else:  # mistyped
                point = ord("a") + int(_draw(state) * 26)
        size = encode(point, out, size)
    return size


@compiled
def _disguised(
    texts: Strings, ways: NDArray[np.int64], seeds: NDArray[np.uint64]
) -> tuple[Bytes, Offsets]:
    out = np.empty(4 * (texts.offsets[-1] - texts.offsets[0]), np.uint8)
    offsets, size = np.zeros_like(texts.offsets), 0
    for index, how in enumerate(ways):
        text, state, start = row(texts, index), seeds[index : index + 1], 0
        while start < len(text):
            end = start
            while end < len(text) and ord("a") <= text[end] | 32 <= ord("z"):
                end += 1
            if end - start >= SHORTEST and _draw(state) < WORDS_DISGUISED:
                size = _word(text[start:end], how, state, out, size)
            else:
                end = max(end, start + 1)
                for at in range(start, end):
                    out[size] = text[at]
                    size += 1
            start = end
        offsets[index + 1] = size
    return out[:size].copy(), offsets


def _seeds(texts: pa.Array, seed: int) -> NDArray[np.uint64]:
    """Each text has its own, so that its disguise does not depend on its batch."""
    return hashed(texts) + np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)


def disguised(texts: pa.Array, how: str, seed: int) -> pa.Array:
    ways = np.full(len(texts), DISGUISES.index(how))
    return to_arrow(*_disguised(strings(texts), ways, _seeds(texts, seed)))


def mixed(texts: pa.Array, seed: int) -> pa.Array:
    """Each text in one of the disguises."""
    seeds = _seeds(texts, ~seed)
    ways = (seeds >> np.uint64(32)).astype(np.int64) % len(DISGUISES)
    return to_arrow(*_disguised(strings(texts), ways, seeds))
