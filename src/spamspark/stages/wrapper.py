"""The one Estimator and the one Model that turn any stage into part of a Spark ML Pipeline."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.ml.linalg import VectorUDT
from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasInputCol, HasOutputCol
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsWritable,
)
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, StringType

from spamspark.cluster.arrow import VECTOR, add_columns, column_named
from spamspark.cluster.place import Place
from spamspark.cluster.places import locate
from spamspark.cluster.session import user_errors_from_tasks
from spamspark.config import combine
from spamspark.errors import UserError
from spamspark.settings import Settings
from spamspark.stages.functions import Function, ToCounts, ToTokens
from spamspark.storage import model_folder
from spamspark.storage.spark_ml import FolderModel

TEXT, TOKENS, VECTORS = StringType(), ArrayType(StringType()), VectorUDT()


def _input(frame: DataFrame, wanted: str, kind: DataType) -> str:
    name = column_named(frame, wanted)
    if (found := frame.schema[name].dataType.simpleString()) != kind.simpleString():
        raise UserError(f"The column '{name}' holds {found}, not {kind.simpleString()}.")
    return name


class _Columns(HasInputCol, HasOutputCol):
    def setInputCol(self, value: str) -> Self:
        return self._set(inputCol=value)

    def setOutputCol(self, value: str) -> Self:
        return self._set(outputCol=value)


@dataclass(frozen=True)
class _Stored:
    function: Function


class StageModel(FolderModel, _Columns):
    """A fitted stage. `function` holds its arrays, and `details` what its fit measured."""

    def __init__(self, function: Function, details: Mapping[str, Any]) -> None:
        super().__init__()
        self.function, self.details = function, dict(details)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        kind = {ToTokens: TEXT, ToCounts: TOKENS}.get(type(self.function), VECTORS)
        name, added = _input(dataset, self.getInputCol(), kind), self.getOutputCol()
        if added.lower() in map(str.lower, dataset.columns):
            raise UserError(f"The column '{added}' exists already. Rename it or drop it.")
        shared = dataset.sparkSession.sparkContext.broadcast(self.function)
        return add_columns(
            dataset,
            lambda batch: pa.table({added: shared.value(batch[name].combine_chunks())}),
            pa.schema({added: pa.list_(pa.string()) if kind is TEXT else VECTOR}),
        )

    def _to_folder(self, folder: Place) -> None:
        stored = _Stored(self.function)
        model_folder.write(stored, model_folder.describe(stored, {"details": self.details}), folder)

    @classmethod
    def _from_folder(cls, path: str) -> Self:
        stored, manifest, _ = model_folder.read(locate(path), lambda _: _Stored)
        return cls(stored.function, manifest["details"])


class Stage(
    Estimator[StageModel],
    _Columns,
    DefaultParamsReadable["Stage"],
    DefaultParamsWritable,
):
    """Takes `inputCol`, `outputCol`, and `settings` by the names that the commands use."""

    COLUMNS: ClassVar[tuple[str, str]]
    TAKES: ClassVar[DataType] = VECTORS
    DEFAULTS: ClassVar[Mapping[str, Any]] = {}

    settings: Param[Any] = Param(Params._dummy(), "settings", "such as {'als.rank': 100}")

    def __init__(
        self,
        *,
        inputCol: str | None = None,
        outputCol: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._set(inputCol=inputCol or self.COLUMNS[0], outputCol=outputCol or self.COLUMNS[1])
        self._set(settings=dict(settings or {}))

    @abstractmethod
    def _learn(self, frame: DataFrame, settings: Settings) -> tuple[Function, dict[str, Any]]:
        """Fit to a frame whose only column is `text`, whatever its type."""

    def _fit(self, dataset: DataFrame) -> StageModel:
        settings = combine(self.DEFAULTS, self.getOrDefault("settings"))
        name = _input(dataset, self.getInputCol(), self.TAKES)
        with user_errors_from_tasks():
            fitted = self._learn(dataset.select(dataset[f"`{name}`"].alias("text")), settings)
        return self._copyValues(StageModel(*fitted))
