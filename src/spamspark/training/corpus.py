"""The labelled messages that a method trains on, and what it gives back."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from spamspark.cluster.blocks import Blocks
from spamspark.errors import UserError
from spamspark.evaluation.calibration import Calibration
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.evaluation.splits import chance
from spamspark.methods.table import Scorer
from spamspark.settings import Settings
from spamspark.training.shared_stages import Result, SharedStages

FEWEST_OF_A_CLASS = 10
# Enough held-out ham to place a threshold for 0.1% with ten messages above it, and spam to
# calibrate on. More folds than that would only cost time.
ENOUGH_HELD_OUT = (10_000, 1_000)
BYTES_OF_A_ROW = 100
EVERY_FOLD = -1  # what the final model leaves out
FEWEST_SAMPLED = 1_000  # of each class


def learnt_from(block: pa.Table, left_out: int) -> NDArray[np.bool_]:
    """The rows that the model without this fold trains on."""
    return (block["fold"].to_numpy() % Corpus.FOLDS != left_out) & block["learn"].to_numpy()


class Fitted(NamedTuple):
    model: Scorer
    held_out: ScoreCounts  # margins of messages that the scoring model did not learn from
    details: dict[str, Any]  # for the manifest
    sigmoid: Calibration | None = None  # if the method has calibrated its own margins


def _balancing(origins: dict[str, NDArray[np.int64]], seed: int) -> Column:
    """True for the smaller class of each source, and for about as many of its larger one."""
    share = F.lit(1.0)
    for name, counts in origins.items():
        ham, spam = counts.sum(axis=0).clip(1).tolist()
        own = F.when(F.col("label") == 1, ham / spam).otherwise(spam / ham)
        share = F.when(F.col("origin") == name, own).otherwise(share)
    return chance(seed) < share


@dataclass(frozen=True)
class Corpus:
    """`frame` has `text`, `mail_features`, `label`, `fold` and `origin`, which the caller caches.

    It also has `learn`, which is false for messages that under-sampling leaves out. They are
    still validated on, so that scores are calibrated at the real balance. A disguised copy has
    its original's fold plus `FOLDS`, so that it is left out with it but never validated on.
    """

    FOLDS: ClassVar[int] = 5

    frame: DataFrame
    origins: dict[str, NDArray[np.int64]]  # for each named source, its messages by fold and label
    size: int  # bytes
    fingerprint: str
    block_bytes: float
    stages: SharedStages

    @classmethod
    def of(cls, frame: DataFrame, settings: Settings, stages: SharedStages) -> "Corpus":
        size = F.octet_length(F.concat_ws("", "text", "mail_features"))
        digest = F.xxhash64("text", "mail_features", "label").cast("decimal(38)")
        totals = F.count("*"), F.sum(size + BYTES_OF_A_ROW), F.sum(digest)
        rows = sorted(frame.groupBy("origin", "fold", "label").agg(*totals).collect())
        origins = {row.origin: np.zeros((cls.FOLDS, 2), np.int64) for row in rows}
        for origin, fold, label, messages, *_ in rows:
            origins[origin][fold, label] = messages
        fingerprint = f"{sum(int(row[5]) for row in rows) % 2**64:016x}"
        learn = _balancing(origins, settings.seed) if settings.training.undersample else F.lit(True)
        size_in_all, block_bytes = sum(row[4] for row in rows), settings.training.block_mb * 2**20
        frame = frame.withColumn("learn", learn)
        return cls(frame, origins, size_in_all, fingerprint, block_bytes, stages)

    @property
    def counts(self) -> NDArray[np.int64]:
        """Messages by fold and label."""
        return sum(self.origins.values(), np.zeros((self.FOLDS, 2), np.int64))

    def check(self, where: str = "") -> None:
        ham, spam = self.counts.sum(axis=0)
        if not ham or not spam:
            raise UserError(
                f"Training needs both spam and ham, but the data{where} has one class only: "
                f"{spam:,} spam and {ham:,} ham."
            )
        if min(ham, spam) < FEWEST_OF_A_CLASS:
            raise UserError(
                f"Too few messages to train on{where}: {spam:,} spam and {ham:,} ham. "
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
        gaps = sum((counts == 0).sum(axis=1) for counts in self.origins.values())
        order = np.lexsort((gaps, ~self.counts.all(axis=1)))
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
        training, validation = self._folds(~held_out), self._folds(held_out)
        return training, replace(
            validation, frame=validation.frame.where(F.col("fold") < self.FOLDS)
        )

    def _folds(self, kept: NDArray[np.bool_]) -> "Corpus":
        origins = {name: counts * kept[:, None] for name, counts in self.origins.items()}
        return self._part((F.col("fold") % self.FOLDS).isin(np.flatnonzero(kept).tolist()), origins)

    def of_origin(self, name: str) -> "Corpus":
        return self._part(F.col("origin") == name, {name: self.origins[name]})

    def _part(self, chosen: Column, origins: dict[str, NDArray[np.int64]]) -> "Corpus":
        part = replace(self, frame=self.frame.where(chosen), origins=origins)
        return replace(part, size=self.size * part.messages // self.messages)

    def once(self, stage: str, depends_on: object, fit: Callable[[], Result]) -> Result:
        """Fit a stage, unless another method has done so on these messages and settings."""
        key = stage, self.fingerprint, self.counts.tobytes(), repr(depends_on)
        return self.stages.once(key, fit)

    def shares(self, messages: float) -> list[float]:
        """The shares of ham and of spam in a sample of about this size that starves neither."""
        totals = self.counts.sum(axis=0)
        fewest = min(FEWEST_SAMPLED, messages / 2)
        return np.clip(fewest / totals, min(1, messages / self.messages), 1).tolist()

    def no_rows(self) -> pa.Table:
        return pa.Table.from_batches([], to_arrow_schema(self.frame.schema))

    def spread(self) -> DataFrame:
        """The messages over as many cores as their size is worth."""
        cores = self.frame.sparkSession.sparkContext.defaultParallelism
        return self.shuffled(max(self.block_count, min(cores, math.ceil(self.size / 2**20))))

    def margins(self, model: Scorer) -> ScoreCounts:
        def score(model: Scorer, block: pa.Table) -> ScoreCounts:
            return ScoreCounts.of_margins(model.margins(block), block["label"].to_numpy())

        return Blocks.of(self.frame).sum_with(model, score)

    def shuffled(self, partitions: int) -> DataFrame:
        """The messages in a random order that does not depend on how they arrived."""
        position = F.xxhash64("text", "mail_features", "label")
        return self.frame.repartition(partitions, position).sortWithinPartitions(position)

    def blocks(self, partitions: int) -> Blocks:
        return replace(Blocks.of(self.shuffled(partitions)), block_bytes=self.block_bytes)
