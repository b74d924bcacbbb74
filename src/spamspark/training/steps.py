"""One rank's compiled steps, which add up the gradients of all ranks.

Keras 3's `fit` does not synchronise under Horovod's optimiser, and does not say so. Importing
this imports TensorFlow.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import horovod.tensorflow as hvd
import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from spamspark.settings.methods import NetworkSettings
from spamspark.training.shards import Batch

LONGEST_GRADIENT = 5.0
# A step touches a few percent of an embedding, so with few ranks it is cheaper to send every rank
# the rows that each one touched than to add up whole tables.
MOST_RANKS_GATHERING = 16


def _packed(gradient: Any) -> Any:
    """An embedding's gradient as its distinct rows, each with its number as a last column."""
    if not isinstance(gradient, tf.IndexedSlices) or hvd.size() > MOST_RANKS_GATHERING:
        return tf.convert_to_tensor(gradient)
    numbers, places = tf.unique(tf.cast(gradient.indices, tf.int32))
    rows = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(numbers))
    return tf.concat([rows, tf.bitcast(numbers, tf.float32)[:, None]], axis=1)


def _summed(parts: list[Any], shapes: list[tuple[int, ...]]) -> list[Any]:
    """Each part added up over the ranks. All the dense ones travel as one message."""
    dense = {at: part for at, part in enumerate(parts) if part.shape.is_fully_defined()}
    flat = [tf.reshape(part, [-1]) for part in dense.values()]
    total = hvd.allreduce(tf.concat(flat, 0), op=hvd.Sum)
    sums = dict(zip(dense, tf.split(total, [part.shape[0] for part in flat]), strict=True))
    for at in sorted(set(range(len(parts))) - set(dense)):
        rows = hvd.allgather(parts[at])
        numbers = tf.bitcast(rows[:, -1], tf.int32)
        sums[at] = tf.math.unsorted_segment_sum(rows[:, :-1], numbers, shapes[at][0])
    return [tf.reshape(sums[at], shape) for at, shape in enumerate(shapes)]


class Steps:
    """A batch's `label`, and its `weight` if it has one, have a column for each logit."""

    def __init__(self, model: Any, settings: NetworkSettings, class_weights: list[float]) -> None:
        self.model, self.class_weights = model, np.array(class_weights, np.float32)
        self.optimiser = keras.optimizers.Adam(
            settings.learning_rate,
            global_clipnorm=LONGEST_GRADIENT,
            weight_decay=settings.weight_decay or None,
        )
        if keras.config.dtype_policy().compute_dtype == "float16":
            self.optimiser = keras.optimizers.LossScaleOptimizer(self.optimiser)
        self.optimiser.build(model.trainable_variables)
        inputs = {name: tf.TensorSpec(one.shape, one.dtype) for name, one in model.input.items()}
        signature = [inputs, *[tf.TensorSpec(model.output.shape)] * 2]
        compile_graph = tf.function(input_signature=signature, autograph=False)
        self._compiled_train, self._compiled_loss = map(compile_graph, (self._train, self._loss))

    def _loss(self, inputs: Any, labels: Any, weights: Any, training: bool = False) -> Any:
        logits = self.model(inputs, training=training)
        return tf.reduce_sum(weights * tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))

    def _train(self, inputs: Any, labels: Any, weights: Any) -> Any:
        variables, rows = self.model.trainable_variables, tf.cast(tf.shape(labels)[0], tf.float32)
        idle = [[2]]  # the shapes that a rank with no rows sends, which tracing `own` fills in

        def own() -> list[Any]:
            with tf.GradientTape() as tape:
                loss = self._loss(inputs, labels, weights, training=True)
                penalised = self.optimiser.scale_loss(loss + rows * sum(self.model.losses))
            gradients = list(map(_packed, tape.gradient(penalised, variables)))
            idle[1:] = [[size or 0 for size in gradient.shape] for gradient in gradients]
            return [tf.stack([loss, rows]), *gradients]

        parts = tf.cond(rows > 0, own, lambda: list(map(tf.zeros, idle)))
        totals, *sums = _summed(parts, [(2,), *(variable.shape for variable in variables)])

        def apply() -> None:
            self.optimiser.apply([total / totals[1] for total in sums], variables)

        tf.cond(totals[1] > 0, apply, lambda: None)
        return totals

    def _arguments(self, batch: Batch) -> tuple[Batch, Any, Any]:
        labels = batch["label"].reshape(-1, self.model.output.shape[1]).astype(np.float32)
        weights = self.class_weights[labels.astype(int)] * batch.get("weight", np.float32(1))
        return {name: batch[name] for name in self.model.input}, labels, weights

    def train(self, stream: Iterator[Batch]) -> tuple[float, int]:
        """The mean loss and the messages of all ranks. A rank that runs out adds zeros."""
        shapes = {name: [size or 0 for size in one.shape] for name, one in self.model.input.items()}
        empty = {name: np.zeros(shapes[name], one.dtype) for name, one in self.model.input.items()}
        totals: NDArray[np.float64] = np.zeros(2)
        for batch in itertools.chain(stream, itertools.repeat(empty | {"label": np.zeros(0)})):
            step = self._compiled_train(*self._arguments(batch)).numpy()
            if step[1] == 0:
                break
            totals += step
        return totals[0] / totals[1], int(totals[1])

    def validate(self, stream: Iterator[Batch]) -> float:
        """The mean loss over the batches of all ranks, which every rank gets to the same bit."""
        own = np.zeros(2)
        for batch in stream:
            own += float(self._compiled_loss(*self._arguments(batch))), len(batch["label"])
        total, count = hvd.allreduce(own, op=hvd.Sum).numpy()
        return float(total / count)
