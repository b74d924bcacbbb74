"""Normalising: HTML entities, compatibility forms, case and white space, then the evasions."""

import numpy as np
import pyarrow as pa

from spamspark.compiled import compiled
from spamspark.text.buffers import (
    Bytes,
    Offsets,
    Strings,
    decode,
    encode,
    longest,
    row,
    strings,
    to_arrow,
)
from spamspark.text.characters import (
    ACCENT,
    BLANK,
    CODE_POINTS,
    CURSIVE,
    EXPANDS,
    FOREIGN,
    INVISIBLE,
    JOINER,
    MARK,
    SPACE,
    Cells,
    Characters,
    characters,
    code,
    kind,
)
from spamspark.text.entities import AMPERSAND, entity
from spamspark.text.evasion import join_spaced_letters, undo_digits, undo_look_alikes

# Blanks lie before and after the text, so that kernels look around with no bounds checks.
MARGIN = 8


@compiled
def workspace(column: Strings) -> Cells:
    """Room for `normalise_into` to work on any row of `column`."""
    return np.empty(longest(column) + 3 * MARGIN, np.uint32)


@compiled
def _hangul_syllable(before: int, point: int) -> int:
    """What Korean letters compose to, by the arithmetic of the Unicode standard, or else 0."""
    if 0x1100 <= before <= 0x1112 and 0x1161 <= point <= 0x1175:
        return 0xAC00 + ((before - 0x1100) * 21 + point - 0x1161) * 28
    if 0xAC00 <= before <= 0xD7A3 and (before - 0xAC00) % 28 == 0 and 0x11A8 <= point <= 0x11C2:
        return before + point - 0x11A7
    return 0


@compiled
def _append(cell: int, table: Characters, out: Cells, size: int) -> int:
    """Append a folded character, unless it is invisible or merges with the one before."""
    before = out[size - 1]
    if kind(cell) == INVISIBLE:
        return size
    if kind(cell) == JOINER:
        after_emoji = kind(before) in (MARK, JOINER) and code(before) >= 0x2000
        if not (after_emoji or kind(before) == CURSIVE):
            return size
    elif kind(cell) == CURSIVE:
        syllable = np.int64(_hangul_syllable(code(before), code(cell)))
        if syllable:
            out[size - 1] = table.cells[syllable]
            return size
    elif kind(cell) == ACCENT:
        pair = np.int64(code(before)) << 21 | code(cell)
        found = np.searchsorted(table.pairs, pair)
        if found < len(table.pairs) and table.pairs[found] == pair:
            out[size - 1] = table.cells[table.composed[found]]
            return size
        if code(before) < 0x80:  # struck-out and smothered letters
            return size
    out[size] = cell
    return size + 1


@compiled
def _fold(text: Bytes, table: Characters, out: Cells) -> tuple[int, bool]:
    """Decode and fold `text`. Return where it ends, and whether it has look-alike scripts."""
    cells = table.cells
    size, at, foreign = MARGIN, 0, False
    while at < len(text):
        point = int(np.int64(text[np.uint64(at)]))
        at += 1
        if (point < 0x80) & (point != AMPERSAND):
            cell = cells[np.uint64(point)]
            out[np.uint64(size)] = cell
            size += kind(cell) != INVISIBLE
            continue
        point, at = entity(text, at) if point == AMPERSAND else decode(point, text, at)
        cell = cells[point if point < CODE_POINTS else 0xFFFD]
        foreign |= kind(cell) == FOREIGN
        if kind(cell) == EXPANDS:
            part = np.int64(code(cell))
            while table.expansions[part]:
                size = _append(table.expansions[part], table, out, size)
                part += 1
        elif kind(cell) in (ACCENT, JOINER, INVISIBLE, CURSIVE):
            size = _append(cell, table, out, size)
        else:
            out[size] = cell
            size += 1
    return size, foreign


@compiled
def _squeeze(cells: Cells, end: int) -> int:
    """Drop invisible cells. Leave one blank between words, and none at either end."""
    text, loose = cells[MARGIN - 1 : end], False
    for at in range(len(text) - 1):  # a quick look first, which the compiler vectorises
        following = kind(text[at + 1])
        loose |= (following == INVISIBLE) | ((following == SPACE) & (kind(text[at]) == SPACE))
    if not loose:
        return end - (end > MARGIN and kind(cells[end - 1]) == SPACE)
    size, after_blank = MARGIN, True
    for cell in cells[MARGIN:end]:
        blank = kind(cell) == SPACE
        cells[np.uint64(size)] = cell
        size += (kind(cell) != INVISIBLE) & (not (blank & after_blank))
        after_blank = blank
    return size - (after_blank and size > MARGIN)


@compiled
def normalise_into(text: Bytes, table: Characters, cells: Cells) -> Cells:
    """Normalise one text in `cells`. Return a view of it, with one blank at each end."""
    cells[:MARGIN] = BLANK
    end, foreign = _fold(text, table, cells)
    cells[end : end + MARGIN] = BLANK
    join_spaced_letters(cells, MARGIN, end)
    end = _squeeze(cells, end)
    cells[end] = BLANK
    view = cells[MARGIN - 1 : end + 1]
    if foreign:
        undo_look_alikes(view, table.cells)
    undo_digits(view)
    return view


@compiled
def _normalise_all(column: Strings, table: Characters) -> tuple[Bytes, Offsets]:
    cells = workspace(column)
    offsets = np.zeros_like(column.offsets)
    out = np.empty(4 * (column.offsets[-1] - column.offsets[0]), np.uint8)
    size = 0
    for index in range(len(offsets) - 1):
        for cell in normalise_into(row(column, index), table, cells)[1:-1]:
            size = encode(code(cell), out, size)
        offsets[index + 1] = size
    return out[:size].copy(), offsets


def normalise(texts: pa.Array) -> pa.LargeStringArray:
    """Each text as every method sees it."""
    return to_arrow(*_normalise_all(strings(texts), characters()))
