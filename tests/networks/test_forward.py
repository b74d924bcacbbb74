"""The NumPy forward pass against Keras, and our Keras networks against its stock layers."""

import keras
import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from scipy.sparse import csr_array

from spamspark.config import combine
from spamspark.features.sequences import heaviest, padded, padded_bag
from spamspark.methods import dnn
from spamspark.methods.sequence import SHAPES
from spamspark.networks import export
from spamspark.networks.architectures import Words, bag_network, sequence_network
from spamspark.networks.forward import logits
from spamspark.networks.recurrence import tanh

RANDOM = np.random.default_rng(0)
LENGTHS = np.append(RANDOM.integers(0, 14, 600), [0, 1, 13])
TOKENS = (RANDOM.integers(1, 22, (603, 13)) * (np.arange(13) < LENGTHS[:, None])).astype(np.int32)
SMALL = {"embedding": 5, "units": 4, "filters": 6}


def randomised(model):
    for weight in model.weights:
        values = RANDOM.normal(0, 0.5, weight.shape)
        weight.assign(np.abs(values) if "variance" in weight.name else values)
    return model


def network(method, **chosen):
    settings = combine({"method": method, "network": SMALL | chosen}).network
    return randomised(sequence_network(SHAPES[method], Words(20), settings)), settings


@pytest.mark.parametrize(
    ("method", "chosen"),
    [
        *((method, {}) for method in SHAPES),
        ("rnn", {"readout": "last", "batch_norm": True}),
        ("lstm", {"layers": 2, "readout": "mean", "hidden": 3}),
        ("bilstm", {"layers": 2, "readout": "last"}),
        ("cnn", {"window": 4, "readout": "mean"}),
        ("cnn-lstm", {"window": 2, "pool": 3, "readout": "last"}),
    ],
)
def test_numpy_agrees_with_keras_whatever_the_padding_and_the_batch(method, chosen):
    model, settings = network(method, **chosen)
    weights = export.weights_of(model)
    reader, head = export.reader(weights, settings), export.dense_layers(weights)
    found = logits(reader.read(TOKENS), head)
    for padding in (0, 2):
        expected = model({"tokens": np.pad(TOKENS, ((0, 0), (0, padding)))})
        np.testing.assert_allclose(found, expected, atol=2e-5)
    for row in (0, 1, 600, 601):
        alone = TOKENS[row : row + 1, : max(LENGTHS[row], 1)]
        np.testing.assert_allclose(logits(reader.read(alone), head)[0], found[row], atol=1e-5)
        np.testing.assert_allclose(model({"tokens": alone})[0], found[row], atol=2e-5)
    assert logits(reader.read(TOKENS[:0]), head).shape == (0, 1)


@pytest.mark.parametrize("spatial_dropout", [0, 0.1], ids=["by word", "by place"])
@pytest.mark.parametrize("method", ["rnn", "bilstm"])
def test_the_kernels_have_the_outputs_and_gradients_of_kerass_own_layers(method, spatial_dropout):
    ours, _ = network(method, layers=2, readout="last", spatial_dropout=spatial_dropout)
    layers, cell = keras.layers, keras.layers.LSTM if method == "bilstm" else keras.layers.SimpleRNN
    stack = [cell(4, return_sequences=True), cell(4)]
    stack = list(map(layers.Bidirectional, stack)) if method == "bilstm" else stack
    start = keras.Input((None,), dtype="int32"), layers.Embedding(22, 5)
    theirs = keras.Sequential([*start, *stack, layers.Dense(1)])
    names = "embedding", "forward0", "backward0", "forward1", "backward1", "dense0"
    names = [name for name in names if method == "bilstm" or "backward" not in name]
    variables = [weight for name in names for weight in ours.get_layer(name).weights]
    theirs.set_weights([variable.numpy() for variable in variables])
    parts = {length: TOKENS[length == LENGTHS] for length in (1, 9, 4)}
    with tf.GradientTape(persistent=True) as tape:
        found = ours({"tokens": np.vstack(list(parts.values()))})
        expected = tf.concat([theirs(part[:, :length]) for length, part in parts.items()], 0)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    gradients = tape.gradient(found, variables), tape.gradient(expected, theirs.weights)
    for one, other in zip(*gradients, strict=True):
        np.testing.assert_allclose(*map(tf.convert_to_tensor, (one, other)), atol=1e-3, rtol=1e-3)


def test_the_fast_tanh_is_the_c_librarys():
    points = np.float32([*np.linspace(-12, 12, 5001), 1e-20, 1e30, -np.inf])
    np.testing.assert_allclose(list(map(tanh, points)), np.tanh(points), atol=1e-6, rtol=0)


def test_the_dnn_on_padded_entries_is_a_dense_network_on_the_sparse_row():
    rows = csr_array((RANDOM.random((9, 30)) * (RANDOM.random((9, 30)) < 0.3)).astype(np.float32))
    model = randomised(bag_network(30, combine({"method": "dnn"}).network))
    layers = dnn.Model.of(None, export.weights_of(model)).layers
    assert [layer.kernel.shape for layer in layers] == [(30, 64), (64, 64), (64, 1)]
    np.testing.assert_allclose(logits(rows, layers), model(padded_bag(rows, 25)), atol=1e-4)


def test_a_crowded_row_keeps_its_heaviest_entries():
    rows = csr_array(np.float32([[1, 5, -4, 2], [0, 1, 0, 0], [0, 0, 0, 0], [3, 1, 2, 0]]))
    expected = [[0, 5, -4, 0], [0, 1, 0, 0], [0, 0, 0, 0], [3, 0, 2, 0]]
    assert heaviest(rows, 2).toarray().tolist() == expected


def test_tokens_are_cut_and_padded_on_the_right():
    found = padded(pa.array([[5, -1, 7, 8], [], [0]]), 3)
    assert found.tolist() == [[7, 1, 9], [0, 0, 0], [2, 0, 0]]
