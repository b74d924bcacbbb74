"""`topic-lstm`: an LSTM's last state, joined with the message's LDA topics and ALS factors."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.als import Factors
from spamspark.features.matrices import dense_column
from spamspark.features.representation import Weighting
from spamspark.features.sequences import RESERVED, Lstm, padded

if TYPE_CHECKING:
    from spamspark.settings import NetworkSettings, Settings
    from spamspark.training.corpus import Corpus, Fitted


@dataclass(frozen=True)
class Encoder:
    weighting: Weighting
    factors: Factors
    max_words: int

    def inputs(self, batch: pa.Table) -> dict[str, NDArray[Any]]:
        terms = self.weighting.vocabulary.encode(batch["text"])
        weights, theta = self.weighting.with_topics(self.weighting.counts(terms))
        factors = self.factors.fold_in(weights)
        # Short messages have far longer rows, so keep the direction alone, at unit variance.
        spread = np.sqrt(np.square(factors).mean(axis=1, keepdims=True))
        return {
            "tokens": padded(terms, self.max_words),
            "topics": theta.astype(np.float32),
            "factors": factors / np.maximum(spread, np.float32(1e-12)),
        }

    def __call__(self, batch: pa.Table) -> pa.Table:
        return pa.table({name: dense_column(rows) for name, rows in self.inputs(batch).items()})


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    lstm: Lstm
    output_kernel: NDArray[np.float32]
    output_bias: NDArray[np.float32]

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        inputs = self.encoder.inputs(batch)
        parts = self.lstm.last_state(inputs["tokens"]), inputs["topics"], inputs["factors"]
        return np.hstack(parts, dtype=np.float64) @ self.output_kernel[:, 0] + self.output_bias[0]


def network(terms: int, topics: int, factors: int, settings: "NetworkSettings") -> Any:
    import keras
    from keras import layers, ops

    inputs = {
        "tokens": keras.Input((None,), dtype="int32", name="tokens"),
        "topics": keras.Input((topics,), name="topics"),
        "factors": keras.Input((factors,), name="factors"),
    }
    # New messages have more unknown words than training ones, so training hides some.
    kept = layers.Dropout(settings.word_dropout)(ops.ones_like(inputs["tokens"], dtype="float32"))
    tokens = ops.where(kept > 0, inputs["tokens"], ops.minimum(inputs["tokens"], 1))
    words = layers.Embedding(terms + RESERVED, settings.embedding, mask_zero=True)(tokens)
    state = layers.LSTM(settings.units)(layers.Dropout(settings.dropout)(words))
    joined = layers.Concatenate()([state, inputs["topics"], inputs["factors"]])
    output = layers.Dense(1, kernel_initializer="zeros")
    return keras.Model(inputs, output(layers.Dropout(settings.dropout)(joined)))


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.launcher import require_slots
    from spamspark.training.networks import fit_network
    from spamspark.training.representation import fit_representation

    require_slots(corpus.frame.sparkSession.sparkContext, settings.network.ranks)
    training, validation = corpus.split()
    representation, _, found = fit_representation(training, settings)
    weighting, factors = representation.weighting, cast(Factors, representation.reduction)
    encoder = Encoder(weighting, factors, settings.network.max_words)
    terms, rank = factors.projection.shape
    build = functools.partial(network, terms, settings.topics.count, rank, settings.network)
    weights, details = fit_network(build, encoder, training, validation, settings)
    model = Model(encoder, Lstm(*weights[:-2]), *weights[-2:])
    return Fitted(model, validation.margins(model), found | details)
