"""The hashed features of `linear`. Stored models rely on every constant here."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.text.buffers import Bytes, Offsets, Strings, row, strings
from spamspark.text.characters import DIGIT, Cells, Characters, characters, code, kind
from spamspark.text.normalise import normalise_into, workspace
from spamspark.text.tokens import ends_token, in_token

Buckets = NDArray[np.uint32]
Bits = NDArray[np.uint64]
# Where a feature first occurs: the number of a token, of a cell, or of the byte after a word of
# the mail features, above two bits that say which.
Places = NDArray[np.int32] | None
IN_TOKEN, IN_PAIR, AT_CELL, IN_MAIL = range(4)
OF_LENGTH = -1

TEXT_BUCKETS = 1 << 20
# Mail features have buckets of their own, so that a model trained on bare text ignores them.
MAIL_BUCKETS = 1 << 18
BUCKETS = TEXT_BUCKETS + MAIL_BUCKETS
# Longer texts hold nearly every 2- and 3-gram, so those would only cost time.
SHORT_TEXT = 400

U64 = np.uint64
GOLDEN = U64(0x9E3779B97F4A7C15)
# A different odd multiplier for each kind of feature keeps the kinds apart.
TOKEN = U64(0xBF58476D1CE4E5B9)
PAIR = U64(0x94D049BB133111EB)
GRAM_4 = U64(0xD6E8FEB86659FD93)
GRAM_3 = U64(0xC2B2AE3D27D4EB4F)
GRAM_2 = U64(0xFF51AFD7ED558CCD)
LENGTH = U64(0xC4CEB9FE1A85EC53)


class Inputs(NamedTuple):
    """The columns that features come from."""

    texts: Strings
    mail: Strings
    table: Characters


class Scratch(NamedTuple):
    """Working memory that is reused from one message to the next."""

    cells: Cells
    steps: NDArray[np.int8]  # for each cell: 1 if it ends a token, -1 if its token goes on, or 0
    masked: Cells  # each cell's code, with 1 for any digit
    tokens: Bits
    shapes: Bits
    seen: Bits
    found: Buckets


class Features(NamedTuple):
    """Message `i` has the distinct features `buckets[offsets[i]:offsets[i + 1]]`."""

    buckets: Buckets
    offsets: Offsets


def inputs(batch: pa.Table) -> Inputs:
    has_mail = "mail_features" in batch.column_names
    mail = batch["mail_features"] if has_mail else pa.nulls(len(batch))
    return Inputs(strings(batch["text"]), strings(mail), characters())


@compiled
def scratch_for(texts: Strings) -> Scratch:
    cells = workspace(texts)
    seen, found = np.zeros(BUCKETS // 64, np.uint64), np.empty(BUCKETS + 1, np.uint32)
    steps, hashes = np.empty(len(cells), np.int8), np.empty((2, len(cells)), np.uint64)
    return Scratch(cells, steps, np.empty_like(cells), hashes[0], hashes[1], seen, found)


@compiled
def _bucket(value: np.uint64, multiplier: np.uint64) -> np.uint64:
    return value * multiplier >> U64(44)


@compiled
def _add(bucket: np.uint64, seen: Bits, found: Buckets, count: int) -> int:
    """Record a feature once. No branch, since whether it is new cannot be predicted."""
    slot, bit = bucket >> U64(6), U64(1) << (bucket & U64(63))
    known = seen[slot]
    seen[slot] = known | bit
    found[U64(count)] = bucket
    return count + int(known & bit == 0)


@compiled
def _note(places: Places, count: int, place: int) -> None:
    """Record where the next feature comes from. Without `places`, this compiles to nothing."""
    if places is not None:
        places[U64(count)] = place


@compiled
def _hash_tokens(cells: Cells, scratch: Scratch) -> int:
    """Fill `tokens` and `shapes`, each but for a last product with GOLDEN, and count them."""
    _, steps, masked, tokens, shapes, _, _ = scratch
    own, following = cells[1:-1], cells[2:]
    for at in range(len(own)):  # apart from the loop below, so that the compiler vectorises it
        ends = ends_token(own[at], following[at])
        steps[at] = np.int8(ends) - np.int8(in_token(own[at]) & (not ends))
        masked[at] = 1 if kind(own[at]) == DIGIT else code(own[at])
    total = token = shape = carry = U64(0)
    for at in range(len(own)):
        tokens[total] = token = token * carry + U64(code(own[at]))
        shapes[total] = shape = shape * carry + U64(masked[at])
        step = np.int64(steps[at])
        total += U64(step > 0)
        carry = GOLDEN & U64(step >> 8)
    return int(np.int64(total))


@compiled
def _add_tokens(cells: Cells, scratch: Scratch, count: int, places: Places) -> int:
    """Tokens, neighbouring pairs of them, and the shapes of those with digits."""
    _, _, _, tokens, shapes, seen, found = scratch
    before = U64(0)
    for at in range(_hash_tokens(cells, scratch)):
        token, shape = tokens[at] * GOLDEN >> U64(32), shapes[at] * GOLDEN >> U64(32)
        _note(places, count, at << 2 | IN_TOKEN)
        count = _add(_bucket(token, TOKEN), seen, found, count)
        _note(places, count, at << 2 | IN_PAIR)
        count = _add(_bucket(before << U64(32) | token, PAIR), seen, found, count)
        if shape != token:
            _note(places, count, at << 2 | IN_TOKEN)
            count = _add(_bucket(shape, TOKEN), seen, found, count)
        before = token
    return count


@compiled
def _add_grams(cells: Cells, seen: Bits, found: Buckets, count: int, places: Places) -> int:
    """Character n-grams of the whole text, so that padding hides nothing, and its length."""
    short = len(cells) <= SHORT_TEXT
    window = U64(code(cells[0]))  # the last four characters, 16 bits each
    for at, cell in enumerate(cells[1:]):
        window = window << U64(16) ^ U64(code(cell))
        _note(places, count, at << 2 | AT_CELL)
        count = _add(_bucket(window, GRAM_4), seen, found, count)
        if short:
            _note(places, count, at << 2 | AT_CELL)
            count = _add(_bucket(window & U64(2**48 - 1), GRAM_3), seen, found, count)
            _note(places, count, at + 1 << 2 | AT_CELL)
            count = _add(_bucket(window & U64(2**32 - 1), GRAM_2), seen, found, count)
    half_octaves = 0
    while len(cells) ** 2 >> half_octaves + 1:
        half_octaves += 1
    _note(places, count, OF_LENGTH)
    count = _add(_bucket(U64(half_octaves), LENGTH), seen, found, count)
    _note(places, count, OF_LENGTH)
    return _add(_bucket(U64(64 + half_octaves // 2), LENGTH), seen, found, count)


@compiled
def _add_mail(lines: Bytes, seen: Bits, found: Buckets, count: int, places: Places) -> int:
    """One feature for each word, salted with the first word of its line."""
    namespace = word = U64(0)
    for at in range(len(lines) + 1):
        byte = lines[at] if at < len(lines) else 10
        if byte > 32:
            word = (word + U64(byte)) * GOLDEN
            continue
        if word:
            bucket = _bucket(namespace ^ word >> U64(32), TOKEN) % U64(MAIL_BUCKETS)
            _note(places, count, at << 2 | IN_MAIL)
            count = _add(bucket + U64(TEXT_BUCKETS), seen, found, count)
        namespace = U64(0) if byte == 10 else namespace if namespace else word
        word = U64(0)
    return count


@compiled
def features_in(cells: Cells, mail: Bytes, scratch: Scratch, places: Places) -> Buckets:
    """The distinct features of one normalised message, valid until `scratch` is next used."""
    seen, found = scratch.seen, scratch.found
    count = _add_tokens(cells, scratch, 0, places)
    count = _add_grams(cells, seen, found, count, places)
    count = _add_mail(mail, seen, found, count, places)
    for bucket in found[:count]:
        seen[bucket >> np.uint32(6)] = 0
    return found[:count]


@compiled
def features_of(columns: Inputs, index: int, scratch: Scratch) -> Buckets:
    cells = normalise_into(row(columns.texts, index), columns.table, scratch.cells)
    return features_in(cells, row(columns.mail, index), scratch, None)


@compiled
def _all_features(columns: Inputs) -> Features:
    scratch = scratch_for(columns.texts)
    offsets = np.zeros_like(columns.texts.offsets)
    # At most six features for each character. Pages that are never written cost nothing.
    room = 0
    for index in range(len(offsets) - 1):
        size = 6 * len(row(columns.texts, index)) + len(row(columns.mail, index)) + 8
        room += min(size, BUCKETS)
    buckets = np.empty(room, np.uint32)
    for index in range(len(offsets) - 1):
        size = offsets[index]
        for bucket in features_of(columns, index, scratch):
            buckets[U64(size)] = bucket
            size += 1
        offsets[index + 1] = size
    return Features(buckets[: offsets[-1]], offsets)


def hashed_features(batch: pa.Table) -> Features:
    """The features of each message, from the columns `text` and, if present, `mail_features`."""
    return _all_features(inputs(batch))
