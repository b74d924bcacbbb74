"""`topic-lstm`: an LSTM's last state, joined with the message's LDA topics and ALS factors."""

import functools
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.als import Factors
from spamspark.features.representation import Weighting
from spamspark.features.sequences import padded
from spamspark.networks.architectures import Shape, Words, decide, read_words, tokens_input
from spamspark.networks.export import Weights, dense_layers
from spamspark.networks.forward import Reader, Recurrent
from spamspark.networks.recurrence import Floats

if TYPE_CHECKING:
    from spamspark.settings import Settings
    from spamspark.settings.methods import NetworkSettings
    from spamspark.training.corpus import Corpus, Fitted


@dataclass(frozen=True)
class Encoder:
    weighting: Weighting
    factors: Factors
    max_words: int

    def __call__(self, batch: pa.Table) -> dict[str, NDArray[Any]]:
        terms = self.weighting.vocabulary.encode(batch["text"])
        weights, theta = self.weighting.with_topics(self.weighting.counts(terms))
        factors = self.factors.fold_in(weights)
        # How long a row of factors is says little, so keep its direction alone, at unit variance.
        spread = np.sqrt(np.square(factors).mean(axis=1, keepdims=True))
        return {
            "tokens": padded(terms, self.max_words),
            "topics": theta.astype(np.float32),
            "factors": factors / np.maximum(spread, np.float32(1e-12)),
        }


@dataclass(frozen=True)
class Lstm(Recurrent):
    embedding: Floats
    readout: str = "last"

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.embedding, (self,), self.readout)


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    lstm: Lstm
    output_kernel: Floats
    output_bias: Floats

    @classmethod
    def of(cls, encoder: Encoder, weights: Weights, readout: str) -> "Model":
        (kernel, recurrent_kernel, bias), (output,) = weights["forward0"], dense_layers(weights)
        lstm = Lstm(kernel, recurrent_kernel, bias, weights["embedding"][0], readout)
        return cls(encoder, lstm, output.kernel, output.bias)

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        inputs = self.encoder(batch)
        parts = self.lstm.reader.read(inputs["tokens"]), inputs["topics"], inputs["factors"]
        return np.hstack(parts, dtype=np.float64) @ self.output_kernel[:, 0] + self.output_bias[0]


def network(words: Words, topics: int, factors: int, settings: "NetworkSettings") -> Any:
    import keras

    inputs = {
        "tokens": tokens_input(),
        "topics": keras.Input((topics,), name="topics"),
        "factors": keras.Input((factors,), name="factors"),
    }
    state = read_words(inputs["tokens"], Shape(cell="lstm"), words, settings)
    joined = keras.layers.Concatenate()([state, inputs["topics"], inputs["factors"]])
    model = keras.Model(inputs, decide(joined, [], settings))
    output = model.layers[-1]
    output.kernel.assign(0 * output.kernel)  # or hundreds of factors would start as loud noise
    return model


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.networks import fit_network, split_for_network
    from spamspark.training.representation import fit_representation
    from spamspark.training.words import embedding_start

    training, validation = split_for_network(corpus, settings)
    representation, _, found = fit_representation(training, settings)
    factors = cast(Factors, representation.reduction)
    encoder = Encoder(representation.weighting, factors, settings.network.max_words)
    sizes = embedding_start(training, settings), settings.topics.count, representation.width
    build = functools.partial(network, *sizes, settings.network)
    weights, details = fit_network(build, encoder, training, validation, settings)
    model = Model.of(encoder, weights, settings.network.readout)
    return Fitted(model, validation.margins(model), found | details)
