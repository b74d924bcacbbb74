"""`tfidf`, `tft-idf`, `tfidf-als` and `tft-idf-als`: weighted terms under logistic regression."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.features.als import Factors
from spamspark.features.representation import Representation, Weighting
from spamspark.scoring.attribution import Shares, term_shares
from spamspark.training.deciders import Linear

if TYPE_CHECKING:
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted

INFLUENTIAL_WORDS = 20


@dataclass(frozen=True)
class Model:
    weighting: Weighting
    line: Linear  # over terms. Factors are linear in terms, so ALS costs nothing at scoring time.

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return self.line.margins(Representation(self.weighting).rows(batch["text"]))

    def explained(self, batch: pa.Table, most: int) -> tuple[NDArray[np.float64], Shares]:
        rows = Representation(self.weighting).rows(batch["text"])
        terms = self.weighting.vocabulary.terms
        return self.line.margins(rows), term_shares(rows, self.line.weights, terms, most)

    def influential_words(self) -> dict[str, dict[str, float]]:
        """The terms that weigh most toward each class."""
        terms, weights = self.weighting.vocabulary.terms, self.line.weights
        return {
            name: {
                terms[at].as_py(): round(float(weights[at]), 4)
                for at in np.argsort(-sign * weights, kind="stable")[:INFLUENTIAL_WORDS]
                if sign * weights[at] > 0
            }
            for name, sign in (("spam", 1), ("ham", -1))
        }


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import EVERY_FOLD, Fitted
    from spamspark.training.logistic import fit_logistic
    from spamspark.training.representation import fit_representation
    from spamspark.training.validation import held_out_margins

    representation, rows, details = fit_representation(corpus, settings)
    with rows.kept() as rows:
        lines, tuned = fit_logistic(rows, representation.width, corpus, settings)
        held_out = held_out_margins(rows, representation.width, lines)
    line = lines[EVERY_FOLD]
    if isinstance(representation.reduction, Factors):
        line = Linear(representation.reduction.projection @ line.weights, line.bias)
    model = Model(representation.weighting, line)
    return Fitted(
        model, held_out, details | tuned | {"influential_words": model.influential_words()}
    )
