"""`dense`, `nbow`, `rnn`, `lstm`, `bilstm`, `cnn` and `cnn-lstm`: networks on a message's words."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.sequences import padded
from spamspark.networks import export
from spamspark.networks.architectures import Shape, sequence_network
from spamspark.networks.forward import Dense, Reader, logits
from spamspark.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from spamspark.settings import Settings
    from spamspark.settings.methods import NetworkSettings
    from spamspark.training.corpus import Corpus, Fitted

SHAPES = {
    "dense": Shape(),
    "nbow": Shape(),
    "rnn": Shape(cell="rnn"),
    "lstm": Shape(cell="lstm"),
    "bilstm": Shape(cell="lstm", both_ways=True),
    "cnn": Shape(convolves=True),
    "cnn-lstm": Shape(convolves=True, cell="lstm"),
}


@dataclass(frozen=True)
class Encoder:
    vocabulary: Vocabulary
    max_words: int

    def __call__(self, batch: pa.Table, fit: bool = False) -> dict[str, NDArray[Any]]:
        return {"tokens": padded(self.vocabulary.encode(batch["text"]), self.max_words, fit)}


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    reader: Reader
    head: tuple[Dense, ...]

    @classmethod
    def of(cls, encoder: Encoder, weights: export.Weights, settings: "NetworkSettings") -> "Model":
        return cls(encoder, export.reader(weights, settings), export.dense_layers(weights))

    def logits(self, batch: pa.Table) -> NDArray[np.float64]:
        return logits(self.reader.read(self.encoder(batch, fit=True)["tokens"]), self.head)

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return self.logits(batch)[:, 0]


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.networks import fit_network, split_for_network
    from spamspark.training.words import embedding_start, vocabulary_of

    training, validation = split_for_network(corpus, settings)
    encoder = Encoder(vocabulary_of(training, settings), settings.network.max_words)
    words = embedding_start(training, settings)
    build = functools.partial(sequence_network, SHAPES[settings.method], words, settings.network)
    weights, details = fit_network(build, encoder, training, validation, settings)
    model = Model.of(encoder, weights, settings.network)
    return Fitted(model, validation.margins(model), {"terms": words.terms} | details)
