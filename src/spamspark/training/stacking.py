"""Fitting the members of `ensemble`, and their blend on margins of messages that none has seen."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy.special import logit

from spamspark.cluster.arrow import add_columns, cached, map_tables
from spamspark.cluster.blocks import Blocks, Held
from spamspark.evaluation.calibration import sigmoid_of
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.evaluation.splits import chance
from spamspark.features.matrices import dense_column, ragged
from spamspark.features.sentences import (
    MOST_CHARACTERS,
    OPENING,
    Encoder,
    first_characters,
    opening_of,
)
from spamspark.settings import Settings
from spamspark.training.blend import MEMBERS, Blend, fit_line
from spamspark.training.corpus import ENOUGH_HELD_OUT, EVERY_FOLD, Corpus, learnt_from
from spamspark.training.deciders import Floats, Linear, Quadratic
from spamspark.training.scikit import fit_quadratic
from spamspark.training.svm_rounds import Solved, fit_svm, unseen_margins

log = logging.getLogger(__name__)

FOLDS = list(range(Corpus.FOLDS))
VALIDATED = 3  # times the messages that are enough to calibrate on
Deciders = dict[int, Quadratic]  # by the fold that each lacks


class Stack(NamedTuple):
    whole: Solved
    opening: Solved
    decider: Quadratic | None
    blend: Blend
    held_out: ScoreCounts


def _openings(corpus: Corpus) -> Corpus:
    def cut(batch: pa.Table) -> pa.Table:
        batch = batch.set_column(1, "mail_features", pa.nulls(len(batch), pa.string()))
        return batch.set_column(0, "text", opening_of(batch)["text"])

    frame = map_tables(corpus.frame, cut, corpus.no_rows().schema)
    return replace(corpus, frame=frame, size=min(corpus.size, 4 * OPENING * corpus.messages))


def _validated(corpus: Corpus, whole: Solved, opening: Solved) -> DataFrame:
    """A sample at the real balance, with its margins from the models that lack its folds."""
    share = VALIDATED * max(np.divide(ENOUGH_HELD_OUT, corpus.counts.sum(axis=0)))
    sample = corpus.frame.where((F.col("fold") < Corpus.FOLDS) & (chance("stack") < share))
    shared = sample.sparkSession.sparkContext.broadcast((whole.without, opening.without))

    carried = ["label", "fold", "learn"]
    fields = map(corpus.no_rows().schema.field, ["text", *carried])
    schema = pa.schema([*fields, *((name, pa.float64()) for name in MEMBERS[:2])])

    def score(batch: pa.Table) -> pa.Table:
        starts = opening_of(batch).append_column("fold", batch["fold"])
        margins = map(unseen_margins, shared.value, (batch, starts))
        texts = first_characters(batch["text"], MOST_CHARACTERS)
        return pa.table([texts, *batch.select(carried), *margins], schema.names)

    return map_tables(sample, score, schema)


def _with_vectors(frame: DataFrame, encoder: Encoder | None) -> DataFrame:
    if not encoder:
        return frame
    context = frame.sparkSession.sparkContext
    shared = context.broadcast(encoder)

    def encode(batch: pa.Table) -> pa.Table:
        return pa.table({"vector": dense_column(shared.value.vectors(batch["text"]))})

    spread = frame.repartition(2 * context.defaultParallelism, "text")
    return add_columns(spread, encode, pa.schema({"vector": pa.list_(pa.float32())}))


def _vectors(block: pa.Table) -> NDArray[np.float32]:
    return ragged(block["vector"])[0].reshape(len(block), -1)


def _members(deciders: Deciders, block: pa.Table) -> list[Floats]:
    members = [block[name].to_numpy() for name in MEMBERS[:2]]
    if deciders:
        members.append(np.empty(len(block)))
        for fold in FOLDS:
            rows = block["fold"].to_numpy() == fold
            members[2][rows] = deciders[fold].margins(_vectors(block)[rows])
    return members


def _fit_deciders(block: pa.Table) -> Deciders:
    """Empty if there is no encoder or if the least sure messages are of one class."""
    labels = block["label"].to_numpy()
    rows = {fold: learnt_from(block, fold) for fold in (EVERY_FOLD, *FOLDS)}
    if "vector" not in block.column_names or any(len(set(labels[r])) < 2 for r in rows.values()):
        return {}
    return {fold: fit_quadratic(_vectors(block)[own], labels[own]) for fold, own in rows.items()}


def _held_out(fitted: tuple[Deciders, Blend], block: pa.Table) -> ScoreCounts:
    (deciders, blend), margins = fitted, block["whole"].to_numpy()
    margins = np.where(blend.is_unsure(margins), blend.margins(_members(deciders, block)), margins)
    return ScoreCounts.of_margins(margins, block["label"].to_numpy())


def _as_they_are(block: pa.Table) -> ScoreCounts:
    return ScoreCounts.of_margins(block["whole"].to_numpy(), block["label"].to_numpy())


def fit_stack(corpus: Corpus, settings: Settings, encoder: Encoder | None) -> Stack:
    chosen = settings.ensemble
    whole = fit_svm(corpus, settings.linear, FOLDS)
    log.info("Fitting the openings")
    opening = fit_svm(_openings(corpus), settings.linear, FOLDS)
    sigmoid = sigmoid_of(whole.held_out)
    middle, reach = -sigmoid.intercept / sigmoid.slope, -logit(chosen.unsure) / sigmoid.slope
    band = Blend(middle - reach, middle + reach, Linear(np.ones(1), 0))

    def solve(held: Held) -> tuple[Deciders, Blend]:
        block = held.tables[0].sort_by([(name, "ascending") for name in ("whole", "label")])
        deciders = _fit_deciders(block)
        unsure = band.is_unsure(block["whole"].to_numpy())
        members, labels = np.stack(_members(deciders, block), axis=1), block["label"].to_numpy()
        return deciders, replace(band, line=fit_line(members[unsure], labels[unsure], sigmoid))

    distance = F.abs(F.col("whole") - middle)
    with cached(_validated(corpus, whole, opening)) as validated:
        nearest = validated.select(distance.alias("d")).orderBy("d").limit(chosen.sample)
        is_read = distance <= max(reach, nearest.collect()[-1][0])
        log.info("Taking second opinions")
        with cached(_with_vectors(validated.where(is_read), encoder).drop("text")) as read:
            least_sure = read.orderBy(distance, "label").limit(chosen.sample)
            deciders, blend = Blocks.of(least_sure).in_one_task(solve)
            held_out = Blocks.of(read).sum_with((deciders, blend), _held_out)
        rest = validated.where(~is_read).select("whole", "label")
        held_out = sum(Blocks.of(rest).tables().map(_as_they_are).collect(), held_out)
    return Stack(whole, opening, deciders.get(EVERY_FOLD), blend, held_out)
