"""The graph network in Keras, and its forward pass for new messages in NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spamspark.networks.architectures import Words, decide, tokens_input
from spamspark.networks.export import Weights
from spamspark.networks.recurrence import Floats
from spamspark.settings.methods import NetworkSettings

LAYERS = 3


def graph_network(adjacency: csr_array, words: Words, settings: NetworkSettings) -> Any:
    """A message is its word edges (`tokens` and `values`), its `topics` and its self-`loop`."""
    import keras

    from spamspark.networks.graph_layer import GraphConvolutions

    inputs = {
        "tokens": tokens_input(),
        "values": keras.Input((None,), name="values"),
        "topics": keras.Input((adjacency.shape[0] - words.terms,), name="topics"),
        "loop": keras.Input((1,), name="loop"),
    }
    kept = inputs | {"values": keras.layers.Dropout(settings.word_dropout)(inputs["values"])}
    layer = GraphConvolutions(adjacency, words, settings.embedding, settings.units, LAYERS)
    return keras.Model(inputs, decide(layer(kept), [], settings))


@dataclass(frozen=True)
class GraphLayer:
    activations: Floats  # of every word and topic, as they enter this layer
    kernel: Floats


@dataclass(frozen=True)
class GraphReader:
    layers: tuple[GraphLayer, ...]

    @classmethod
    def of(cls, adjacency: csr_array, weights: Weights) -> "GraphReader":
        """Run the words and topics through the trained layers, once and for all."""
        words, topics, *kernels = weights["graph"]
        activations, layers = np.vstack([words, topics]), []
        for kernel in kernels:
            layers.append(GraphLayer(activations, kernel))
            activations = np.maximum(adjacency @ activations @ kernel, 0)
        return cls(tuple(layers))

    @cached_property
    def _table(self) -> Floats:
        """What each node adds to each layer of a message."""
        return np.hstack([layer.activations @ layer.kernel for layer in self.layers])

    def read(self, words: csr_array, topics: Floats, loop: Floats) -> Floats:
        sums = words @ self._table[: words.shape[1]] + topics @ self._table[words.shape[1] :]
        first, *later = np.split(sums, len(self.layers), axis=1)
        state = np.maximum(first, 0)
        for layer, arriving in zip(self.layers[1:], later, strict=True):
            state = np.maximum(loop * state @ layer.kernel + arriving, 0)
        return state
