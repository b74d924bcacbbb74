"""The graph convolutions as a Keras layer. Importing this imports TensorFlow."""

from typing import Any

import keras
import tensorflow as tf
from scipy.sparse import csr_array

from spamspark.networks.architectures import Words


class GraphConvolutions(keras.layers.Layer):  # type: ignore[misc]
    """Words and topics follow H = ReLU(A H W). Messages read from them, and give nothing back.

    Its `get_weights` gives the words' vectors, the topics' vectors, and each layer's W.
    """

    def __init__(
        self, adjacency: csr_array, words: Words, width: int, units: int, layers: int
    ) -> None:
        super().__init__(name="graph", dtype="float32")  # TensorFlow has no 16-bit sparse product
        cells = adjacency.tocoo()
        places = tf.cast(tf.stack([cells.row, cells.col], axis=1), tf.int64)
        self.adjacency = tf.SparseTensor(places, cells.data, cells.shape)
        width = width if words.vectors is None else words.vectors.shape[1]
        self.words = self.add_weight((words.terms, width), "uniform", trainable=words.trainable)
        self.topics = self.add_weight((cells.shape[0] - words.terms, width), "uniform")
        self.kernels = [
            self.add_weight((units if number else width, units), "he_uniform")
            for number in range(layers)
        ]
        if words.vectors is not None:
            # A word with no vector and no edges would otherwise never leave zero.
            is_given = words.vectors.any(axis=1, keepdims=True)
            self.words.assign(tf.where(is_given, words.vectors, self.words))

    def get_weights(self) -> list[Any]:
        """Keras would put frozen words last."""
        return [weight.numpy() for weight in (self.words, self.topics, *self.kernels)]

    def compute_output_spec(self, message: dict[str, Any]) -> Any:
        return keras.KerasTensor((None, self.kernels[-1].shape[1]))

    def call(self, message: dict[str, Any]) -> Any:
        terms, places = self.words.shape[0], tf.where(message["tokens"] > 0)
        columns = tf.cast(tf.gather_nd(message["tokens"], places), tf.int64) - 1
        edges = tf.SparseTensor(
            tf.stack([places[:, 0], columns], axis=1),
            tf.gather_nd(message["values"], places),
            [tf.shape(message["tokens"], tf.int64)[0], self.adjacency.shape[0]],
        )
        nodes, state = tf.concat([self.words, self.topics], axis=0), None
        for kernel in self.kernels:
            arriving = (
                tf.sparse.sparse_dense_matmul(edges, nodes) + message["topics"] @ nodes[terms:]
            )
            state = tf.nn.relu(
                (arriving if state is None else message["loop"] * state + arriving) @ kernel
            )
            nodes = tf.nn.relu(tf.sparse.sparse_dense_matmul(self.adjacency, nodes) @ kernel)
        return state
