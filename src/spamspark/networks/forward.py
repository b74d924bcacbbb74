"""Trained networks as arrays, and their forward pass. Scoring with them needs no TensorFlow.

A layer's input for message m at step t is `table[index[m, t]]`, where the table has been through
the layer's `project`. The first layer's table has a row for each word, and is worked out once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spamspark.features.matrices import Rows
from spamspark.networks import recurrence
from spamspark.networks.recurrence import Floats, Numbers

STEPS_AT_ONCE = 4096  # of all messages together, which keeps the gates in the processor's cache
FEWEST_ROWS = 32
FLOOR = -1.0  # no state or filter goes below this


def _present(steps: int, lengths: Numbers) -> NDArray[np.bool_]:
    return (np.arange(steps) < lengths[:, None])[..., None]


@dataclass(frozen=True)
class Convolution:
    kernel: Floats  # window by features by filters
    bias: Floats
    pool: int

    def project(self, values: Floats) -> Floats:
        return values @ np.hstack(list(self.kernel))

    def run(self, table: Floats, index: Numbers, lengths: Numbers) -> tuple[Floats, Numbers]:
        """Index 0 is padding, and its row of the table must be zeros."""
        (window, _, filters), steps = self.kernel.shape, -(-index.shape[1] // self.pool) * self.pool
        index = np.pad(index, ((0, 0), ((window - 1) // 2, window + self.pool)))
        taps = table.reshape(len(table), window, filters)
        found = taps[index[:, :steps], 0] + self.bias
        for tap in range(1, window):
            found += taps[index[:, tap : tap + steps], tap]
        np.maximum(found, 0, out=found)
        found *= _present(steps, lengths)
        if self.pool > 1:
            found = found.reshape(len(index), -1, self.pool, filters).max(axis=2)
        return found, -(-lengths // self.pool)


@dataclass(frozen=True)
class Recurrent:
    kernel: Floats
    recurrent_kernel: Floats
    bias: Floats

    def project(self, values: Floats) -> Floats:
        return values @ self.kernel + self.bias

    def run(self, table: Floats, index: Numbers, lengths: Numbers) -> tuple[Floats, Numbers]:
        return recurrence.forward(table, index, lengths, self.recurrent_kernel)[0], lengths


@dataclass(frozen=True)
class BothWays:
    forward: Recurrent
    backward: Recurrent
    aligned: bool  # if not, the backward states stay in their own order, and end at the first word

    def project(self, values: Floats) -> Floats:
        return np.stack([self.forward.project(values), self.backward.project(values)])

    def run(self, table: Floats, index: Numbers, lengths: Numbers) -> tuple[Floats, Numbers]:
        rows, steps = np.ogrid[: len(index), : index.shape[1]]
        turned = rows, (lengths[:, None] - 1 - steps) % index.shape[1]
        ahead = self.forward.run(table[0], index, lengths)[0]
        back = self.backward.run(table[1], index[turned], lengths)[0]
        return np.concatenate([ahead, back[turned] if self.aligned else back], axis=2), lengths


@dataclass(frozen=True)
class Reader:
    """From tokens to one vector for each message."""

    embedding: Floats
    layers: tuple[Convolution | Recurrent | BothWays, ...]
    readout: str

    @cached_property
    def _table(self) -> Floats:
        words = np.vstack([np.zeros_like(self.embedding[:1]), self.embedding[1:]])
        return self.layers[0].project(words) if self.layers else words

    def _steps(self, tokens: Numbers, lengths: Numbers) -> tuple[Floats, Numbers]:
        if not self.layers:
            return self._table[tokens], lengths
        values, lengths = self.layers[0].run(self._table, tokens, lengths)
        for layer in self.layers[1:]:
            rows = values.reshape(-1, values.shape[2])
            index = np.arange(len(rows), dtype=np.int32).reshape(values.shape[:2])
            values, lengths = layer.run(layer.project(rows), index, lengths)
        return values, lengths

    def _read_out(self, values: Floats, lengths: Numbers) -> Floats:
        if self.readout == "last":
            return values[range(len(lengths)), lengths - 1] * (lengths > 0)[:, None]
        present = _present(values.shape[1], lengths)
        if self.readout == "max":
            return values.max(axis=1, where=present, initial=FLOOR)
        shares = (present / lengths.clip(1)[:, None, None]).astype(np.float32)
        return (shares.swapaxes(1, 2) @ values)[:, 0]

    def read(self, tokens: Numbers) -> Floats:
        if not len(tokens):
            return self.read(np.zeros((1, 1), np.int32))[:0]
        lengths = np.count_nonzero(tokens, axis=1)
        order, parts, done = np.argsort(-lengths, kind="stable"), [], 0
        while done < len(order):
            steps = max(lengths[order[done]], 1)
            rows = order[done : done + max(STEPS_AT_ONCE // steps, FEWEST_ROWS)]
            parts.append(self._read_out(*self._steps(tokens[rows, :steps], lengths[rows])))
            done += len(rows)
        return np.vstack(parts)[order.argsort()]


@dataclass(frozen=True)
class Dense:
    kernel: Floats
    bias: Floats


def logits(values: Rows, layers: tuple[Dense, ...]) -> NDArray[np.float64]:
    """Dense layers with a ReLU between each two."""
    for layer in layers[:-1]:
        values = np.maximum(values @ layer.kernel + layer.bias, 0)
    return values.astype(np.float64) @ layers[-1].kernel + layers[-1].bias
