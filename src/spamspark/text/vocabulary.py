"""The table from words to terms that is made at training time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.text.tokens import tokenise
from spamspark.text.word_index import WordIndex

UNKNOWN = -1


@dataclass(frozen=True)
class Vocabulary:
    words: pa.Array  # as the tokeniser gives them
    term_of_word: NDArray[np.int32]  # or, for a word that is no term or several, its phrase
    terms: pa.Array  # clean forms, commonest first
    topical: NDArray[np.bool_]  # false for terms that only sequences hold
    phrases: pa.Array | None = None  # lists of terms, numbered on from the last term
    links: str = "keep"
    squeeze: bool = False

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex.of(self.words, self.term_of_word, UNKNOWN)

    def _look_up(self, texts: pa.Array) -> tuple[pa.LargeListArray, NDArray[np.int32]]:
        tokens = tokenise(texts, self.links, self.squeeze)
        return tokens, self._index.find(tokens.values)

    def _expanded(
        self, tokens: pa.LargeListArray, numbers: NDArray[np.int32]
    ) -> tuple[pa.LargeListArray, NDArray[np.int64] | slice]:
        """Each text's terms with phrases written out, and the token that each term came from."""
        if self.phrases is None:
            return pa.LargeListArray.from_arrays(tokens.offsets, numbers), slice(None)
        singles = np.arange(UNKNOWN, len(self.terms), dtype=np.int32)
        lists = pa.ListArray.from_arrays(np.arange(len(singles) + 1, dtype=np.int32), singles)
        found = pa.concat_arrays([lists, self.phrases]).take(numbers - UNKNOWN)
        offsets = found.offsets.take(tokens.offsets).cast(pa.int64())
        terms = pa.LargeListArray.from_arrays(offsets, found.values)
        return terms, found.value_parent_indices().to_numpy()

    def encode(self, texts: pa.Array) -> pa.LargeListArray:
        """The term number of each token of each text, or UNKNOWN."""
        return self._expanded(*self._look_up(texts))[0]

    def clean(self, texts: pa.Array) -> pa.LargeListArray:
        """The terms of each text as strings. A word that is not in the table stays as it is."""
        tokens, numbers = self._look_up(texts)
        terms, origins = self._expanded(tokens, numbers)
        numbers, known = terms.values.to_numpy(), len(self.terms)
        own = known + np.arange(len(tokens.values))[origins]
        names = pa.concat_arrays([self.terms.cast(pa.large_string()), tokens.values])
        chosen = names.take(np.where(numbers == UNKNOWN, own, numbers))
        return pa.LargeListArray.from_arrays(terms.offsets, chosen)
