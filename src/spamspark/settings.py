"""Every setting, with its type, range and default."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from spamspark.errors import UserError, suggestion


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class InputSettings(Section):
    text_column: str | None = Field(default=None, description="Name or number of the text column.")
    label_column: str | None = Field(
        default=None, description="Name or number of the label column."
    )
    id_column: str | None = Field(default=None, description="Name or number of the id column.")
    spam_labels: tuple[str, ...] = Field(default=(), description="Label values that mean spam.")
    max_quarantined: float = Field(
        default=0.01,
        ge=0,
        le=1,
        description="The job fails if a larger share of messages is unreadable.",
    )


class TrainingSettings(Section):
    block_mb: float = Field(
        default=64,
        gt=0,
        le=256,
        description="Text that a task holds at once. It needs 8 times as much.",
    )
    work_dir: str | None = Field(
        default=None, description="Folder or URI for temporary shards. Executors must all reach it."
    )


class LinearSettings(Section):
    c: float = Field(default=3.0, gt=0, description="Inverse strength of the L2 penalty.")
    rounds: int = Field(default=5, ge=1, description="Passes over a corpus of more than one block.")


class VocabularySettings(Section):
    size: int = Field(default=20_000, ge=2, description="Most terms kept.")
    min_messages: int = Field(
        default=2, ge=1, description="A term must occur in this many messages."
    )


class TopicSettings(Section):
    count: int = Field(default=10, ge=2, description="Number of LDA topics.")
    iterations: int = Field(default=20, ge=1, description="Steps of MLlib's online LDA.")


class AlsSettings(Section):
    rank: int = Field(default=300, ge=1, description="Number of factors, if the data has as many.")
    iterations: int = Field(default=10, ge=1, description="Passes over the data.")
    penalty: float = Field(
        default=0.001, gt=0, description="Lambda, the L2 penalty on both factors."
    )


class NetworkSettings(Section):
    ranks: int = Field(
        default=2, ge=1, description="Horovod ranks. Each takes one Spark task slot."
    )
    max_words: int = Field(
        default=120, ge=1, description="Tokens of each message that the LSTM reads."
    )
    embedding: int = Field(default=32, ge=1, description="Width of the word embedding.")
    units: int = Field(default=64, ge=1, description="Width of the LSTM.")
    dropout: float = Field(
        default=0.3, ge=0, lt=1, description="Share of inputs dropped in training."
    )
    word_dropout: float = Field(
        default=0.15, ge=0, lt=1, description="Share of words made unknown in training."
    )
    batch: int = Field(default=32, ge=1, description="Messages in one step, on each rank.")
    learning_rate: float = Field(default=0.003, gt=0, description="Adam's step size.")
    epochs: int = Field(default=30, ge=1, description="Most passes over the data.")
    patience: int = Field(
        default=2, ge=1, description="Stop after this many epochs without progress."
    )


class Settings(Section):
    method: str = Field(default="linear", description="What to train.")
    max_fpr: float = Field(
        default=0.001, gt=0, lt=1, description="Share of ham that may get the `spam` verdict."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="Fixes splits and random starts.")
    input: InputSettings = InputSettings()
    training: TrainingSettings = TrainingSettings()
    linear: LinearSettings = LinearSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    topics: TopicSettings = TopicSettings()
    als: AlsSettings = AlsSettings()
    network: NetworkSettings = NetworkSettings()
    spark: dict[str, str] = Field(
        default={}, description="Any Spark property: `spark.driver.memory=4g`."
    )

    def shareable(self) -> dict[str, Any]:
        """What a model records. Spark properties and URIs can hold credentials."""
        return self.model_dump(mode="json", exclude={"spark": True, "training": {"work_dir"}})


def fields(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting's dotted name, with its pydantic field."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def combine(*layers: Mapping[str, Any]) -> Settings:
    """Check settings given by dotted name or in nested tables. Later layers win."""
    known = dict(fields())
    tree: dict[str, Any] = {"spark": {}}
    for name, value in (item for layer in layers for item in _flatten(layer)):
        if name.startswith("spark."):
            tree["spark"][name] = str(value).lower() if isinstance(value, bool) else value
            continue
        if name not in known or name == "spark":
            raise UserError(f"Unknown setting '{name}'. {suggestion(name, known)}")
        if get_origin(known[name].annotation) is tuple and isinstance(value, str):
            value = value.split(",")
        section, _, leaf = name.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[leaf] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise UserError(f"Setting '{name}' cannot be {first['input']!r}. {first['msg']}.") from None


def read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the settings in {path}: {error}") from None


def read_assignments(assignments: Sequence[str]) -> dict[str, str]:
    for assignment in assignments:
        if "=" not in assignment:
            raise UserError(f"--set takes key=value, but got '{assignment}'.")
    pairs = (assignment.split("=", 1) for assignment in assignments)
    return {name.strip(): value for name, value in pairs}
