"""Scoring each validation fold's rows with the model that did not learn from them."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from spamspark.cluster.blocks import Passes
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.features.matrices import rows_of
from spamspark.training.corpus import EVERY_FOLD
from spamspark.training.deciders import Decider


def held_out_margins(rows: Passes, width: int, models: Mapping[int, Decider]) -> ScoreCounts:
    """`models` are keyed by the fold that each lacks."""

    def score(models: Mapping[int, Decider], block: pa.Table) -> ScoreCounts:
        parts = [block.filter(block["fold"].to_numpy() == fold) for fold in models]
        pairs = zip(models.values(), parts, strict=True)
        margins = [model.margins(rows_of(part, width)) for model, part in pairs]
        labels = [part["label"].to_numpy() for part in parts]
        return ScoreCounts.of_margins(np.concatenate(margins), np.concatenate(labels))

    return rows.sum_with({fold: models[fold] for fold in models if fold != EVERY_FOLD}, score)
