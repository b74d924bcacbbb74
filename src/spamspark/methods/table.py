"""The methods by name, and what each must provide."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from spamspark.errors import UserError, suggestion

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from spamspark.settings import Settings
    from spamspark.training.corpus import Corpus, Fitted


class Scorer(Protocol):
    """A trained model: a frozen dataclass of arrays, numbers and other such dataclasses."""

    def margins(self, batch: "pa.Table") -> "NDArray[np.float64]":
        """One uncalibrated score for each row, higher for spam, whatever else is in the batch."""


class Method(Protocol):
    """A module of this package. Importing it must not import PySpark or TensorFlow."""

    Model: type[Any]
    fit: Callable[["Corpus", "Settings"], "Fitted"]


class Row(NamedTuple):
    module: str
    uses_spark_nlp: bool = False
    uses_horovod: bool = False


METHODS = {
    "linear": Row("linear"),
    "topic-lstm": Row("topic_lstm", uses_spark_nlp=True, uses_horovod=True),
}


def row_named(name: str) -> Row:
    if name not in METHODS:
        raise UserError(f"Unknown method '{name}'. {suggestion(name, METHODS)}")
    return METHODS[name]


def method_named(name: str) -> Method:
    return cast(Method, importlib.import_module(f"spamspark.methods.{row_named(name).module}"))
