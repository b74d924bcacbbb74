"""Fitting the SVM across executors, together with the models that validate it."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import RDD, Broadcast

from spamspark.cluster.arrow import ON_DISK
from spamspark.cluster.blocks import SMALL_BYTES, Blocks, pack, tree_sum, unpack
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.features.hashing import BUCKETS, hashed_features
from spamspark.settings.methods import LinearSettings
from spamspark.training import svm
from spamspark.training.corpus import EVERY_FOLD, Corpus, learnt_from

log = logging.getLogger(__name__)

# Each further worker makes a round more cautious, so more would need more rounds.
MOST_WORKERS = 64
SWEEPS_ALONE = 10
# After a third of the rounds, a message with no dual and a wider margin than this is set aside.
FAR = 1.2

Tables = NDArray[np.float32]  # an `svm.Table` for each model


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
    """What one worker does in one round: a pass over its blocks, for each model in `own`."""

    tables: Broadcast[NDArray[np.float32]]
    left_out: list[int]
    c: float
    workers: int
    sweeps: int
    block_bytes: float
    keeps: Literal["all", "near", "none"]  # of the messages, for the next round
    own: range

    def __call__(self, items: Iterable[Any]) -> Iterator[Any]:
        """Yield the blocks again, with new duals, and then the change to the weights."""
        before = self.tables.value
        tables = before.copy()
        for block in unpack((item for item in items if isinstance(item, bytes)), self.block_bytes):
            features, near = hashed_features(block), np.zeros(len(block), bool)
            signs = 2.0 * block["label"].to_numpy() - 1
            for model in self.own:
                name, duals, table = f"duals{model}", np.zeros(len(block)), tables[model]
                if name in block.column_names:
                    duals[:] = block[name].to_numpy()
                    block = block.drop_columns(name)
                rows = np.flatnonzero(learnt_from(block, self.left_out[model]))
                svm.descend(features, signs, rows, duals, table, self.c, self.workers, self.sweeps)
                block = block.append_column(name, pa.array(duals))
                if self.keeps == "near":
                    near |= duals > 0
                    rows = rows[~near[rows]]
                    near[rows] = signs[rows] * svm.margins_of(features, rows, before[model]) < FAR
            if self.keeps != "none":
                yield from pack(block.filter(near) if self.keeps == "near" else block)
        yield (tables[..., 0] - before[..., 0]) / np.float32(self.workers)


def _descend_alone(blocks: Blocks, tables: Tables, left_out: list[int], c: float) -> None:
    """One block is solved in one round. The models are shared out among the cores."""
    log.info("Fitting weights")
    context, models = blocks.chunks.context, range(len(left_out))
    tasks = min(context.defaultParallelism, len(models)) if blocks.size > SMALL_BYTES else 1
    work = partial(_Round, context.broadcast(tables), left_out, c, 1, SWEEPS_ALONE)
    parts = (work(blocks.block_bytes, "none", models[task::tasks]) for task in range(tasks))
    tables[..., 0] += tree_sum(context.union([blocks.chunks.mapPartitions(own) for own in parts]))


def _descend_together(
    blocks: Blocks, tables: Tables, left_out: list[int], settings: LinearSettings
) -> None:
    workers, models = blocks.chunks.getNumPartitions(), range(len(left_out))
    rounds = settings.rounds or max(5, 3 + 2 * math.ceil(math.log2(workers)))
    state: RDD[Any] = blocks.chunks
    for number in range(1, rounds + 1):
        log.info("Fitting weights, round %d of %d", number, rounds)
        keeps: Any = "none" if number == rounds else "near" if 3 * number > rounds else "all"
        sent, before = blocks.chunks.context.broadcast(tables), state
        work = _Round(sent, left_out, settings.c, workers, 1, blocks.block_bytes, keeps, models)
        state = before.mapPartitions(work)
        if number < rounds:
            state.persist(ON_DISK)
        tables[..., 0] += tree_sum(state.filter(lambda item: not isinstance(item, bytes)))
        if before is not blocks.chunks:
            before.unpersist()


class Solved(NamedTuple):
    final: svm.Table  # of all the data
    without: dict[int, svm.Table]  # by the fold that each lacks
    held_out: ScoreCounts


def unseen_margins(without: dict[int, svm.Table], block: pa.Table) -> NDArray[np.float64]:
    """Each message's margin from the model that lacks its fold."""
    features, margins = hashed_features(block), np.full(len(block), np.nan)
    for fold, table in without.items():
        rows = np.flatnonzero(block["fold"].to_numpy() == fold)
        margins[rows] = svm.margins_of(features, rows, table)
    return margins


def _held_out(without: dict[int, svm.Table], block: pa.Table) -> ScoreCounts:
    block = block.filter(np.isin(block["fold"].to_numpy(), list(without)))
    return ScoreCounts.of_margins(unseen_margins(without, block), block["label"].to_numpy())


def fit_svm(corpus: Corpus, settings: LinearSettings, folds: list[int]) -> Solved:
    """The model of all the data, and one without each of `folds`."""
    cores, left_out = (
        corpus.frame.sparkSession.sparkContext.defaultParallelism,
        [EVERY_FOLD, *folds],
    )
    with corpus.blocks(min(corpus.block_count, cores, MOST_WORKERS)).kept() as blocks:
        log.info("Counting features")
        scales = _scales(blocks, left_out)
        tables = np.stack([np.zeros_like(scales), scales], axis=-1)
        if corpus.block_count == 1:
            _descend_alone(blocks, tables, left_out, settings.c)
        else:
            _descend_together(blocks, tables, left_out, settings)
        log.info("Scoring held-out folds")
        without = dict(zip(folds, tables[1:], strict=True))
        return Solved(tables[0].copy(), without, blocks.sum_with(without, _held_out))
