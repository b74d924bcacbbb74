"""A trained model with its calibration. Every way of scoring goes through `score`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.evaluation.calibration import Calibration
from spamspark.evaluation.drift import UNKNOWN, Baseline
from spamspark.methods.table import Describer, Scorer
from spamspark.scoring.attribution import Explainer, Shares, as_reasons
from spamspark.scoring.occlusion import occluded
from spamspark.scoring.reasons import as_column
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
WORDS_SHOWN = 5
Outputs = tuple[NDArray[np.float64], dict[str, pa.Array]]


class Prediction(TypedDict):
    score: float
    verdict: str
    model_id: str
    reasons: list[str]


@dataclass(frozen=True)
class Classifier:
    model: Scorer
    manifest: dict[str, Any]
    baseline: Baseline = UNKNOWN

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

    def _outputs(self, batch: pa.Table) -> Outputs:
        if self._adds_columns:
            return cast(Describer, self.model).outputs(batch)
        return self.model.margins(batch), {}

    def _explained(self, batch: pa.Table) -> tuple[Outputs, Shares]:
        if isinstance(self.model, Explainer) and (
            exact := self.model.explained(batch, WORDS_SHOWN)
        ):
            return (exact[0], {}), exact[1]
        return self._outputs(batch), occluded(self.model, batch["text"], WORDS_SHOWN)

    def score(self, batch: pa.Table, explain: bool = False) -> pa.Table:
        """Score a table that has a `text` column, and for raw mail `mail_features`."""
        calibration = self.calibration
        (margins, own), shares = self._explained(batch) if explain else (self._outputs(batch), None)
        scores = calibration.scores(margins)
        levels = (scores >= 0.5).astype(np.int8) + (scores >= calibration.threshold)
        reasons = as_column([as_reasons(shares, calibration.slope)] if shares else [], len(batch))
        verdicts, model_ids = pa.array(VERDICTS).take(levels), pa.repeat(self.model_id, len(batch))
        columns = [pa.array(scores), verdicts, model_ids, reasons, *own.values()]
        return pa.table(columns, [*SCORE_SCHEMA.names, *own])

    def predict(self, texts: str | Iterable[str | None], explain: bool = False) -> list[Prediction]:
        """One prediction for each text, in order. `explain` puts words among the reasons."""
        column = from_python([texts] if isinstance(texts, str) else list(texts))
        predictions: list[Prediction] = self.score(pa.table({"text": column}), explain).to_pylist()
        return predictions
