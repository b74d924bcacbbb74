"""The training loop that each Horovod rank runs."""

import hashlib
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spamspark.cluster.places import locate
from spamspark.errors import UserError
from spamspark.networks.export import Weights, weights_of
from spamspark.settings.methods import NetworkSettings
from spamspark.training.checkpoints import Checkpoints, Epoch
from spamspark.training.shards import batches

VALIDATION_BATCH = 256


class Outcome(NamedTuple):
    weights: Weights  # from rank 0 only
    digest: str  # of this rank's weights
    history: list[Epoch]
    gpu: str  # the address that Spark assigned, if any
    has_gpu: bool  # whether TensorFlow could use it


def _best(history: list[Epoch], least_gain: float) -> int:
    """The number of the last epoch that made progress."""
    best, least = 0, math.inf
    for record in history:
        if record["validation_loss"] < least - least_gain:
            best, least = int(record["epoch"]), record["validation_loss"]
    return best


def _assign(variables: list[Any], arrays: list[Any]) -> None:
    for variable, array in zip(variables, arrays, strict=True):
        variable.assign(array)


def _reseed(model: Any, *seed: int) -> None:
    """Each rank drops different units, and a resumed epoch drops the same as it would have."""
    random = np.random.default_rng(seed)
    for layer in model.layers:
        if generator := getattr(layer, "seed_generator", None):
            generator.state.assign(random.integers(2**30, size=2))


@dataclass(frozen=True)
class Training:
    """`build` returns a Keras model from a dict of shard columns to logits."""

    build: Callable[[], Any]
    shards: list[str]
    validation_shards: list[str]
    settings: NetworkSettings
    seed: int
    checkpoints: str  # a folder's URI
    class_weights: list[float] = field(default_factory=lambda: [1.0, 1.0])

    def _is_over(self, history: list[Epoch]) -> bool:
        stale = len(history) - _best(history, self.settings.least_gain)
        return len(history) >= self.settings.epochs or stale >= self.settings.patience

    def __call__(self) -> Outcome:
        import horovod.tensorflow as hvd
        import keras
        import tensorflow as tf

        from spamspark.training.steps import Steps

        has_gpu, mixed = bool(tf.config.get_visible_devices("GPU")), self.settings.mixed_precision
        mixed = has_gpu if mixed is None else mixed
        keras.config.set_dtype_policy("mixed_float16" if mixed else "float32")
        keras.utils.set_random_seed(self.seed)
        model, mine = self.build(), slice(hvd.rank(), None, hvd.size())
        steps = Steps(model, self.settings, self.class_weights)
        averages = [one for one in model.non_trainable_weights if one.name.startswith("moving_")]
        learnt = [*model.trainable_weights, *averages]
        state = [*learnt, *steps.optimiser.variables]
        checkpoints = Checkpoints(locate(self.checkpoints, use_spark=False))
        if history := checkpoints.history():
            arrays = checkpoints.arrays(len(history))
            best = arrays[len(state) :]
            _assign(state, arrays[: len(state)])
        hvd.broadcast_variables([variable.value for variable in learnt], root_rank=0)
        while not self._is_over(history):
            epoch, started = len(history) + 1, time.perf_counter()
            _reseed(model, self.seed, epoch, hvd.rank())
            loss, messages = steps.train(
                batches(
                    self.shards[mine],
                    self.settings.batch,
                    self.seed + epoch,
                    self.settings.similar_lengths,
                )
            )
            seconds = round(time.perf_counter() - started, 3)
            _assign(averages, [hvd.allreduce(variable.value) for variable in averages])
            held_out = steps.validate(
                batches(self.validation_shards[mine], VALIDATION_BATCH, self.seed)
            )
            if not math.isfinite(loss + held_out):
                raise UserError("Training diverged. Lower the setting network.learning_rate.")
            record = {"messages": messages, "loss": loss, "validation_loss": held_out}
            history.append({"epoch": epoch, **record, "seconds": seconds})
            if _best(history, self.settings.least_gain) == epoch:
                best = [variable.numpy() for variable in learnt]
            if hvd.rank() == 0:
                checkpoints.write(history[-1], [*(variable.numpy() for variable in state), *best])
        _assign(learnt, best)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in best)).hexdigest()
        weights = weights_of(model) if hvd.rank() == 0 else {}
        return Outcome(weights, digest, history, os.environ["CUDA_VISIBLE_DEVICES"], has_gpu)
