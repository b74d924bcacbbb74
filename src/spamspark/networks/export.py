"""From the weights of a trained Keras network, by layer name, to the arrays that score."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from spamspark.networks.forward import BothWays, Convolution, Dense, Reader, Recurrent
from spamspark.networks.recurrence import Floats
from spamspark.settings.methods import NetworkSettings

Weights = Mapping[str, list[Floats]]

NORMALISATION_EPSILON = 1e-3  # Keras's default


def weights_of(model: Any) -> dict[str, list[Floats]]:
    return {layer.name: layer.get_weights() for layer in model.layers if layer.weights}


def _numbered(weights: Weights, stem: str) -> list[list[Floats]]:
    names = (f"{stem}{number}" for number in itertools.count())
    return [weights[name] for name in itertools.takewhile(weights.__contains__, names)]


def reader(weights: Weights, settings: NetworkSettings) -> Reader:
    forward = [Recurrent(*arrays) for arrays in _numbered(weights, "forward")]
    layers: list[Convolution | Recurrent | BothWays] = [*forward]
    for number, arrays in enumerate(_numbered(weights, "backward")):
        layers[number] = BothWays(forward[number], Recurrent(*arrays), number + 1 < len(forward))
    if "convolution" in weights:
        kernel, bias = weights["convolution"]
        layers.insert(0, Convolution(kernel, bias, settings.pool if forward else 1))
    return Reader(weights["embedding"][0], tuple(layers), settings.readout)


def dense_layers(weights: Weights) -> tuple[Dense, ...]:
    """Once trained, batch normalisation is a fixed line, so it goes into the layer after it."""
    (kernel, bias), *rest = _numbered(weights, "dense")
    if "normalisation" in weights:
        gamma, beta, mean, variance = weights["normalisation"]
        scale = gamma / np.sqrt(variance + np.float32(NORMALISATION_EPSILON))
        kernel, bias = kernel * scale[:, None], bias + (beta - mean * scale) @ kernel
    return Dense(kernel, bias), *(Dense(*arrays) for arrays in rest)
