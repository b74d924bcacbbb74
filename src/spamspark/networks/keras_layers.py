"""The layers that Keras lacks. Importing this imports Keras."""

from typing import Any

import keras
from keras import ops

from spamspark.networks import recurrence


class Reversed(keras.layers.Layer):  # type: ignore[misc]
    """Each message's real steps in reverse order, with its padding still on the right."""

    def call(self, values: Any, present: Any) -> Any:
        rows, steps, width = ops.shape(values)
        lengths = ops.sum(ops.cast(present, "int32"), axis=1)
        places = (lengths - 1 - ops.arange(steps)) % steps + steps * ops.arange(rows)[:, None]
        return ops.take(ops.reshape(values, (-1, width)), places, axis=0)

    def compute_output_shape(self, values_shape: Any) -> Any:
        return values_shape


class Recurrence(keras.layers.Layer):  # type: ignore[misc]
    """Keras's LSTM or SimpleRNN. Under TensorFlow on a CPU, compiled kernels do its arithmetic."""

    def __init__(self, cell: str, units: int, name: str) -> None:
        super().__init__(name=name)
        kind = keras.layers.LSTM if cell == "lstm" else keras.layers.SimpleRNN
        self.stock = kind(units, return_sequences=True)

    def build(self, values_shape: Any) -> None:
        self.stock.build(values_shape)

    def compute_output_shape(self, values_shape: Any) -> Any:
        return self.stock.compute_output_shape(values_shape)

    def call(self, values: Any, present: Any, keys: Any = None) -> Any:
        """`keys`, if given, are equal wherever `values` are the same row of an embedding."""
        if keras.backend.backend() == "tensorflow" and self.compute_dtype == "float32":
            import tensorflow as tf

            if not tf.config.get_visible_devices("GPU"):
                return self._on_a_cpu(tf, values, present, keys)
        return self.stock(values)

    def _on_a_cpu(self, tf: Any, values: Any, present: Any, keys: Any) -> Any:
        kernel, recurrent_kernel, bias = map(tf.convert_to_tensor, self.stock.weights)
        rows = tf.reshape(values, [-1, values.shape[2]])
        index = places = tf.range(tf.shape(rows)[0])
        if keys is not None:
            distinct, index = tf.unique(tf.reshape(keys, [-1]))
            rows = tf.gather(rows, tf.math.unsorted_segment_min(places, index, tf.size(distinct)))
        index = tf.reshape(index, tf.shape(values)[:2])
        lengths = tf.reduce_sum(tf.cast(present, tf.int32), axis=[1, 2])
        latest: dict[str, Any] = {}  # the trace is large, so it does not pass through TensorFlow

        def forward(table: Any, index: Any, lengths: Any, kernel: Any) -> Any:
            states, trace = recurrence.forward(table, index, lengths, kernel)
            latest.update(index=index.copy(), trace=trace, kernel=kernel.copy(), rows=len(table))
            return states

        def backward(slopes: Any) -> Any:
            return recurrence.backward(slopes, **latest)

        def run(table: Any, kernel: Any) -> Any:
            def gradients(slopes: Any) -> Any:
                found = tf.numpy_function(backward, [slopes], [tf.float32] * 2)
                return tuple(map(tf.ensure_shape, found, (table.shape, kernel.shape)))

            states = tf.numpy_function(forward, [table, index, lengths, kernel], tf.float32)
            return tf.ensure_shape(states, [None, None, self.stock.units]), gradients

        return tf.custom_gradient(run)(rows @ kernel + bias, recurrent_kernel)
