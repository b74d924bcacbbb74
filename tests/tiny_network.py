"""A network with no randomness, which Spark's workers can import."""

import numpy as np


def build():
    import keras

    tokens = keras.Input((None,), dtype="int32", name="tokens")
    words = keras.layers.Embedding(12, 3, mask_zero=True)(tokens)
    model = keras.Model(
        {"tokens": tokens}, keras.layers.Dense(1, dtype="float32")(keras.layers.LSTM(4)(words))
    )
    random = np.random.default_rng(0)
    model.set_weights([random.normal(0, 0.5, weight.shape) for weight in model.get_weights()])
    return model
