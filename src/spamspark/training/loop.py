"""The training loop that each Horovod rank runs.

Keras 3's `fit` does not synchronise under Horovod's optimiser, and does not say so. So this
loop adds up the gradients of all ranks itself.
"""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamspark.cluster.places import locate
from spamspark.settings import NetworkSettings
from spamspark.training.shards import Batch, batches

VALIDATION_BATCH = 256
LONGEST_GRADIENT = 5.0


class Outcome(NamedTuple):
    weights: list[NDArray[np.float32]]  # from rank 0 only
    digest: str  # of this rank's weights
    history: list[dict[str, float]]


def _steps(model: Any, learning_rate: float) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Compile a training step, and a batch's summed loss. Rows of weight 0 count for nothing."""
    import horovod.tensorflow as hvd
    import keras
    import tensorflow as tf

    optimiser = keras.optimizers.Adam(learning_rate, global_clipnorm=LONGEST_GRADIENT)
    optimiser.build(model.trainable_variables)
    inputs = {name: tf.TensorSpec(given.shape, given.dtype) for name, given in model.input.items()}
    signature = [inputs, tf.TensorSpec([None]), tf.TensorSpec([None])]

    def loss_of(inputs: Any, labels: Any, weights: Any, training: bool = False) -> Any:
        logits = model(inputs, training=training)[:, 0]
        return tf.reduce_sum(weights * tf.nn.sigmoid_cross_entropy_with_logits(labels, logits))

    def train(inputs: Any, labels: Any, weights: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = loss_of(inputs, labels, weights, training=True)
        own = map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_variables))
        counted = tf.stack([loss, tf.reduce_sum(weights)])
        totals, *sums = hvd.grouped_allreduce([counted, *own], op=hvd.Sum)

        def apply() -> None:
            optimiser.apply([total / totals[1] for total in sums])

        tf.cond(totals[1] > 0, apply, lambda: None)
        return totals

    compile_graph = tf.function(input_signature=signature, autograph=False)
    return compile_graph(train), compile_graph(loss_of)


def _arguments(model: Any, stream: Iterator[Batch]) -> Iterator[tuple[Batch, Any, Any]]:
    for batch in stream:
        labels = batch["label"].astype(np.float32)
        yield {name: batch[name] for name in model.input}, labels, np.ones_like(labels)


def _epoch(model: Any, train: Callable[..., Any], stream: Iterator[Batch]) -> NDArray[np.float64]:
    """The summed loss and messages of all ranks. A rank that runs out adds zeros to the rest."""
    blank = {
        name: np.zeros([size or 1 for size in given.shape], given.dtype)
        for name, given in model.input.items()
    }
    idle = itertools.repeat((blank, np.zeros(1, np.float32), np.zeros(1, np.float32)))
    totals = np.zeros(2)
    for arguments in itertools.chain(_arguments(model, stream), idle):
        step = train(*arguments).numpy()
        if step[1] == 0:
            break
        totals += step
    return totals


@dataclass(frozen=True)
class Training:
    """`build` returns a Keras model from a dict of shard columns to one logit."""

    build: Callable[[], Any]
    shards: list[str]
    validation_shards: list[str]
    settings: NetworkSettings
    seed: int
    progress: str  # a folder URI, where rank 0 leaves a file after each epoch

    def __call__(self) -> Outcome:
        import horovod.tensorflow as hvd
        import keras

        mine = slice(hvd.rank(), None, hvd.size())
        keras.utils.set_random_seed(self.seed + hvd.rank())  # each rank drops different units
        model = self.build()
        hvd.broadcast_variables([variable.value for variable in model.weights], root_rank=0)
        train, loss_of = _steps(model, self.settings.learning_rate)
        history: list[dict[str, float]] = []
        best = 0
        for epoch in range(self.settings.epochs):
            stream = batches(self.shards[mine], self.settings.batch, self.seed + epoch)
            loss, messages = _epoch(model, train, stream)
            own = np.zeros(2)
            held_out = batches(self.validation_shards[mine], VALIDATION_BATCH, self.seed)
            for arguments in _arguments(model, held_out):
                own += float(loss_of(*arguments)), len(arguments[1])
            total, count = hvd.allreduce(own, op=hvd.Sum).numpy()
            record = {"loss": loss / messages, "validation_loss": total / count}
            history.append({"epoch": epoch + 1, "messages": int(messages), **record})
            if hvd.rank() == 0:
                report = locate(self.progress, use_spark=False) / f"{epoch + 1}.json"
                report.write(json.dumps(history[-1]).encode())
            if epoch == 0 or total / count < history[best]["validation_loss"]:
                best, weights = epoch, model.get_weights()
            elif epoch - best >= self.settings.patience:
                break
        digest = hashlib.sha256(b"".join(array.tobytes() for array in weights)).hexdigest()
        return Outcome(weights if hvd.rank() == 0 else [], digest, history)
