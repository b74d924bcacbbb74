"""Kernels that turn IP networks and domains into 64-bit keys, in a list or in a text.

An IPv4 address is read as the IPv6 one that it maps to. The standard library's parser would take
several seconds over a list of a million, and cannot find addresses in text.
"""

import numpy as np
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Bytes, Strings, row

Keys = NDArray[np.uint64]
U64 = np.uint64
DOT, COLON, SLASH, AT, NEWLINE, SPACE = b".:/@\n "
BITS, V4_START = 128, 96
DOMAIN, INVALID = -1, -2  # in place of a prefix length
LONGEST_NAME = 253
STRIDE = 128  # bytes of text that are passed over together if they hold no name


def _among(allowed: bytes) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(allowed + allowed.upper()))


IN_LABEL = _among(b"abcdefghijklmnopqrstuvwxyz0123456789-_")
IN_RUN = IN_LABEL | _among(b".:")
PADDING = _among(b" \t\r\"',")
COMMENT = _among(b"#;")
HEX = np.array([int(chr(n), 16) if chr(n) in "0123456789abcdefABCDEF" else -1 for n in range(256)])


@compiled
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state ^ value) * U64(0x9E3779B97F4A7C15)
    return (state ^ state >> U64(32)) * U64(0xBF58476D1CE4E5B9)


@compiled
def _number(text: Bytes, most: int) -> int:
    """Up to three decimal digits, or else -1."""
    value = 0
    for byte in text[:3]:
        if not 48 <= byte <= 57:
            return -1
        value = 10 * value + int(np.int64(byte)) - 48
    return value if 0 < len(text) <= 3 and value <= most else -1


@compiled
def _v4(text: Bytes) -> int:
    value = parts = start = 0
    for at in range(len(text) + 1):
        if at == len(text) or text[at] == DOT:
            part = _number(text[start:at], 255)
            if part < 0:
                return -1
            value, parts, start = value << 8 | part, parts + 1, at + 1
    return value if parts == 4 else -1


@compiled
def _address(text: Bytes) -> tuple[int, np.uint64, np.uint64]:
    """Where its own bits start, or INVALID, and its two halves."""
    high = low = front_high = front_low = U64(0)
    short = _v4(text)
    if short >= 0:
        return V4_START, high, U64(0xFFFF << 32 | short)
    groups, gap, at = 0, -1, 0
    while at < len(text) and groups <= 8:
        if text[at] == COLON and at + 1 < len(text) and text[at + 1] == COLON and gap < 0:
            front_high, front_low, high, low, gap, at = high, low, U64(0), U64(0), groups, at + 2
            continue
        if groups > max(gap, 0):
            if text[at] != COLON:
                return INVALID, high, low
            at += 1
        value, width, start = _v4(text[at:]), 32, at
        if value >= 0:
            at = len(text)
        else:
            value, width = 0, 16
            while at < min(len(text), start + 4) and HEX[text[at]] >= 0:
                value, at = value << 4 | HEX[text[at]], at + 1
        if at == start:
            return INVALID, high, low
        high, low = high << U64(width) | low >> U64(64 - width), low << U64(width) | U64(value)
        groups += width // 16
    if (groups != 8) if gap < 0 else (groups > 7):
        return INVALID, high, low
    for _ in range(8 - gap):
        front_high, front_low = front_high << U64(16) | front_low >> U64(48), front_low << U64(16)
    return 0, front_high | high, front_low | low


@compiled
def _network(high: np.uint64, low: np.uint64, length: int) -> np.uint64:
    high = high >> U64(64 - min(length, 64)) if length else U64(0)
    low = low >> U64(BITS - length) if length > 64 else U64(0)
    return _mix(_mix(_mix(U64(1), U64(length)), high), low)


@compiled
def _entry(text: Bytes) -> tuple[int, np.uint64]:
    """One line of a list: its prefix length, or DOMAIN or INVALID, and its key."""
    slash = len(text)
    for at, byte in enumerate(text):
        slash = at if byte == SLASH else slash
    start, high, low = _address(text[:slash])
    if start != INVALID:
        own = _number(text[slash + 1 :], BITS - start) if slash < len(text) else BITS - start
        return start + own if own >= 0 else INVALID, _network(high, low, start + max(own, 0))
    first = 2 if text[0] == ord("*") and len(text) > 1 and text[1] == DOT else int(text[0] == DOT)
    name = text[first : len(text) - (text[-1] == DOT)]
    key, dots, is_named = U64(0), 0, False
    for at in range(len(name) - 1, -1, -1):
        is_dot = name[at] == DOT and at > 0 and name[at - 1] != DOT
        if not (is_dot or IN_LABEL[name[at]]):
            return INVALID, key
        is_named |= dots == 0 and name[at] > 57  # or it is a mistyped address
        key, dots = _mix(key, U64(name[at] | 32)), dots + is_dot
    return DOMAIN if dots and is_named and len(name) <= LONGEST_NAME else INVALID, key


