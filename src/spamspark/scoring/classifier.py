"""A trained model with its calibration. Every way of scoring goes through `score`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.evaluation.calibration import Calibration
from spamspark.methods.table import Describer, Scorer
from spamspark.text.buffers import from_python

SCORE_SCHEMA = pa.schema(
    {
        "score": pa.float64(),
        "verdict": pa.string(),
        "model_id": pa.string(),
        "reasons": pa.list_(pa.string()),
    }
)
VERDICTS = ("ham", "unsure", "spam")


class Prediction(TypedDict):
    score: float
    verdict: str
    model_id: str
    reasons: list[str]


@dataclass(frozen=True)
class Classifier:
    model: Scorer
    manifest: dict[str, Any]

    @property
    def model_id(self) -> str:
        return str(self.manifest["model_id"])

    @property
    def calibration(self) -> Calibration:
        return Calibration(**self.manifest["calibration"])

    @property
    def schema(self) -> pa.Schema:
        """`SCORE_SCHEMA`, and then any columns that the method adds."""
        if not self._adds_columns:
            return SCORE_SCHEMA
        return self.score(pa.table({"text": pa.array([], pa.string())})).schema

    @cached_property
    def _adds_columns(self) -> bool:
        return isinstance(self.model, Describer)

    def _outputs(self, batch: pa.Table) -> tuple[NDArray[np.float64], dict[str, pa.Array]]:
        if self._adds_columns:
            return cast(Describer, self.model).outputs(batch)
        return self.model.margins(batch), {}

    def score(self, batch: pa.Table) -> pa.Table:
        """Score a table that has a `text` column, and for raw mail `mail_features`."""
        calibration = self.calibration
        margins, own = self._outputs(batch)
        scores = calibration.scores(margins)
        levels = (scores >= 0.5).astype(np.int8) + (scores >= calibration.threshold)
        no_reasons = pa.ListArray.from_arrays(
            np.zeros(len(batch) + 1, np.int32), pa.array([], pa.string())
        )
        verdicts, model_ids = pa.array(VERDICTS).take(levels), pa.repeat(self.model_id, len(batch))
        columns = [pa.array(scores), verdicts, model_ids, no_reasons, *own.values()]
        return pa.table(columns, [*SCORE_SCHEMA.names, *own])

    def predict(self, texts: str | Iterable[str | None]) -> list[Prediction]:
        """One prediction for each text, in order."""
        column = from_python([texts] if isinstance(texts, str) else list(texts))
        predictions: list[Prediction] = self.score(pa.table({"text": column})).to_pylist()
        return predictions
