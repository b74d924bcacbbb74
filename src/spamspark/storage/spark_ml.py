"""Saving our models by Spark ML's rules: a model folder with Spark's `metadata` folder inside."""

from abc import abstractmethod
from typing import Any, Self

from pyspark.ml import Model
from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)

from spamspark.cluster.place import Place
from spamspark.cluster.places import locate


class FolderModel(Model, MLReadable[Any], MLWritable):
    @abstractmethod
    def _to_folder(self, folder: Place) -> None: ...

    @classmethod
    @abstractmethod
    def _from_folder(cls, path: str) -> Self: ...

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Any]:
        return _Reader(cls)


class _Writer(MLWriter):
    def __init__(self, model: FolderModel) -> None:
        super().__init__()
        self.model = model

    def saveImpl(self, path: str) -> None:
        DefaultParamsWriter.saveMetadata(self.model, path, self.sc)
        self.model._to_folder(locate(path))


class _Reader(MLReader[Any]):
    def __init__(self, kind: type[FolderModel]) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str) -> FolderModel:
        model = self.kind._from_folder(path)
        if (locate(path) / "metadata").info():  # `spamspark train` writes none
            metadata = DefaultParamsReader.loadMetadata(path, self.sc)
            model._resetUid(metadata["uid"])
            DefaultParamsReader.getAndSetParams(model, metadata)
        return model
