"""HTML entities, which comment and SMS exports leave in their text."""

import numpy as np

from spamspark.compiled import compiled
from spamspark.text.buffers import Bytes

AMPERSAND, HASH, SEMICOLON = b"&#;"
LONGEST = 8
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'", "nbsp": " ", "pound": "£"}
NAMES = np.array([int.from_bytes(name.encode()) for name in _NAMED])
POINTS = np.array([ord(character) for character in _NAMED.values()])


@compiled
def _number(digits: Bytes, base: int) -> int:
    value = 0
    for byte in digits:
        digit = byte - 48 if 48 <= byte <= 57 else (byte | 32) - 87 if byte >= 65 else base
        if digit >= base:
            return 0
        value = value * base + digit
    return value


@compiled
def entity(text: Bytes, at: int) -> tuple[int, int]:
    """The character that the `&` before `text[at]` stands for, and where its entity ends."""
    name = 0
    for end in range(at, min(at + LONGEST + 1, len(text))):
        if text[end] != SEMICOLON:
            name = name << 8 | text[end]
            continue
        if text[at] == HASH:
            is_hex = text[at + 1] | 32 == 120
            point = _number(text[at + 1 + is_hex : end], 16 if is_hex else 10)
            if point and not 0xD800 <= point < 0xE000:
                return point, end + 1
        for index in range(len(NAMES)):
            if NAMES[index] == name:
                return POINTS[index], end + 1
        break
    return AMPERSAND, at
