"""Messages as sequences for a network, and an LSTM's pass over them in NumPy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.matrices import ragged

Floats = NDArray[np.float32]

RESERVED = 2  # token 0 pads, and token 1 is any unknown word
ROWS_AT_ONCE = 256  # keeps the gates in the processor's cache


def padded(terms: pa.Array, width: int) -> NDArray[np.int32]:
    """The first `width` tokens of each message, padded on the right."""
    numbers, offsets = ragged(terms)
    present = np.arange(width) < np.diff(offsets)[:, None]
    tokens = np.zeros(present.shape, np.int32)
    tokens[present] = numbers[(offsets[:-1, None] + np.arange(width))[present]] + RESERVED
    return tokens


@dataclass(frozen=True)
class Lstm:
    """The weights of a Keras Embedding and LSTM. Scoring with them needs no TensorFlow."""

    embedding: Floats
    kernel: Floats
    recurrent_kernel: Floats
    bias: Floats

    @cached_property
    def _projected(self) -> Floats:
        """A word gives the gates the same input wherever it stands, so work that out once."""
        return self.embedding @ self.kernel + self.bias

    def last_state(self, tokens: NDArray[np.int32]) -> Floats:
        lengths = np.count_nonzero(tokens, axis=1)
        order = np.argsort(-lengths)
        states = np.empty((len(tokens), len(self.recurrent_kernel)), np.float32)
        for start in range(0, len(order), ROWS_AT_ONCE):
            rows = order[start : start + ROWS_AT_ONCE]
            state, memory = np.zeros((2, len(rows), states.shape[1]), np.float32)
            for column in tokens[rows, : lengths[rows[0]]].T:
                live = np.count_nonzero(column)  # the longest come first
                gates = self._projected[column[:live]] + state[:live] @ self.recurrent_kernel
                admit, keep, new, show = np.split(gates, 4, axis=1)
                memory[:live] = _sigmoid(keep) * memory[:live] + _sigmoid(admit) * np.tanh(new)
                state[:live] = _sigmoid(show) * np.tanh(memory[:live])
            states[rows] = state
        return states


def _sigmoid(values: Floats) -> Floats:
    return np.tanh(values * 0.5) * 0.5 + 0.5
