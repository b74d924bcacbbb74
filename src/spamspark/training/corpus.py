"""The labelled messages that a method trains on, and what it gives back."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from spamspark.cluster.blocks import Blocks
from spamspark.errors import UserError
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.methods.table import Scorer
from spamspark.settings import Settings

FEWEST_OF_A_CLASS = 10
# Enough held-out ham to place a threshold for 0.1% with ten messages above it, and spam to
# calibrate on. More folds than that would only cost time.
ENOUGH_HELD_OUT = (10_000, 1_000)
BYTES_OF_A_ROW = 100


class Fitted(NamedTuple):
    model: Scorer
    held_out: ScoreCounts  # margins of messages that the scoring model did not learn from
    details: dict[str, Any]  # for the manifest


@dataclass(frozen=True)
class Corpus:
    """`frame` has `text`, `mail_features`, `label` and `fold`, and is cached by the caller."""

    FOLDS: ClassVar[int] = 5

    frame: DataFrame
    counts: NDArray[np.int64]  # messages by fold and label
    size: int  # bytes
    fingerprint: str
    block_bytes: float

    @classmethod
    def of(cls, frame: DataFrame, settings: Settings) -> "Corpus":
        size = F.octet_length(F.concat_ws("", "text", "mail_features"))
        digest = F.xxhash64("text", "mail_features", "label").cast("decimal(38)")
        totals = F.count("*"), F.sum(size + BYTES_OF_A_ROW), F.sum(digest)
        rows = frame.groupBy("fold", "label").agg(*totals).collect()
        counts = np.zeros((cls.FOLDS, 2), np.int64)
        for fold, label, messages, *_ in rows:
            counts[fold, label] = messages
        fingerprint = f"{sum(int(row[4]) for row in rows) % 2**64:016x}"
        block_bytes = settings.training.block_mb * 2**20
        return cls(frame, counts, sum(row[3] for row in rows), fingerprint, block_bytes)

    def check(self) -> None:
        ham, spam = self.counts.sum(axis=0)
        if not ham or not spam:
            raise UserError(
                f"Training needs both spam and ham, but the data has one class only: "
                f"{spam:,} spam and {ham:,} ham."
            )
        if min(ham, spam) < FEWEST_OF_A_CLASS:
            raise UserError(
                f"Too few messages to train on: {spam:,} spam and {ham:,} ham. "
                f"Each class needs at least {FEWEST_OF_A_CLASS}."
            )
        if (self.counts > 0).sum(axis=0).min() < 2 or not self.counts.all(axis=1).any():
            raise UserError(
                "Too few distinct messages to train on: the spam or the ham is almost all "
                "copies of one text, so none can be held out to validate the model."
            )

    @property
    def validation_folds(self) -> list[int]:
        """Folds to hold out, one at a time. The first has both classes."""
        order = np.argsort(~self.counts.all(axis=1), kind="stable")
        enough = (self.counts[order].cumsum(axis=0) >= ENOUGH_HELD_OUT).all(axis=1)
        return [int(fold) for fold in order[: enough.argmax() + 1 if enough.any() else None]]

    @property
    def block_count(self) -> int:
        return math.ceil(self.size / self.block_bytes)

    @property
    def messages(self) -> int:
        return int(self.counts.sum())

    def split(self) -> tuple["Corpus", "Corpus"]:
        """Four folds to train on and one to validate on, for methods too costly to fit twice."""
        held_out = np.arange(self.FOLDS) == self.validation_folds[0]
        return self._folds(~held_out), self._folds(held_out)

    def _folds(self, kept: NDArray[np.bool_]) -> "Corpus":
        frame = self.frame.where(F.col("fold").isin(np.flatnonzero(kept).tolist()))
        counts = self.counts * kept[:, None]
        size = self.size * int(counts.sum()) // self.messages
        return replace(self, frame=frame, counts=counts, size=size)

    def no_rows(self) -> pa.Table:
        return pa.Table.from_batches([], to_arrow_schema(self.frame.schema))

    def spread(self) -> DataFrame:
        """The messages over as many cores as their size is worth."""
        cores = self.frame.sparkSession.sparkContext.defaultParallelism
        return self.shuffled(max(self.block_count, min(cores, math.ceil(self.size / 2**20))))

    def margins(self, model: Scorer) -> ScoreCounts:
        shared = self.frame.sparkSession.sparkContext.broadcast(model)

        def score(block: pa.Table) -> ScoreCounts:
            return ScoreCounts.of_margins(shared.value.margins(block), block["label"].to_numpy())

        try:
            return Blocks.of(self.frame).sum(score)
        finally:
            shared.destroy()

    def shuffled(self, partitions: int) -> DataFrame:
        """The messages in a random order that does not depend on how they arrived."""
        position = F.xxhash64("text", "mail_features", "label")
        return self.frame.repartition(partitions, position).sortWithinPartitions(position)

    def blocks(self, partitions: int) -> Blocks:
        return replace(Blocks.of(self.shuffled(partitions)), block_bytes=self.block_bytes)
