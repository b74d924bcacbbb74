"""Choosing the vocabulary from the training messages."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.arrow import map_stream
from spamspark.errors import UserError
from spamspark.settings.methods import CleaningSettings, VocabularySettings
from spamspark.text.cleaning import LONGEST_WORD, clean_forms, related_words
from spamspark.text.tokens import tokenise
from spamspark.text.vocabulary import UNKNOWN, Vocabulary

WORDS_FOR_A_TERM = 3  # candidates considered, since several words can share one term
TOO_FEW = "The training messages share too few words to build a vocabulary."


def _messages_by_word(tokens: pa.Array) -> pa.Table:
    coded = tokens.flatten().dictionary_encode()
    size = max(len(coded.dictionary), 1)
    pairs = tokens.value_parent_indices().to_numpy() * size + coded.indices.fill_null(0).to_numpy()
    pairs = np.sort(pairs[coded.is_valid().to_numpy(zero_copy_only=False)])
    distinct = pairs[np.diff(pairs, prepend=-1) > 0]
    messages = np.bincount(distinct % size, minlength=len(coded.dictionary))
    counts = pa.table({"word": coded.dictionary, "messages": messages})
    return counts.filter(pc.less_equal(pc.utf8_length(coded.dictionary), LONGEST_WORD))


def commonest_words(
    frame: DataFrame, tokens_of: Callable[[pa.Array], pa.Array], most: int
) -> dict[str, int]:
    """The words of a frame's only column, each with how many rows hold it, commonest first."""
    schema = pa.schema({"word": pa.string(), "messages": pa.int64()})
    counts = map_stream(
        frame,
        lambda tables: (_messages_by_word(tokens_of(t[0].combine_chunks())) for t in tables),
        schema,
    )
    totals = counts.groupBy("word").agg(F.sum("messages").alias("messages"))
    return dict(totals.orderBy(F.desc("messages"), "word").limit(most).collect())


def _table(
    forms: Mapping[str, list[tuple[str, bool]]], terms: list[str]
) -> tuple[pa.Array, pa.Array, pa.Array | None]:
    """The words that need an entry, their entries, and the phrases among those."""
    numbers = {term: number for number, term in enumerate(terms)}
    entries, phrases = dict(numbers), dict[tuple[int, ...], int]()
    for word, found in forms.items():
        phrase = tuple(numbers.get(term, UNKNOWN) for term, _ in found)
        if phrase == (UNKNOWN,):
            entries.pop(word, None)
        elif len(phrase) == 1:
            entries[word] = phrase[0]
        else:
            entries[word] = len(terms) + phrases.setdefault(phrase, len(phrases))
    words = sorted(entries)
    return (
        pa.array(words, pa.large_string()),
        pa.array([entries[word] for word in words], pa.int32()),
        pa.array(list(phrases), pa.list_(pa.int32())) if phrases else None,
    )


def fit_vocabulary(
    frame: DataFrame, cleaning: CleaningSettings, settings: VocabularySettings
) -> Vocabulary:
    """Count the words of `text`, clean them, and keep the commonest of the results as terms."""
    links, squeeze = cleaning.links, cleaning.repeated_letters
    seen = commonest_words(
        frame.select("text"),
        lambda texts: tokenise(texts, links, squeeze),
        WORDS_FOR_A_TERM * settings.size,
    )
    messages = dict.fromkeys(sorted(related_words(seen, cleaning)), 0) | seen
    forms = clean_forms(frame.sparkSession, messages, cleaning)
    totals, for_sequences = Counter[str](), set[str]()
    for word, found in forms.items():
        for term, is_topical in dict(found).items():
            totals[term] += messages[word]
            for_sequences.update([] if is_topical else [term])
    common = (term for term, total in totals.items() if total >= settings.min_messages)
    terms = sorted(common, key=lambda term: (-totals[term], term))[: settings.size]
    topical = np.array([term not in for_sequences for term in terms], bool)
    if topical.sum() < 2:
        raise UserError(TOO_FEW)
    words, entries, phrases = _table(forms, terms)
    return Vocabulary(words, entries.to_numpy(), pa.array(terms), topical, phrases, links, squeeze)
