"""The networks, in Keras 3.

Rows are padded on the right, and no layer is given a mask: a state depends only on the words
before it, and the readout looks only at real words. So padding cannot change a score, and the
recurrent layers always qualify for cuDNN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamspark.features.sequences import RESERVED
from spamspark.networks.forward import FLOOR
from spamspark.settings.methods import NetworkSettings


class Shape(NamedTuple):
    """What lies between the embedding and the readout."""

    convolves: bool = False
    cell: str | None = None  # "rnn" or "lstm"
    both_ways: bool = False


class Words(NamedTuple):
    """The start of an embedding. With no `vectors`, it is random."""

    terms: int
    vectors: NDArray[np.float32] | None = None
    trainable: bool = True


def tokens_input() -> Any:
    import keras

    return keras.Input((None,), dtype="int32", name="tokens")


def _embedded(tokens: Any, words: Words, settings: NetworkSettings) -> tuple[Any, Any]:
    """Each word's vector, and its token if that alone decides the vector."""
    from keras import layers, ops

    if settings.word_dropout:
        # New messages have more unknown words than training ones, so training hides some.
        kept = layers.Dropout(settings.word_dropout)(ops.ones_like(tokens, dtype="float32"))
        tokens = ops.where(kept > 0, tokens, ops.minimum(tokens, 1))
    width = settings.embedding if words.vectors is None else words.vectors.shape[1]
    embedding = layers.Embedding(words.terms + RESERVED, width, name="embedding")
    values = embedding(tokens)
    if words.vectors is not None:
        embedding.set_weights([np.pad(words.vectors, ((RESERVED, 0), (0, 0)))])
        embedding.trainable = words.trainable
    if settings.spatial_dropout:
        return layers.SpatialDropout1D(settings.spatial_dropout)(values), None
    return values, ops.expand_dims(tokens, 2)


def _convolved(values: Any, present: Any, pool: int, settings: NetworkSettings) -> tuple[Any, Any]:
    from keras import layers

    convolution = layers.Conv1D(
        settings.filters, settings.window, padding="same", activation="relu", name="convolution"
    )
    values = convolution(values * present) * present
    if pool == 1:
        return values, present
    pad, pooling = layers.ZeroPadding1D((0, pool - 1)), layers.MaxPooling1D(pool)
    return pooling(pad(values)), pooling(pad(present))


def _recurred(values: Any, present: Any, keys: Any, shape: Shape, settings: NetworkSettings) -> Any:
    from keras import ops

    from spamspark.networks.keras_layers import Recurrence, Reversed

    cell, turn = str(shape.cell), Reversed()
    for number in range(settings.layers):
        states = Recurrence(cell, settings.units, f"forward{number}")(values, present, keys)
        if shape.both_ways:
            turned = turn(values, present), present, None if keys is None else turn(keys, present)
            back = Recurrence(cell, settings.units, f"backward{number}")(*turned)
            back = turn(back, present) if number + 1 < settings.layers else back
            states = ops.concatenate([states, back], axis=2)
        values, keys = states, None
    return values


def read_words(tokens: Any, shape: Shape, words: Words, settings: NetworkSettings) -> Any:
    """One vector for each message."""
    import keras
    from keras import ops

    values, keys = _embedded(tokens, words, settings)
    present = ops.cast(ops.expand_dims(tokens > 0, 2), keras.config.dtype_policy().compute_dtype)
    if shape.convolves:
        values, present = _convolved(values, present, settings.pool if shape.cell else 1, settings)
    if shape.cell:
        values = _recurred(values, present, None if shape.convolves else keys, shape, settings)
    if settings.readout == "max":
        return ops.max((values - FLOOR) * present, axis=1) + FLOOR
    if settings.readout == "last":
        following = ops.pad(present, [(0, 0), (0, 1), (0, 0)])[:, 1:]
        return ops.sum(values * (present - following), axis=1)
    return ops.sum(values * present, axis=1) / ops.maximum(ops.sum(present, axis=1), 1)


def decide(values: Any, widths: list[int], settings: NetworkSettings, outputs: int = 1) -> Any:
    """Logits, after ReLU layers of these widths."""
    from keras import layers, regularizers

    values = layers.Dropout(settings.dropout)(values)
    if settings.batch_norm:
        values = layers.BatchNormalization(momentum=0.9, name="normalisation")(values)
    penalty = regularizers.L2(settings.l2) if settings.l2 else None
    for number, width in enumerate(widths):
        dense = layers.Dense(width, "relu", kernel_regularizer=penalty, name=f"dense{number}")
        values = layers.Dropout(settings.dropout)(dense(values))
    return layers.Dense(outputs, dtype="float32", name=f"dense{len(widths)}")(values)


def sequence_network(
    shape: Shape, words: Words, settings: NetworkSettings, outputs: int = 1
) -> Any:
    import keras

    tokens, widths = tokens_input(), [settings.hidden] if settings.hidden else []
    read = read_words(tokens, shape, words, settings)
    return keras.Model({"tokens": tokens}, decide(read, widths, settings, outputs))


def bag_network(width: int, settings: NetworkSettings) -> Any:
    """Dense layers on a sparse row, which arrives as its `tokens` and their `values`."""
    import keras
    from keras import layers, ops

    inputs = {"tokens": tokens_input(), "values": keras.Input((None,), name="values")}
    kernel = layers.Embedding(width + 1, settings.units, name="embedding")
    values = layers.Dropout(settings.word_dropout)(inputs["values"])
    summed = ops.sum(kernel(inputs["tokens"]) * ops.expand_dims(values, 2), axis=1)
    # Row 0, which only padding names, serves as the bias.
    bias = kernel(ops.zeros_like(inputs["tokens"][:, 0]))
    first = ops.relu(summed + bias)
    return keras.Model(inputs, decide(first, [settings.units] * (settings.layers - 1), settings))
