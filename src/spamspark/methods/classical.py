"""`classical`: any representation under any of scikit-learn's usual classifiers."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.errors import UserError
from spamspark.features.als import Factors
from spamspark.features.matrices import rows_of
from spamspark.features.representation import Representation
from spamspark.methods import weighted_terms
from spamspark.scoring.attribution import Shares
from spamspark.training.deciders import Decider, Linear

if TYPE_CHECKING:
    from spamspark.cluster.blocks import Held
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    representation: Representation
    decider: Decider

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return self.decider.margins(self.representation.rows(batch["text"]))

    def explained(self, batch: pa.Table, most: int) -> tuple[NDArray[np.float64], Shares] | None:
        line, reduction = self.decider, self.representation.reduction
        if not isinstance(line, Linear) or not isinstance(reduction, Factors | None):
            return None
        if reduction:
            line = Linear(reduction.projection @ line.weights, line.bias)
        shares = weighted_terms.Model(self.representation.weighting, line).explained(batch, most)[1]
        return self.margins(batch), shares


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import EVERY_FOLD, Fitted, learnt_from
    from spamspark.training.representation import fit_representation
    from spamspark.training.scikit import fit_decider
    from spamspark.training.validation import held_out_margins

    representation, rows, details = fit_representation(corpus, settings)
    width, left_out = representation.width, [EVERY_FOLD, *corpus.validation_folds]
    chosen, seed = settings.classical, settings.seed

    def fit_all(sample: "Held") -> tuple[dict[int, Decider], int]:
        block, deciders = sample.tables[0], {}
        for fold in left_out:
            part = block.filter(learnt_from(block, fold))
            labels = part["label"].to_numpy()
            if len(np.unique(labels)) < 2:
                raise UserError("Too few distinct messages of one class are left to train on.")
            deciders[fold] = fit_decider(rows_of(part, width).copy(), labels, chosen, seed)
        return deciders, int(learnt_from(block, EVERY_FOLD).sum())

    log.info("Fitting %s in one task", chosen.classifier)
    with rows.kept() as rows:
        deciders, learnt = rows.sample(corpus.shares(chosen.sample), seed).in_one_task(fit_all)
        held_out = held_out_margins(rows, width, deciders)
    if learnt < corpus.messages:
        log.info("It learnt from a sample of %s messages", f"{learnt:,}")
    model = Model(representation, deciders[EVERY_FOLD])
    return Fitted(model, held_out, details | {"learnt_from": learnt})
