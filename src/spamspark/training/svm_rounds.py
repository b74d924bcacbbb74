"""Fitting the SVM across executors, together with the models that validate it."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import RDD, Broadcast

from spamspark.cluster.arrow import ON_DISK
from spamspark.cluster.blocks import Blocks, pack, tree_sum, unpack
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.features.hashing import BUCKETS, hashed_features
from spamspark.settings import Settings
from spamspark.training import svm
from spamspark.training.corpus import EVERY_FOLD, Corpus, learnt_from

log = logging.getLogger(__name__)

# Each further worker makes a round more cautious, so more would need more rounds.
MOST_WORKERS = 64
SWEEPS_ALONE = 10


def _scales(blocks: Blocks, left_out: list[int]) -> NDArray[np.float32]:
    """One row of squared scales for each model, from the folds that it trains on."""

    def count(block: pa.Table) -> NDArray[np.int32]:
        # Group 0 is every fold that no model leaves out.
        group_of = [left_out.index(fold) if fold in left_out else 0 for fold in range(Corpus.FOLDS)]
        folds = block["fold"].to_numpy() % Corpus.FOLDS
        groups = 2 * np.array(group_of)[folds] + block["label"].to_numpy()
        counts = np.zeros((2 * len(left_out), BUCKETS + 1), np.int32)
        svm.count_features(hashed_features(block), groups, counts)
        return counts

    counts = blocks.sum(count).reshape(len(left_out), 2, -1)
    total = counts.sum(axis=0)
    return np.stack([svm.squared_scales(*part) for part in (total, *(total - counts[1:]))])


@dataclass(frozen=True)
class _Round:
    """What one worker does in one round: a pass over its blocks, for each model."""

    tables: Broadcast[NDArray[np.float32]]
    left_out: list[int]
    c: float
    workers: int
    sweeps: int
    block_bytes: float
    last: bool

    def __call__(self, items: Iterable[Any]) -> Iterator[Any]:
        """Yield the blocks again, with new duals, and then the change to the weights."""
        tables = self.tables.value.copy()
        for block in unpack((item for item in items if isinstance(item, bytes)), self.block_bytes):
            features = hashed_features(block)
            signs = 2.0 * block["label"].to_numpy() - 1
            for fold, table in zip(self.left_out, tables, strict=True):
                name, duals = f"duals{fold}", np.zeros(len(block))
                if name in block.column_names:
                    duals[:] = block[name].to_numpy()
                    block = block.drop_columns(name)
                rows = np.flatnonzero(learnt_from(block, fold))
                svm.descend(features, signs, rows, duals, table, self.c, self.workers, self.sweeps)
                block = block.append_column(name, pa.array(duals))
            if not self.last:
                yield from pack(block)
        yield (tables[..., 0] - self.tables.value[..., 0]) / np.float32(self.workers)


def _held_out(blocks: Blocks, tables: NDArray[np.float32], folds: list[int]) -> ScoreCounts:
    def score(tables: NDArray[np.float32], block: pa.Table) -> ScoreCounts:
        block = block.filter(np.isin(block["fold"].to_numpy(), folds))
        features, margins = hashed_features(block), np.empty(len(block))
        for fold, table in zip(folds, tables, strict=True):
            rows = np.flatnonzero(block["fold"].to_numpy() == fold)
            margins[rows] = svm.margins_of(features, rows, table)
        return ScoreCounts.of_margins(margins, block["label"].to_numpy())

    return blocks.sum_with(tables, score)


def fit_svm(corpus: Corpus, settings: Settings) -> tuple[svm.Table, ScoreCounts]:
    """The model of all the data, and the margins that folds get from models that lack them."""
    context = corpus.frame.sparkSession.sparkContext
    left_out = [EVERY_FOLD, *corpus.validation_folds]
    alone = corpus.block_count == 1
    workers = min(corpus.block_count, context.defaultParallelism, MOST_WORKERS)
    rounds = 1 if alone else settings.linear.rounds
    with corpus.blocks(workers).kept() as blocks:
        log.info("Counting features")
        scales = _scales(blocks, left_out)
        tables = np.stack([np.zeros_like(scales), scales], axis=-1)
        state: RDD[Any] = blocks.chunks
        for number in range(1, rounds + 1):
            log.info("Fitting weights, round %d of %d", number, rounds)
            last, before = number == rounds, state
            state = before.mapPartitions(
                _Round(
                    context.broadcast(tables),
                    left_out,
                    settings.linear.c,
                    workers,
                    SWEEPS_ALONE if alone else 1,
                    blocks.block_bytes,
                    last,
                )
            )
            if not last:
                state.persist(ON_DISK)
            tables[..., 0] += tree_sum(state.filter(lambda item: not isinstance(item, bytes)))
            if before is not blocks.chunks:
                before.unpersist()
        log.info("Scoring held-out folds")
        return tables[0].copy(), _held_out(blocks, tables[1:], left_out[1:])
