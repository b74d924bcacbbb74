"""spamspark as a stage of a Spark ML Pipeline."""

from collections.abc import Mapping
from typing import Any, Self

import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasLabelCol, HasPredictionCol
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsWritable,
)
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark import fitting
from spamspark.cluster.arrow import add_columns, cached, column_named, map_tables
from spamspark.cluster.place import Place
from spamspark.cluster.session import user_errors_from_tasks
from spamspark.config import combine
from spamspark.errors import UserError
from spamspark.features.campaigns import with_campaigns_grouped
from spamspark.features.minhash import KEYS, with_keys
from spamspark.ingest.entry import MESSAGE_SCHEMA
from spamspark.ingest.labels import read_labels
from spamspark.scoring.classifier import Classifier
from spamspark.storage import model_folder
from spamspark.storage.spark_ml import FolderModel
from spamspark.training.shared_stages import SharedStages


def _param(name: str, doc: str, converter: Any = None) -> Param[Any]:
    return Param(Params._dummy(), name, doc, converter)


class _Columns(HasPredictionCol):
    textCol = _param("textCol", "the column with the messages", TypeConverters.toString)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(textCol="text")


class SpamModel(FolderModel, _Columns):
    """Adds `score`, `verdict`, `model_id`, `reasons`, and `prediction`, 1.0 for `spam`."""

    def __init__(self, classifier: Classifier, **params: str) -> None:
        super().__init__()
        self.classifier = classifier
        self._set(**params)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        text = column_named(dataset, self.getOrDefault("textCol"))
        prediction = self.getPredictionCol()
        schema = self.classifier.schema
        added = {name.lower() for name in (*schema.names, prediction)}
        if taken := {name.lower() for name in dataset.columns} & added:
            raise UserError(f"The column '{min(taken)}' exists already. Rename it or drop it.")
        names = {"text": text} | {name: name for name in dataset.columns if name == "mail_features"}
        shared = dataset.sparkSession.sparkContext.broadcast(self.classifier)

        def score(batch: pa.Table) -> pa.Table:
            return shared.value.score(pa.table({role: batch[name] for role, name in names.items()}))

        scored = add_columns(dataset, score, schema)
        return scored.withColumn(prediction, (F.col("verdict") == "spam").cast("double"))

    def _to_folder(self, folder: Place) -> None:
        model_folder.save(self.classifier, folder)

    @classmethod
    def _from_folder(cls, path: str) -> Self:
        return cls(model_folder.load(path))


class SpamClassifier(
    Estimator[SpamModel],
    _Columns,
    HasLabelCol,
    DefaultParamsReadable["SpamClassifier"],
    DefaultParamsWritable,
):
    """Trains on a text column and a label column, as `spamspark train` does on files."""

    method = _param("method", "what to train", TypeConverters.toString)
    maxFpr = _param("maxFpr", "share of ham that may be called spam", TypeConverters.toFloat)
    sourceCol = _param(
        "sourceCol", "the column that names each row's source", TypeConverters.toString
    )
    settings = _param("settings", "any other settings, such as {'linear.c': 1}")

    def __init__(
        self,
        *,
        textCol: str = "text",
        labelCol: str = "label",
        predictionCol: str = "prediction",
        sourceCol: str = "source",
        method: str | None = None,
        maxFpr: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._set(textCol=textCol, labelCol=labelCol, predictionCol=predictionCol)
        self._setDefault(settings={}, sourceCol="source")
        self._set(sourceCol=sourceCol)
        optional = {"method": method, "maxFpr": maxFpr, "settings": settings and dict(settings)}
        self._set(**{name: value for name, value in optional.items() if value is not None})

    def _fit(self, dataset: DataFrame) -> SpamModel:
        params = {"method": self.method, "max_fpr": self.maxFpr}
        given = {name: self.getOrDefault(p) for name, p in params.items() if self.isSet(p)}
        settings = combine(self.getOrDefault("settings"), given)
        text = column_named(dataset, self.getOrDefault("textCol"))
        label = column_named(dataset, self.getLabelCol())
        mail = F.col("mail_features") if "mail_features" in dataset.columns else F.lit(None)
        columns = {"text": F.col(f"`{text}`"), "mail_features": mail, "label": F.col(f"`{label}`")}
        columns["origin"] = F.lit("")
        if settings.training.source:
            source = column_named(dataset, self.getOrDefault("sourceCol"))
            columns["origin"] = F.coalesce(F.col(f"`{source}`").cast("string"), F.lit(""))
        frame = dataset.select(
            *(value.cast("string").alias(name) for name, value in columns.items())
        )

        def prepare(batch: pa.Table) -> pa.Table:
            labels = read_labels(
                batch["label"], settings.input.spam_labels, f"the column '{label}'"
            )
            if labels.null_count:
                raise UserError(
                    f"Some rows have no label in the column '{label}'. Filter them out."
                )
            return with_keys(batch.set_column(2, "label", labels))

        schema = pa.schema(
            [*map(MESSAGE_SCHEMA.field, list(columns)[:3]), ("origin", pa.string()), *KEYS]
        )
        prepared = map_tables(frame, prepare, schema)
        with user_errors_from_tasks(), cached(prepared), SharedStages() as stages:
            grouped = with_campaigns_grouped(prepared, prepared.count(), stages)
            return self._copyValues(SpamModel(fitting.fit(grouped, settings, stages)))
