"""The methods by name, and what each must provide."""

import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast, runtime_checkable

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


@runtime_checkable
class Describer(Protocol):
    """A model that has columns of its own to add to the scores."""

    def outputs(self, batch: "pa.Table") -> tuple["NDArray[np.float64]", dict[str, "pa.Array"]]:
        """The margins, and those columns."""


class Method(Protocol):
    """A module of this package. Importing it must not import PySpark or TensorFlow."""

    Model: type[Any]
    fit: Callable[["Corpus", "Settings"], "Fitted"]


class Row(NamedTuple):
    module: str
    sections: str  # of the settings that it reads, apart from those that others lead to
    defaults: Mapping[str, Any] = {}  # where they differ from those of `Settings`
    fixed: Mapping[str, Any] = {}  # what its name stands for


LEMMAS = {"cleaning.lemmas": True, "cleaning.stop_words": "sequences"}
TERMS = "cleaning vocabulary representation"
SEQUENCES = "cleaning vocabulary embedding network"


def _representation(weighting: str, reduction: str) -> dict[str, str]:
    return {"representation.weighting": weighting, "representation.reduction": reduction}


def _network(**settings: Any) -> dict[str, Any]:
    return {f"network.{name}": value for name, value in settings.items()}


def _weighted(weighting: str, reduction: str) -> Row:
    return Row("weighted_terms", f"{TERMS} logistic", LEMMAS, _representation(weighting, reduction))


METHODS = {
    "linear": Row("linear", "linear", {"training.evasions": 0.5}),
    "ensemble": Row("ensemble", "linear ensemble", {"training.evasions": 0.5}),
    "tfidf": _weighted("tfidf", "none"),
    "tft-idf": _weighted("tft-idf", "none"),
    "tfidf-als": _weighted("tfidf", "als"),
    "tft-idf-als": _weighted("tft-idf", "als"),
    "classical": Row("classical", f"{TERMS} classical"),
    "dense": Row(
        "sequence", SEQUENCES, _network(max_words=500, hidden=24), _network(readout="mean")
    ),
    "nbow": Row("sequence", SEQUENCES, _network(max_words=500), _network(readout="mean", hidden=0)),
    "dnn": Row("dnn", f"{TERMS} network", _network(max_words=500, layers=2)),
    "rnn": Row("sequence", SEQUENCES),
    "lstm": Row("sequence", SEQUENCES),
    "bilstm": Row("sequence", SEQUENCES),
    "cnn": Row("sequence", SEQUENCES),
    "cnn-lstm": Row("sequence", SEQUENCES),
    "sgnn": Row(
        "sgnn",
        f"{SEQUENCES} topics graph",
        {"cleaning.stemming": True, "cleaning.stop_words": "sequences"}
        | _network(max_words=1000, word_dropout=0.6, batch_norm=True, patience=4)
        | _network(units=32, batch=64, similar_lengths=False),
    ),
    "joint-lstm": Row(
        "joint_lstm",
        f"{SEQUENCES} joint",
        {"cleaning.stemming": True, "cleaning.stop_words": "sequences"}
        | {"cleaning.repeated_letters": True, "network.patience": 3},
        {"training.source": "all"},
    ),
    "topic-lstm": Row(
        "topic_lstm",
        f"{SEQUENCES} representation",
        LEMMAS | _network(max_words=120, readout="last"),
        _representation("tft-idf", "als") | _network(layers=1, hidden=0),
    ),
}


def row_named(name: str) -> Row:
    if name not in METHODS:
        raise UserError(f"Unknown method '{name}'. {suggestion(name, METHODS)}")
    return METHODS[name]


def method_named(name: str) -> Method:
    return cast(Method, importlib.import_module(f"spamspark.methods.{row_named(name).module}"))


def sections_read(settings: "Settings") -> set[str]:
    """The sections that bear on the model that these settings train."""
    sections = set(row_named(settings.method).sections.split())
    if "representation" in sections:
        chosen = settings.representation.weighting, settings.representation.reduction
        leads_to = {"tft-idf": "topics", "als": "als", "vectors": "embedding"}
        sections |= {leads_to[choice] for choice in chosen if choice in leads_to}
    return sections | {"max_fpr", "seed", "training"}
