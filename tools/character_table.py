"""Write `src/spamspark/text/characters.npz` from Unicode 14, which Python 3.11 holds."""

import re
import sys
import unicodedata
from pathlib import Path

import numpy as np

from spamspark.text import characters as table

# Each Latin letter, then the code points in other alphabets that are drawn like it.
LOOK_ALIKES = {
    "a": "410 430 391 3b1 13aa",
    "b": "412 432 42c 44c 392 3b2 13f4",
    "c": "421 441 3f9 3f2 13df",
    "d": "500 501 13a0",
    "e": "415 435 395 3b5 13ac",
    "f": "3dc",
    "g": "50c 581 13c0",
    "h": "41d 43d 4ba 4bb 397 570 13bb",
    "i": "406 456 399 3b9 13a5",
    "j": "408 458 37f 3f3 13ab",
    "k": "41a 43a 39a 3ba 13e6",
    "l": "4c0 4cf 13de",
    "m": "41c 43c 39c 13b7",
    "n": "43f 39d 3b7 578",
    "o": "41e 43e 39f 3bf 555 585",
    "p": "420 440 3a1 3c1 13e2",
    "q": "51a 51b 566",
    "r": "433 13a1",
    "s": "405 455 54f 13da",
    "t": "422 442 3a4 3c4 13a2",
    "u": "3c5 54d 57d",
    "v": "474 475 3bd 13d9",
    "w": "51c 51d 461 3c9 13b3",
    "x": "425 445 3a7 3c7",
    "y": "423 443 4ae 4af 3a5 3b3",
    "z": "396 13c3",
}
TWINS = {int(point, 16): twin for twin, points in LOOK_ALIKES.items() for point in points.split()}
DECORATED = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|LATIN SMALL LETTER SCRIPT|PARENTHESIZED LATIN \w+ LETTER"
    r"|NEGATIVE (?:CIRCLED|SQUARED) LATIN CAPITAL LETTER) ([A-Z])"
)
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "YI ")
FOREIGN = ("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE")
# Phones and word processors put these in place of the plain marks.
TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
JOINERS = {0x200C, 0x200D, 0xFE0F}
BLANK_LETTERS = {0x034F, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x3164, 0xFFA0}


def kind_of(character: str) -> int:
    point, category = ord(character), unicodedata.category(character)
    name = unicodedata.name(character, "")
    if point in JOINERS:
        return table.JOINER
    if character.isspace() or name == "BRAILLE PATTERN BLANK":
        return table.SPACE
    if category in ("Cc", "Cf") or point in BLANK_LETTERS or "VARIATION SELECTOR" in name:
        return table.INVISIBLE
    if category == "Nd":
        return table.DIGIT
    if category[0] not in "LM":
        return table.MARK
    if name.startswith(UNSPACED):
        return table.UNSPACED
    if name.startswith("COMBINING"):
        return table.ACCENT
    if name.startswith("LATIN"):
        return table.LATIN
    return table.FOREIGN if name.startswith(FOREIGN) else table.CURSIVE


def fold(character: str) -> str:
    if decorated := DECORATED.fullmatch(unicodedata.name(character, "")):
        return decorated[1].lower()
    if character == "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}":
        return "i"
    if kind_of(character) in (table.SPACE, table.INVISIBLE, table.ACCENT):
        return " " if kind_of(character) == table.SPACE else character
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", character).casefold())
    folded = folded.translate(TYPESET)
    # The kernels size their buffers by bytes, so nothing may outgrow its own encoding.
    return folded if len(folded) <= len(character.encode(errors="replace")) else character


def cell(character: str, twin: str = "\0") -> int:
    return ord(character) | kind_of(character) << table.KIND_SHIFT | ord(twin) << table.TWIN_SHIFT


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("Run this with Python 3.11: the table is fixed at Unicode 14.")
    cells, expansions, pairs = [], [], {}
    for point in range(table.CODE_POINTS):
        folded = fold(chr(point))
        if len(folded) == 1:
            cells.append(cell(folded, TWINS.get(point, "\0")))
        else:
            cells.append(len(expansions) | table.EXPANDS << table.KIND_SHIFT)
            expansions += [*map(cell, folded), 0]
        parts = unicodedata.decomposition(chr(point)).split()
        if len(parts) == 2 and not parts[0].startswith("<"):
            letter, accent = (chr(int(part, 16)) for part in parts)
            composes = unicodedata.normalize("NFC", letter + accent) == chr(point)
            if composes and len(folded) == 1 and len(fold(letter)) == 1:
                pairs[ord(fold(letter)) << 21 | ord(accent)] = point
    # Most characters fold to themselves, so cell XOR code point makes long equal runs.
    values = np.array(cells, np.uint32) ^ np.arange(table.CODE_POINTS, dtype=np.uint32)
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    np.savez_compressed(
        Path(table.__file__).with_name("characters.npz"),
        run_values=values[starts],
        run_lengths=np.diff(starts, append=len(values)),
        expansions=np.array(expansions, np.uint32),
        pairs=np.array(sorted(pairs), np.int64),
        composed=np.array([pairs[pair] for pair in sorted(pairs)], np.uint32),
    )


if __name__ == "__main__":
    main()
