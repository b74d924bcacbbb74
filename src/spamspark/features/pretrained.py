"""Reading pretrained word vectors. Files run to gigabytes, so only the words needed are kept."""

import logging
import re
import struct
from collections.abc import Container, Iterator
from io import BufferedReader
from typing import cast

import numpy as np
from numpy.typing import NDArray

from spamspark.cluster.arrow_places import ArrowPlace
from spamspark.cluster.places import locate
from spamspark.errors import UserError
from spamspark.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

Entries = Iterator[tuple[str, NDArray[np.float32]]]

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
LONGEST_LINE = 1 << 20


def _word_until(file: BufferedReader, end: bytes) -> str:
    word = b""
    while (ahead := file.peek(1)[:256]) and end not in ahead and len(word) < LONGEST_LINE:
        word += file.read(len(ahead))
    word += file.read(ahead.index(end) + 1)
    return word[:-1].decode(errors="replace").lstrip("\n")


def _floats(file: BufferedReader, count: int) -> NDArray[np.float32]:
    return np.frombuffer(file.read(4 * count), "<f4", count)


def _text(file: BufferedReader, wanted: Container[str], width: int) -> Entries:
    """GloVe, fastText's `.vec` and word2vec's text: a word and its numbers on each line."""
    for line in file:
        word = line.split(None, 1)[0].decode("utf-8-sig", "replace") if line.strip() else ""
        if word.lower() in wanted:
            fields = line.split()
            if len(fields) <= width:
                raise ValueError(f"'{word}' has {len(fields) - 1} numbers, not {width}")
            if len(fields) == width + 1:  # a few of GloVe's entries are phrases
                yield word, np.array(fields[1:], np.float32)


def _word2vec(file: BufferedReader, wanted: Container[str], count: int, width: int) -> Entries:
    for _ in range(count):
        word, vector = _word_until(file, b" "), _floats(file, width)
        if word.lower() in wanted:
            yield word, vector


def _fasttext(file: BufferedReader, wanted: set[str]) -> Entries:
    """fastText's `.bin`. A vector is the mean of the rows of a word and of its subwords."""
    from gensim.models.fasttext import ft_ngram_hashes

    _, _, width, *_, buckets, shortest, longest, _, _ = struct.unpack("<14id", file.read(64))
    entries, words, _, _, pruned = struct.unpack("<3i2q", file.read(28))
    rows: dict[str, list[int]] = {word: [] for word in sorted(wanted)}
    for number in range(entries):
        if (word := _word_until(file, b"\0")) in rows and number < words:
            rows[word].append(number)
        file.read(9)  # its count and kind
    if pruned >= 0 or file.read(17)[0]:
        raise ValueError("it is quantised")
    for word, numbers in rows.items():
        subwords = ft_ngram_hashes(word, shortest, longest, buckets) if buckets and longest else []
        numbers += (words + subword for subword in subwords)
    found, position = {}, 0
    for number in sorted({number for numbers in rows.values() for number in numbers}):
        for skipped in range(position, number, 1024):
            file.read(4 * width * min(1024, number - skipped))
        found[number], position = _floats(file, width), number + 1
    for word, numbers in rows.items():
        if numbers:
            yield word, np.mean([found[number] for number in numbers], axis=0)


def _entries(file: BufferedReader, wanted: set[str]) -> Entries:
    start = file.peek(LONGEST_LINE)
    if start.startswith(FASTTEXT_MAGIC):
        return _fasttext(file, wanted)
    if not (header := re.match(rb"(?:\xef\xbb\xbf)?(\d+) (\d+) ?\r?\n", start)):
        return _text(file, wanted, len(start.strip().partition(b"\n")[0].split()) - 1)
    count, width = map(int, header.groups())
    file.readline()
    is_text = re.match(rb"\S+(?:[ \t]+[-+.\deE]+){%d}\s*(?:\n|$)" % width, start[header.end() :])
    return _text(file, wanted, width) if is_text else _word2vec(file, wanted, count, width)


def read_vectors(path: str, vocabulary: Vocabulary) -> NDArray[np.float32]:
    """One vector for each term: its own, or else that of a word that is cleaned to it, or 0."""
    terms = {term: number for number, term in enumerate(vocabulary.terms.to_pylist())}
    words = zip(vocabulary.words.to_pylist(), vocabulary.term_of_word.tolist(), strict=True)
    numbers = {word: number for word, number in words if number < len(terms)} | terms
    best: dict[int, tuple[tuple[bool, bool], NDArray[np.float32]]] = {}
    try:
        with BufferedReader(
            cast(ArrowPlace, locate(path, use_spark=False)).unpacked(), LONGEST_LINE
        ) as file:
            for word, vector in _entries(file, set(numbers)):
                number, fit = numbers[word.lower()], (word.lower() in terms, word == word.lower())
                if number not in best or fit > best[number][0]:
                    best[number] = fit, vector
    except (OSError, ValueError, IndexError, struct.error) as error:
        raise UserError(f"Cannot read word vectors from {path}: {error}") from None
    found = np.array([vector for _, vector in best.values()])
    if not found.size or not np.isfinite(found).all():
        raise UserError(f"{path} has no usable vectors for the words of the training messages.")
    log.info("Found vectors for %s of %s terms", f"{len(best):,}", f"{len(terms):,}")
    vectors = np.zeros((len(terms), found.shape[1]), np.float32)
    vectors[list(best)] = found
    return vectors
