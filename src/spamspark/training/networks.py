"""The driver's side of training a network: shards in, weights out."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamspark.cluster.arrow import TableFunction, map_tables
from spamspark.cluster.places import Place
from spamspark.errors import UserError
from spamspark.progress import periodically
from spamspark.settings import Settings
from spamspark.training.corpus import Corpus
from spamspark.training.launcher import run_on_ranks
from spamspark.training.loop import Training
from spamspark.training.shards import work_folder, write_shards

log = logging.getLogger(__name__)


def _epoch_reporter(folder: Place) -> Callable[[], None]:
    reported = 0

    def report() -> None:
        nonlocal reported
        with suppress(ValueError):  # a file that is still being written
            while (file := folder / f"{reported + 1}.json").info():
                line = "Epoch %(epoch)d: loss %(loss).4f, validation loss %(validation_loss).4f"
                log.info(line, json.loads(file.read()))
                reported += 1

    return report


def fit_network(
    build: Callable[[], Any],
    encode: TableFunction,
    training: Corpus,
    validation: Corpus,
    settings: Settings,
) -> tuple[list[NDArray[np.float32]], dict[str, Any]]:
    """Train the model that `build` makes, on the columns that `encode` makes from messages."""
    spark, ranks = training.frame.sparkSession, settings.network.ranks
    shared = spark.sparkContext.broadcast(encode)

    def rows(batch: Any) -> Any:
        return shared.value(batch).append_column("label", batch["label"])

    schema = rows(training.no_rows()).schema
    with work_folder(spark, settings.training.work_dir) as work:
        log.info("Writing Petastorm shards")
        shards = [
            write_shards(map_tables(part.frame, rows, schema), part.messages, ranks, work / name)
            for name, part in (("training", training), ("validation", validation))
        ]
        log.info("Training on %d Horovod ranks", ranks)
        job = Training(build, shards[0], shards[1], settings.network, settings.seed, work.uri)
        with periodically(_epoch_reporter(work), seconds=1):
            outcomes = run_on_ranks(spark.sparkContext, ranks, job)
    shared.destroy()
    digests = [outcome.digest for outcome in outcomes]
    if len(set(digests)) > 1:
        raise RuntimeError(f"The Horovod ranks ended with different weights: {digests}")
    if not all(np.isfinite(array).all() for array in outcomes[0].weights):
        raise UserError("Training diverged. Lower the setting network.learning_rate.")
    return outcomes[0].weights, {"rank_digests": digests, "history": outcomes[0].history}
