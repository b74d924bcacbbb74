"""The exact shares of `linear`: each feature's weight goes to the word where it first occurs."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.features.hashing import (
    AT_CELL,
    BUCKETS,
    IN_MAIL,
    IN_PAIR,
    OF_LENGTH,
    Inputs,
    features_in,
    inputs,
    scratch_for,
)
from spamspark.scoring.attribution import Shares
from spamspark.text.buffers import Bytes, Offsets, longest, row, to_arrow
from spamspark.text.distinct_words import (
    NAME_BYTES,
    number_words,
    words_for,
    write_bytes,
    write_name,
)
from spamspark.text.normalise import normalise_into
from spamspark.training.svm import Table, sums

Floats = NDArray[np.float64]
U64 = np.uint64
MAIL, LENGTH, BLANK = (np.frombuffer(name, np.uint8) for name in (b"mail ", b"length", b" "))
LONGEST_PART = (NAME_BYTES - len(MAIL) - len(BLANK)) // 2


@compiled
def _cut(word: Bytes) -> Bytes:
    stop = min(len(word), LONGEST_PART)
    while 0 < stop < len(word) and word[stop] & 0xC0 == 0x80:  # not inside a character
        stop -= 1
    return word[:stop]


@compiled
def _write_mail_name(lines: Bytes, end: int, out: Bytes, size: int) -> int:
    """The line's namespace, and then the word that ends at `end`, unless they are one."""
    start = end
    while start and lines[start - 1] > 32:
        start -= 1
    first = start
    while first and lines[first - 1] != 10:
        first -= 1
    last = first
    while last < start and lines[last] > 32:
        last += 1
    size = write_bytes(MAIL, out, size)
    if first < start:
        size = write_bytes(BLANK, out, write_bytes(_cut(lines[first:last]), out, size))
    return write_bytes(_cut(lines[start:end]), out, size)


@compiled
def _rank(weights: Floats, best: NDArray[np.int64]) -> int:
    """Put the places of the largest weights in `best`, largest first, and return how many."""
    count, floor = 0, 0.0
    for at, weight in enumerate(weights):
        if abs(weight) > floor:
            count = min(count + 1, len(best))
            place = count - 1
            while place and abs(weights[best[place - 1]]) < abs(weight):
                best[place] = best[place - 1]
                place -= 1
            best[place] = at
            floor = abs(weights[best[-1]]) if count == len(best) else 0.0
    return count


@compiled
def _explained(
    columns: Inputs, table: Table, most: int
) -> tuple[Floats, NDArray[np.int64], Floats, Bytes, Offsets]:
    size, scratch = len(columns.texts.offsets) - 1, scratch_for(columns.texts)
    words, places = words_for(len(scratch.cells)), np.empty(BUCKETS + 1, np.int32)
    token_of_cell, word_of_token = words.token_of_cell, words.word_of_token
    # One for each word, then one for the length, then one for each mail feature.
    totals = np.empty(len(scratch.cells) + longest(columns.mail) + 2)
    mail_ends, best = np.empty(len(totals), np.int64), np.empty(most, np.int64)
    margins, rows, weights = np.empty(size), np.empty(size * most, np.int64), np.empty(size * most)
    names, ends = np.empty(size * most * NAME_BYTES, np.uint8), np.zeros(size * most + 1, np.int64)
    count = 0
    for index in range(size):
        cells = normalise_into(row(columns.texts, index), columns.table, scratch.cells)
        mail = row(columns.mail, index)
        buckets, distinct = features_in(cells, mail, scratch, places), number_words(cells, words)
        margin, square = sums(buckets, table)
        margins[index] = margin / np.sqrt(square) + table[-1, 0]
        totals[: distinct + 1], used = 0, distinct + 1
        # Features come in this order: tokens, grams, the length, and the mail's.
        done = 0
        while done < len(buckets) and places[done] & 3 <= IN_PAIR:
            place, half = U64(places[done] >> 2), table[buckets[done], 0] / 2
            before = place - U64((places[done] & 3 == IN_PAIR) & (place > 0))
            totals[U64(word_of_token[place])] += half
            totals[U64(word_of_token[before])] += half
            done += 1
        for at in range(done, len(buckets)):
            weight, place = table[buckets[at], 0], U64(places[at] >> 2)
            if places[at] & 3 == AT_CELL and distinct:
                totals[U64(word_of_token[U64(token_of_cell[place])])] += weight
            elif places[at] == OF_LENGTH or places[at] & 3 != IN_MAIL:
                totals[distinct] += weight
            else:
                totals[used], mail_ends[used], used = weight, place, used + 1
        for part in best[: _rank(totals[:used], best)]:
            if part < distinct:
                ends[count + 1] = write_name(cells, words, part, names, ends[count])
            elif part == distinct:
                ends[count + 1] = write_bytes(LENGTH, names, ends[count])
            else:
                ends[count + 1] = _write_mail_name(mail, mail_ends[part], names, ends[count])
            rows[count], weights[count], count = index, totals[part] / np.sqrt(square), count + 1
    return margins, rows[:count], weights[:count], names[: ends[count]], ends[: count + 1]


def explained(batch: pa.Table, table: Table, most: int) -> tuple[Floats, Shares]:
    margins, rows, weights, names, ends = _explained(inputs(batch), table, most)
    return margins, Shares(rows, to_arrow(names, ends), weights)
