"""What each Unicode character is, and what it folds to.

The table is package data, written by `tools/character_table.py`, so that features do not
depend on the Unicode version of the Python that happens to run them. Stored models rely on
it: changing it changes the model format.

A *cell* is one character packed into 32 bits: the folded code point (21 bits), its kind
(4 bits), and the ASCII letter that it looks like, if any (7 bits).
"""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamspark.compiled import compiled

Cells = NDArray[np.uint32]

# Kinds up to DIGIT make up words, and kinds up to FOREIGN are letters of alphabets.
LATIN = 0
FOREIGN = 1  # Cyrillic, Greek, Armenian and Cherokee, which hold look-alikes of Latin letters
CURSIVE = 2  # every other script that is written with spaces
ACCENT = 3
DIGIT = 4
UNSPACED = 5  # Chinese, Japanese, Thai and the like: each character is a token
MARK = 6  # punctuation, symbols and emoji
JOINER = 7  # invisible, but part of honest emoji, Persian and Indic text
SPACE = 8
INVISIBLE = 9
EXPANDS = 10  # the code point field is an index into `expansions`

CODE_MASK = (1 << 21) - 1
KIND_SHIFT = 21
TWIN_SHIFT = 25
CODE_POINTS = 0x110000
BLANK = ord(" ") | SPACE << KIND_SHIFT


class Characters(NamedTuple):
    """The tables that the kernels look characters up in."""

    cells: Cells  # by code point
    expansions: Cells  # runs of cells, each ended by a zero
    pairs: NDArray[np.int64]  # sorted (letter << 21 | accent)
    composed: Cells  # the code point that each pair composes to


@functools.cache
def characters() -> Characters:
    """Load the table, once for each process."""
    with resources.files(__package__).joinpath("characters.npz").open("rb") as file:
        stored = dict(np.load(file))
    cells = np.repeat(stored["run_values"], stored["run_lengths"])
    cells ^= np.arange(CODE_POINTS, dtype=np.uint32)
    return Characters(cells, stored["expansions"], stored["pairs"], stored["composed"])


@compiled
def kind(cell: int) -> int:
    return (cell >> KIND_SHIFT) & 15


@compiled
def code(cell: int) -> int:
    return cell & CODE_MASK


@compiled
def in_word(cell: int) -> bool:
    return kind(cell) <= DIGIT
