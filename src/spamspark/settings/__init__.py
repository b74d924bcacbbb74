"""Every setting, with its type, range and default."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from spamspark.settings.jobs import CompareSettings, InputSettings, RuleSettings, TrainingSettings
from spamspark.settings.methods import (
    AlsSettings,
    ClassicalSettings,
    CleaningSettings,
    EmbeddingSettings,
    EnsembleSettings,
    GraphSettings,
    JointSettings,
    LinearSettings,
    LogisticSettings,
    NetworkSettings,
    RepresentationSettings,
    TopicSettings,
    VocabularySettings,
)
from spamspark.settings.section import Section


class Settings(Section):
    method: str = Field(default="linear", description="What to train.")
    max_fpr: float = Field(
        default=0.001, gt=0, lt=1, description="Share of ham that may get the `spam` verdict."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="Fixes splits and random starts.")
    input: InputSettings = InputSettings()
    training: TrainingSettings = TrainingSettings()
    linear: LinearSettings = LinearSettings()
    ensemble: EnsembleSettings = EnsembleSettings()
    cleaning: CleaningSettings = CleaningSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    representation: RepresentationSettings = RepresentationSettings()
    topics: TopicSettings = TopicSettings()
    als: AlsSettings = AlsSettings()
    logistic: LogisticSettings = LogisticSettings()
    classical: ClassicalSettings = ClassicalSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    network: NetworkSettings = NetworkSettings()
    graph: GraphSettings = GraphSettings()
    joint: JointSettings = JointSettings()
    rules: RuleSettings = RuleSettings()
    compare: CompareSettings = CompareSettings()
    sweep: dict[str, tuple[str, ...]] = Field(
        default={}, description="Values of a setting for `compare`: `sweep.topics.count=1..10`."
    )
    spark: dict[str, str] = Field(
        default={}, description="Any Spark property: `spark.driver.memory=4g`."
    )

    def shareable(self) -> dict[str, Any]:
        """What a model records. Spark properties and URIs can hold credentials."""
        private = {"training": {"work_dir", "checkpoint_dir"}, "embedding": {"file"}}
        private |= {"graph": {"edges_dir"}, "input": {"corrections"}, "ensemble": {"encoder_dir"}}
        unread = dict.fromkeys(["spark", "compare", "sweep", "rules"], True)
        return self.model_dump(mode="json", exclude={**unread, **private})


def fields(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting's dotted name, with its pydantic field."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field
