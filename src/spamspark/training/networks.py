"""The driver's side of training a network: shards in, weights out."""

import functools
import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.sql import DataFrame

from spamspark.cluster.place import Place
from spamspark.cluster.places import locate
from spamspark.cluster.session import user_errors_from_tasks
from spamspark.features.matrices import dense_column
from spamspark.networks.architectures import Words
from spamspark.networks.export import Weights
from spamspark.progress import periodically
from spamspark.settings import Settings
from spamspark.storage.arrays import to_files
from spamspark.training.checkpoints import Checkpoints
from spamspark.training.corpus import Corpus
from spamspark.training.launcher import run_on_ranks
from spamspark.training.loop import Outcome, Training
from spamspark.training.shards import Batch, work_folder, write_shards
from spamspark.training.slots import choose_ranks, require_slots

log = logging.getLogger(__name__)

Builder = functools.partial[Any]
Encoder = Callable[[pa.Table], Batch]  # and a dataclass of arrays, as models are
Labeller = Callable[[pa.Table], Batch]  # `label` and `weight`, as messages by outputs


def _own_label(batch: pa.Table) -> Batch:
    return {
        "label": batch["label"].to_numpy()[:, None],
        "weight": np.ones((len(batch), 1), np.float32),
    }


def split_for_network(corpus: Corpus, settings: Settings) -> tuple[Corpus, Corpus]:
    """The training and validation parts. A lack of slots is reported before any work is done."""
    require_slots(corpus.frame.sparkSession.sparkContext, settings.network.ranks or 1)
    return corpus.split()


def _epoch_reporter(checkpoints: Checkpoints) -> Callable[[], None]:
    if reported := len(checkpoints.history()):
        log.info("Resuming after epoch %d", reported)

    def report() -> None:
        nonlocal reported
        for record in checkpoints.history(reported):
            log.info(
                "Epoch %(epoch)d: loss %(loss).4f, validation loss %(validation_loss).4f", record
            )
            reported += 1

    return report


@contextmanager
def _checkpoint_folder(
    work: Place, build: Builder, encode: Encoder, training: Corpus, settings: Settings
) -> Iterator[Place]:
    """One that outlives a failed job is named for all that the training depends on."""
    if not settings.training.checkpoint_dir:
        yield work / "checkpoints"
        return
    chosen = settings.model_dump_json(exclude={"spark": True, "training": {"work_dir"}})
    digest = hashlib.sha256(f"{training.fingerprint} {chosen}".encode())
    for _, data in to_files(encode):
        digest.update(data)
    for words in build.args:
        if isinstance(words, Words) and words.vectors is not None:
            digest.update(words.vectors.tobytes())
    folder = locate(settings.training.checkpoint_dir) / f"checkpoints-{digest.hexdigest()[:16]}"
    yield folder
    folder.delete()


def _attempts(context: SparkContext, job: Training, messages: int) -> list[Outcome]:
    """Spark never reruns a failed barrier stage that returns a result, so this does."""
    left = job.settings.retries
    while True:
        ranks = choose_ranks(context, job.settings, messages)
        log.info("Training on %d Horovod ranks", ranks)
        report = _epoch_reporter(Checkpoints(locate(job.checkpoints)))
        try:
            with user_errors_from_tasks(), periodically(report, seconds=1):
                return run_on_ranks(context, ranks, job)
        except Py4JJavaError as error:
            if not left or "failed barrier" not in str(error):
                raise
        left -= 1
        log.warning("A Horovod rank failed. Starting again from the last checkpoint.")


def fit_network(
    build: Builder,
    encode: Encoder,
    training: Corpus,
    validation: Corpus,
    settings: Settings,
    labels: tuple[Labeller, Labeller] = (_own_label, _own_label),
) -> tuple[Weights, dict[str, Any]]:
    """Train the model that `build` makes, on the columns that `encode` makes from messages.

    `labels` give the targets of training and of validation.
    """
    spark, chosen = training.frame.sparkSession, settings.network
    ranks = choose_ranks(spark.sparkContext, chosen, training.messages)
    shared, totals = spark.sparkContext.broadcast((encode, labels)), training.counts.sum(axis=0)
    balance = chosen.class_weights and not settings.training.undersample
    class_weights = (totals.mean() / totals).tolist() if balance else [1.0, 1.0]

    def shard(part: int, frame: DataFrame, messages: int, work: Place) -> list[str]:
        def rows(batch: pa.Table) -> pa.Table:
            encode, labels = shared.value
            columns = encode(batch) | labels[part](batch)
            table = pa.table({name: dense_column(values) for name, values in columns.items()})
            return table.filter(columns["weight"].any(axis=1))

        schema = rows(training.no_rows()).schema
        return write_shards(frame, rows, schema, messages, ranks, work / f"shards{part}")

    with (
        work_folder(spark, settings.training.work_dir) as work,
        _checkpoint_folder(work, build, encode, training, settings) as checkpoints,
    ):
        log.info("Writing Petastorm shards")
        shards = shard(0, training.frame.where("learn"), training.messages, work)
        held_out = shard(1, validation.frame, validation.messages, work)
        job = Training(
            build, shards, held_out, chosen, settings.seed, checkpoints.uri, class_weights
        )
        outcomes = _attempts(spark.sparkContext, job, training.messages)
    shared.destroy()
    digests = [outcome.digest for outcome in outcomes]
    if len(set(digests)) > 1:
        raise RuntimeError(f"The Horovod ranks ended with different weights: {digests}")
    if any(outcome.gpu and not outcome.has_gpu for outcome in outcomes):
        log.warning("Spark assigned GPUs that TensorFlow cannot use, so CPUs did the training.")
    details = {"rank_digests": digests, "rank_gpus": [outcome.gpu or None for outcome in outcomes]}
    return outcomes[0].weights, details | {"history": outcomes[0].history}
