"""`dnn`: dense layers on a message's counts or TF-IDF, reduced or not."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.representation import Representation
from spamspark.features.sequences import heaviest, padded_bag
from spamspark.networks.architectures import bag_network
from spamspark.networks.export import Weights, dense_layers
from spamspark.networks.forward import Dense, logits

if TYPE_CHECKING:
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted


@dataclass(frozen=True)
class Encoder:
    representation: Representation
    entries: int  # the most that a row keeps

    def rows(self, batch: pa.Table) -> csr_array:
        return heaviest(self.representation.rows(batch["text"]), self.entries)

    def __call__(self, batch: pa.Table) -> dict[str, NDArray[Any]]:
        return padded_bag(self.rows(batch), self.entries)


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    layers: tuple[Dense, ...]

    @classmethod
    def of(cls, encoder: Encoder, weights: Weights) -> "Model":
        (first,) = weights["embedding"]
        return cls(encoder, (Dense(first[1:], first[0]), *dense_layers(weights)))

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return logits(self.encoder.rows(batch), self.layers)[:, 0]


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.networks import fit_network, split_for_network
    from spamspark.training.representation import fit_representation

    training, validation = split_for_network(corpus, settings)
    representation, _, found = fit_representation(training, settings)
    width = representation.width
    encoder = Encoder(
        representation, width if representation.reduction else settings.network.max_words
    )
    build = functools.partial(bag_network, width, settings.network)
    weights, details = fit_network(build, encoder, training, validation, settings)
    model = Model.of(encoder, weights)
    return Fitted(model, validation.margins(model), found | details)
