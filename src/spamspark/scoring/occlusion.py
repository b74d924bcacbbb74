"""Shares for any model: how far the margin falls when a word is taken out of the message."""

import numpy as np
import pyarrow as pa

from spamspark.compiled import compiled
from spamspark.methods.table import Scorer
from spamspark.scoring.attribution import Shares, weightiest
from spamspark.text.buffers import Bytes, Offsets, Strings, encode, row, strings, to_arrow
from spamspark.text.characters import Characters, characters, code
from spamspark.text.distinct_words import NAME_BYTES, number_words, words_for, write_name
from spamspark.text.normalise import normalise_into, workspace
from spamspark.text.tokens import in_token

# Each word that is tried costs one scoring of the whole message.
MOST_WORDS = 200
CHARACTERS_AT_ONCE = 4 << 20


@compiled
def _variants(texts: Strings, table: Characters) -> tuple[Bytes, Offsets, Bytes, Offsets]:
    """The first text whole and then without each of its first words, and those words' names."""
    cells = normalise_into(row(texts, 0), table, workspace(texts))
    words = words_for(len(cells))
    tried = min(number_words(cells, words), MOST_WORDS, max(1, CHARACTERS_AT_ONCE // len(cells)))
    data, ends = np.empty(4 * len(cells) * (tried + 1), np.uint8), np.zeros(tried + 2, np.int64)
    names, name_ends = np.empty(NAME_BYTES * tried, np.uint8), np.zeros(tried + 2, np.int64)
    for word in range(-1, tried):
        size = ends[word + 1]
        for at in range(1, len(cells) - 1):
            is_out = in_token(cells[at]) and words.word_of_token[words.token_of_cell[at]] == word
            size = encode(32 if is_out else code(cells[at]), data, size)
        ends[word + 2] = size
        if word >= 0:
            name_ends[word + 2] = write_name(cells, words, word, names, name_ends[word + 1])
    return data[: ends[-1]].copy(), ends, names[: name_ends[-1]].copy(), name_ends


def occluded(model: Scorer, texts: pa.Array, most: int) -> Shares:
    names, counts, margins = [pa.array([], pa.large_string())], [], [np.zeros(0)]
    waiting, size = [], 0
    for index in range(len(texts)):
        data, ends, words, word_ends = _variants(strings(texts[index : index + 1]), characters())
        waiting.append(to_arrow(data, ends))
        names.append(to_arrow(words, word_ends))
        counts.append(len(ends) - 1)
        size += len(data) + 500 * len(ends)  # networks hold far more for each row than its text
        if size >= CHARACTERS_AT_ONCE or index == len(texts) - 1:
            margins.append(model.margins(pa.table({"text": pa.concat_arrays(waiting)})))
            waiting, size = [], 0
    rows, found = np.repeat(np.arange(len(texts)), counts), np.concatenate(margins)
    falls = found[np.searchsorted(rows, rows)] - found
    kept = weightiest(rows, falls, most)
    kept = kept[falls[kept] != 0]
    return Shares(rows[kept], pa.concat_arrays(names).take(kept), falls[kept])
