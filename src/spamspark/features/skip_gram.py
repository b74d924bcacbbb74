"""Word vectors from a corpus's own text: gensim's skip-gram word2vec, or fastText."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.matrices import ragged
from spamspark.settings.methods import EmbeddingSettings
from spamspark.text.vocabulary import UNKNOWN

SUBWORD_LETTERS = 3
SUBWORD_BUCKETS = 1 << 17  # ample for 3-grams. gensim's two million would take 800 MB.


@dataclass(frozen=True)
class _Sentences:
    """gensim reads these once an epoch."""

    names: NDArray[Any]
    numbers: NDArray[np.int32]
    offsets: NDArray[np.int64]

    def __iter__(self) -> Iterator[list[str]]:
        for start, end in itertools.pairwise(self.offsets):
            numbers = self.numbers[start:end]
            yield self.names[numbers[numbers != UNKNOWN]].tolist()


def fit_vectors(
    messages: pa.Array, terms: pa.Array, settings: EmbeddingSettings, seed: int
) -> NDArray[np.float32]:
    """One vector for each of `terms`, from lists of their numbers."""
    from gensim.models import FastText, Word2Vec

    names = terms.to_numpy(zero_copy_only=False)
    options = {
        "sentences": _Sentences(names, *ragged(messages)),
        "vector_size": settings.dimensions,
        "window": settings.window,
        "epochs": settings.epochs,
        "alpha": settings.learning_rate,
        "sg": 1,
        "min_count": 1,
        "workers": 1,  # a task has one core, and more would not repeat
        "seed": seed,
    }
    if settings.source == "fasttext":
        subwords = {"min_n": SUBWORD_LETTERS, "max_n": SUBWORD_LETTERS, "bucket": SUBWORD_BUCKETS}
        found = FastText(**options, **subwords).wv
    else:
        found = Word2Vec(**options).wv
    known = [name in found for name in names]
    vectors = np.zeros((len(names), settings.dimensions), np.float32)
    vectors[known] = found[names[known]]
    return vectors
