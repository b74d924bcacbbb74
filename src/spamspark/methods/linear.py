"""`linear`: hashed features under an L2-regularised linear model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.compiled import compiled
from spamspark.features.hashing import BUCKETS, Inputs, features_of, inputs, scratch_for
from spamspark.training.svm import margin

if TYPE_CHECKING:
    from spamspark.scoring.attribution import Shares
    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted


@compiled
def _margins(columns: Inputs, table: NDArray[np.float32]) -> NDArray[np.float64]:
    scratch = scratch_for(columns.texts)
    margins = np.empty(len(columns.texts.offsets) - 1)
    for index in range(len(margins)):
        margins[index] = margin(features_of(columns, index, scratch), table)
    return margins


@dataclass(frozen=True)
class Model:
    table: NDArray[np.float32]  # laid out as `training.svm` describes

    def __post_init__(self) -> None:
        if self.table.shape != (BUCKETS + 1, 2) or self.table.dtype != np.float32:
            raise ValueError("the weights have the wrong shape")

    def __setstate__(self, state: dict[str, NDArray[np.float32]]) -> None:
        """NumPy asks for huge pages for arrays of its own, which makes random reads faster."""
        vars(self)["table"] = state["table"].copy()

    def margins(self, batch: pa.Table) -> NDArray[np.float64]:
        return _margins(inputs(batch), self.table)

    def explained(self, batch: pa.Table, most: int) -> "tuple[NDArray[np.float64], Shares]":
        from spamspark.scoring.hashed_shares import explained

        return explained(batch, self.table, most)


def fit(corpus: "Corpus", settings: "Settings") -> "Fitted":
    from spamspark.training.corpus import Fitted
    from spamspark.training.svm_rounds import fit_svm

    table, _, held_out = fit_svm(corpus, settings.linear, corpus.validation_folds)
    return Fitted(Model(table), held_out, {})
