"""An LSTM or a simple RNN on one core, forward for scoring and training, and backward.

The input of message m at step t is `table[index[m, t]]`, already multiplied by the layer's kernel,
so a word that occurs many times is multiplied once. Messages are taken longest first, and each
step holds only those that have not ended, so padding costs nothing. With four gates for each unit,
in Keras's order, the layer is an LSTM.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from spamspark.compiled import compiled

Floats = NDArray[np.float32]
Numbers = NDArray[np.int32]

HALF, ONE = np.float32(0.5), np.float32(1)
# Numba would compile again for each other type, layout or read-only array.
PLAIN: Any = "C", "W"
SATURATED = np.float32(8)


def _lambert(depth: int) -> tuple[tuple[np.float32, ...], ...]:
    """tanh(x) / x as a ratio of polynomials in x squared, from Lambert's continued fraction."""
    below, above = Polynomial([2.0 * depth + 1]), Polynomial([1.0])
    for level in reversed(range(depth)):
        below, above = (2 * level + 1) * below + Polynomial([0, 1]) * above, below
    return tuple(tuple(map(np.float32, part.coef[::-1] / below.coef[0])) for part in (above, below))


ABOVE, BELOW = _lambert(13)


@compiled
def tanh(x: np.float32) -> np.float32:
    """Within 1e-6 of the C library's, which the compiler cannot vectorise."""
    x = min(max(x, -SATURATED), SATURATED)
    square, above, below = x * x, np.float32(0), np.float32(0)
    for coefficient in ABOVE:
        above = above * square + coefficient
    for coefficient in BELOW:
        below = below * square + coefficient
    return x * above / below


class Trace(NamedTuple):
    """What the backward pass needs. The matrices have a row for each real step of each message."""

    order: NDArray[np.int64]  # the messages, longest first
    starts: NDArray[np.int64]  # each step's first row
    before: Floats  # the state that the step began with
    gates: Floats
    memory: Floats


@compiled
def _four(gates: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    units = len(gates) // 4
    return gates[:units], gates[units : 2 * units], gates[2 * units : 3 * units], gates[3 * units :]


@compiled
def _lstm_step(gates: Floats, before: Floats, memory: Floats, state: Floats) -> None:
    units = len(state)
    admit, keep, new, show = _four(gates)
    for part in (admit, keep, show):
        for at in range(len(part)):
            part[at] = tanh(part[at] * HALF) * HALF + HALF
    for at in range(units):
        new[at] = tanh(new[at])
    for at in range(units):
        memory[at] = keep[at] * before[at] + admit[at] * new[at]
    for at in range(units):
        state[at] = show[at] * tanh(memory[at])


@compiled
def _add(total: Floats, part: Floats) -> None:
    for at in range(len(total)):
        total[at] += part[at]


@compiled
def _forward(
    table: Floats, index: Numbers, lengths: Numbers, kernel: Floats
) -> tuple[Floats, Trace]:
    units, width = kernel.shape
    order, starts = np.argsort(-lengths, kind="mergesort"), np.zeros(lengths.max() + 2, np.int64)
    for step in range(len(starts) - 1):
        starts[step + 1] = starts[step] + (lengths > step).sum()
    states, zeros = np.zeros((*index.shape, units), np.float32), np.zeros(units, np.float32)
    before = np.zeros((starts[-1], units), np.float32)
    memory = np.empty_like(before)
    gates = np.empty((starts[-1], width), np.float32)
    for step in range(len(starts) - 2):
        start, end = starts[step], starts[step + 1]
        np.dot(before[start:end], kernel, gates[start:end])
        for place in range(end - start):
            message, own = order[place], gates[start + place]
            state = states[message, step]
            _add(own, table[index[message, step]])
            if width > units:
                earlier = memory[starts[step - 1] + place] if step else zeros
                _lstm_step(own, earlier, memory[start + place], state)
            else:
                for at in range(units):
                    state[at] = own[at] = tanh(own[at])
            if step + 1 < lengths[message]:
                _add(before[end + place], state)
    return states, Trace(order, starts, before, gates, memory)


@compiled
def _lstm_slopes(
    gates: Floats, before: Floats, memory: Floats, of_state: Floats, of_memory: Floats
) -> None:
    """Overwrite the gates with the slopes of their inputs, and move `of_memory` a step back."""
    units = len(memory)
    admit, keep, new, show = _four(gates)
    for at in range(units):
        shown = tanh(memory[at])
        of_memory[at] += of_state[at] * show[at] * (ONE - shown * shown)
        show[at] *= of_state[at] * shown * (ONE - show[at])
    for at in range(units):
        slope, admitted, added = of_memory[at], admit[at], new[at]
        admit[at] = slope * added * admitted * (ONE - admitted)
        new[at] = slope * admitted * (ONE - added * added)
    for at in range(units):
        slope, kept = of_memory[at], keep[at]
        keep[at] = slope * before[at] * kept * (ONE - kept)
        of_memory[at] = slope * kept


@compiled
def _backward(
    slopes: Floats, index: Numbers, trace: Trace, turned: Floats, of_table: Floats
) -> None:
    order, starts, _, gates, memory = trace
    width, units = turned.shape
    of_state = np.zeros((len(order), units), np.float32)
    of_memory = np.zeros_like(of_state)
    zeros = np.zeros(units, np.float32)
    for step in range(len(starts) - 3, -1, -1):
        start, end = starts[step], starts[step + 1]
        for place in range(end - start):
            message, own, slope = order[place], gates[start + place], of_state[place]
            _add(slope, slopes[message, step])
            if width > units:
                earlier = memory[starts[step - 1] + place] if step else zeros
                _lstm_slopes(own, earlier, memory[start + place], slope, of_memory[place])
            else:
                for at in range(units):
                    own[at] = slope[at] * (ONE - own[at] * own[at])
            _add(of_table[index[message, step]], own)
        np.dot(gates[start:end], turned, of_state[: end - start])


def forward(
    table: Floats, index: Numbers, lengths: Numbers, kernel: Floats
) -> tuple[Floats, Trace]:
    """The states, as messages by steps by units, with zeros after each message's end."""
    floats = [np.require(array, np.float32, PLAIN) for array in (table, kernel)]
    numbers = [np.require(array, np.int32, PLAIN) for array in (index, lengths)]
    return _forward(floats[0], numbers[0], numbers[1], floats[1])


def backward(
    slopes: Floats, index: Numbers, trace: Trace, kernel: Floats, rows: int
) -> tuple[Floats, Floats]:
    """From the slopes of the states to those of the table and of the kernel. Uses up `trace`."""
    of_table, turned = np.zeros((rows, kernel.shape[1]), np.float32), kernel.T.copy()
    _backward(
        np.require(slopes, np.float32, PLAIN),
        np.require(index, np.int32, PLAIN),
        trace,
        turned,
        of_table,
    )
    return of_table, trace.before.T @ trace.gates