@compiled
def keys_of_list(data: Bytes, lines: int) -> tuple[Keys, NDArray[np.bool_], int]:
    """The keys, which prefix lengths occur, and the number of the first bad line, or else 0."""
    keys, lengths = np.empty(lines, U64), np.zeros(BITS + 1, np.bool_)
    count = at = 0
    for line in range(1, lines + 1):
        start = at
        while at < len(data) and data[at] != NEWLINE and not COMMENT[data[at]]:
            at += 1
        end = at
        while at < len(data) and data[at] != NEWLINE:
            at += 1
        at += 1
        while start < end and PADDING[data[start]]:
            start += 1
        while start < end and PADDING[data[end - 1]]:
            end -= 1
        if start < end:
            length, keys[count] = _entry(data[start:end])
            if length == INVALID:
                return keys[:0], lengths, line
            if length != DOMAIN:
                lengths[length] = True
            count += 1
    return keys[:count], lengths, 0


@compiled
def _is_listed(key: np.uint64, keys: Keys) -> bool:
    at = np.searchsorted(keys, key)
    return bool(at < len(keys) and keys[at] == key)


@compiled
def _listed_length(text: Bytes, keys: Keys, lengths: NDArray[np.int64]) -> int:
    """The longest listed prefix of an address, in its own family. DOMAIN if it is no address."""
    start, high, low = _address(text)
    if start == INVALID:
        return DOMAIN
    for length in lengths:
        if length >= start and _is_listed(_network(high, low, length), keys):
            return int(length - start)
    return INVALID


@compiled
def _listed_domain(name: Bytes, keys: Keys) -> int:
    """Where the listed end of a host name starts, or else -1."""
    key, dots = U64(0), 0
    for at in range(len(name) - 1, max(-1, len(name) - LONGEST_NAME - 1), -1):
        key, dots = _mix(key, U64(name[at] | 32)), dots + (name[at] == DOT)
        if dots and (at == 0 or name[at - 1] == DOT) and _is_listed(key, keys):
            return at
    return -1


@compiled
def _trimmed(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Less the dots and dashes of the sentence around."""
    while start < end and text[start] in (DOT, ord("-"), ord("_")):
        start += 1
    while start < end and text[end - 1] in (DOT, ord("-"), ord("_")):
        end -= 1
    return start, end


@compiled
def _next_joint(text: Bytes, start: int) -> int:
    """The next dot or colon that a name or an address goes on from, or else the text's length."""
    for first in range(start, len(text) - 1, STRIDE):
        part, is_likely = text[first : first + STRIDE + 1], False
        for at in range(len(part) - 1):  # no branch, so that it is vectorised
            is_likely |= ((part[at] == DOT) | (part[at] == COLON)) & (part[at + 1] > SPACE)
        for at in range(len(part) - 1 if is_likely else 0):
            if ((part[at] == DOT) | (part[at] == COLON)) and IN_RUN[part[at + 1]]:
                return first + at
    return len(text)


@compiled
def find_listed(
    texts: Strings, keys: Keys, lengths: NDArray[np.int64]
) -> list[tuple[int, int, int, int]]:
    """Each hit's row, its start and end in that row, and its prefix length or DOMAIN."""
    hits = [(0, 0, 0, 0)][:0]
    for index in range(len(texts.offsets) - 1):
        text = row(texts, index)
        at = _next_joint(text, 1)
        while at < len(text):
            start, end = at, at
            while start > 0 and IN_RUN[text[start - 1]]:
                start -= 1
            while end < len(text) and IN_RUN[text[end]]:
                end += 1
            # The run is an IPv6 address, perhaps after `IPv6:`, or else names with ports between.
            pieces, first = 0, start
            for stop in range(start, end + 1):
                if stop < end and text[stop] != COLON:
                    continue
                if pieces < 2 and stop < end:
                    left, right = _trimmed(text, first, end)
                    length = _listed_length(text[left:right], keys, lengths)
                    if length != DOMAIN:
                        if length >= 0:
                            hits.append((index, left, right, length))
                        break
                left, right = _trimmed(text, first, stop)
                pieces, first = pieces + 1, stop + 1
                if stop < len(text) and text[stop] == AT:
                    continue  # a mailbox, which is not a host
                length = _listed_length(text[left:right], keys, lengths)
                if length >= 0:
                    hits.append((index, left, right, length))
                own = _listed_domain(text[left:right], keys) if length == DOMAIN else -1
                if own >= 0:
                    hits.append((index, left + own, right, DOMAIN))
            at = _next_joint(text, end)
    return hits
