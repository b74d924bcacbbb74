"""The table from words to terms that Spark NLP makes at training time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spamspark.text.tokens import tokenise

UNKNOWN = -1


@dataclass(frozen=True)
class Vocabulary:
    words: pa.Array  # as the tokeniser gives them
    term_of_word: NDArray[np.int32]
    terms: pa.Array  # clean forms, commonest first
    topical: NDArray[np.bool_]  # false for stop words and punctuation

    def encode(self, texts: pa.Array) -> pa.LargeListArray:
        """The term number of each token of each text, or UNKNOWN."""
        tokens = tokenise(texts)
        words = pc.index_in(tokens.values, value_set=self.words).fill_null(len(self.words))
        terms = np.append(self.term_of_word, np.int32(UNKNOWN))[words.to_numpy()]
        return pa.LargeListArray.from_arrays(tokens.offsets, terms)
