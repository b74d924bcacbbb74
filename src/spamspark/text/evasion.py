"""Repairs for disguised words. Each works in place, and leaves honest text alone."""

import numpy as np

from spamspark.compiled import compiled
from spamspark.text.characters import (
    DIGIT,
    FOREIGN,
    INVISIBLE,
    KIND_SHIFT,
    LATIN,
    MARK,
    SPACE,
    TWIN_SHIFT,
    Cells,
    code,
    in_word,
    kind,
)

# Three one-letter words in a row are honest in Czech, Russian and text speak ("u r a").
SPACED_LETTERS = 4
DOTTED_LETTERS = 3

LETTER_FOR_DIGIT = np.frombuffer(b"oi\0eas\0t\0\0", np.uint8).astype(np.uint32)
CYRILLIC_FOR_LATIN = np.zeros(128, np.uint32)
CYRILLIC_FOR_LATIN[list(b"abcehkmoptxy")] = [
    *(0x430, 0x432, 0x441, 0x435, 0x43D, 0x43A, 0x43C, 0x43E, 0x440, 0x442, 0x445, 0x443)
]


@compiled
def _word_end(cells: Cells, at: int) -> int:
    while in_word(cells[at]):
        at += 1
    return at


@compiled
def _spaced_run(cells: Cells, start: int) -> tuple[int, int]:
    """Count the lone characters from `start` with one separator between, and the letters."""
    separator = cells[start + 1]
    count, letters, at = 1, 1, start
    while cells[at + 1] == separator and in_word(cells[at + 2]) and not in_word(cells[at + 3]):
        at += 2
        count += 1
        letters += kind(cells[at]) <= FOREIGN
    return count, letters


@compiled
def _may_be_spaced(cells: Cells) -> bool:
    """Most texts are not, and the compiler makes this check many characters at a time."""
    found = False
    for at in range(len(cells) - 6):
        letters = (kind(cells[at + 1]) <= FOREIGN) & in_word(cells[at + 3]) & in_word(cells[at + 5])
        edges = (kind(cells[at]) > DIGIT) & (kind(cells[at + 6]) > DIGIT)
        found |= letters & edges & (cells[at + 2] == cells[at + 4]) & (kind(cells[at + 2]) > DIGIT)
    return found


@compiled
def join_spaced_letters(cells: Cells, start: int, end: int) -> None:
    """`f r e e` and `f.r.e.e` become `free`. Invisible cells fill the room this frees."""
    if not _may_be_spaced(cells[start - 1 : end + 1]):
        return
    done = 0
    # One bit for each of the last seven characters, set if it is part of a word.
    recent = 0
    for ahead in range(start, end + 1):
        recent = (recent << 1 | in_word(cells[np.uint64(ahead)])) & 0x7F
        if recent != 0b0101010:
            continue
        first = ahead - 5
        gap = cells[first + 1]
        if first < done or kind(cells[first]) > FOREIGN or kind(gap) not in (SPACE, MARK):
            continue
        count, letters = _spaced_run(cells, first)
        if letters >= (SPACED_LETTERS if kind(gap) == SPACE else DOTTED_LETTERS):
            done = first + 2 * count - 1
            for step in range(count):
                cells[first + step] = cells[first + 2 * step]
            cells[first + count : done] = INVISIBLE << KIND_SHIFT


@compiled
def _census(cells: Cells) -> tuple[int, int, int]:
    """Count Latin letters, their look-alikes, and letters that are plainly not Latin."""
    latin = twins = plain = 0
    for cell in cells:
        latin += kind(cell) == LATIN
        twins += kind(cell) == FOREIGN and cell >> TWIN_SHIFT != 0
        plain += kind(cell) == FOREIGN and cell >> TWIN_SHIFT == 0
    return latin, twins, plain


@compiled
def _to_cyrillic(word: Cells, table: Cells) -> None:
    """Repair a Cyrillic word, provided that each Latin letter in it is a look-alike."""
    for cell in word:
        if kind(cell) == LATIN and (code(cell) >= 128 or not CYRILLIC_FOR_LATIN[code(cell)]):
            return
        if kind(cell) == FOREIGN and not 0x400 <= code(cell) < 0x530:
            return
    for at, cell in enumerate(word):
        if kind(cell) == LATIN:
            word[at] = table[CYRILLIC_FOR_LATIN[code(cell)]]


@compiled
def undo_look_alikes(cells: Cells, table: Cells) -> None:
    """Give each word of mixed alphabets the one alphabet that can spell all of it."""
    all_latin, all_twins, all_plain = _census(cells)
    # A word made only of look-alikes is honest Russian, unless the whole text is Latin.
    latin_text = all_plain == 0 and all_latin >= all_twins
    start = 1
    while start < len(cells):
        end = _word_end(cells, start)
        word = cells[start:end]
        latin, twins, plain = _census(word)
        if plain == 0 and twins and (latin or latin_text):
            for at, cell in enumerate(word):
                if kind(cell) == FOREIGN:
                    word[at] = cell >> TWIN_SHIFT | LATIN << KIND_SHIFT
        elif plain and latin:
            _to_cyrillic(word, table)
        start = end + 1


@compiled
def _digits_are_letters(word: Cells) -> bool:
    """Tell `fr33` and `v1agra` from `mp3`, `10mins`, `win7` and `a4f81c`."""
    letters = run = 0
    inside = False
    for cell in word:
        if kind(cell) == LATIN:
            inside |= letters > 0 and run > 0
            letters += 1
            run = 0
        elif kind(cell) == DIGIT and code(cell) < 128 and LETTER_FOR_DIGIT[code(cell) - 48]:
            run += 1
            if run > 2:
                return False
        else:
            return False
    if len(word) < 4 or letters < 2 or 5 * letters < 2 * len(word):
        return False
    # At an edge a digit is usually a number, so only the commonest disguises count there.
    first, before, last = code(word[0]), code(word[-2]), code(word[-1])
    leading_zero = first == 48 and kind(word[1]) == LATIN
    trailing = last in (48, 51) and (run == 1 or before == last)
    return inside or leading_zero or trailing


@compiled
def undo_digits(cells: Cells) -> None:
    """`fr33` becomes `free`."""
    mixed = False  # a quick look first, as in `_may_be_spaced`
    for at in range(len(cells) - 1):
        here, following = kind(cells[at]), kind(cells[at + 1])
        mixed |= (min(here, following) == LATIN) & (max(here, following) == DIGIT)
    end = 0
    for at in range(len(cells) if mixed else 0):
        if kind(cells[at]) != DIGIT or at < end:
            continue
        start = at
        while in_word(cells[start - 1]):
            start -= 1
        end = _word_end(cells, at)
        if _digits_are_letters(cells[start:end]):
            for place in range(at, end):
                if kind(cells[place]) == DIGIT:
                    cells[place] = LETTER_FOR_DIGIT[code(cells[place]) - 48] | LATIN << KIND_SHIFT
