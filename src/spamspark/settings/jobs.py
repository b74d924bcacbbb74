"""The settings of reading, training, scoring and comparing, whatever the method."""

from typing import Literal, Self

from pydantic import Field, model_validator

from spamspark.settings.section import Section

EVERY_SOURCE = "all"


class InputSettings(Section):
    text_column: str | None = Field(default=None, description="Name or number of the text column.")
    label_column: str | None = Field(
        default=None, description="Name or number of the label column."
    )
    id_column: str | None = Field(default=None, description="Name or number of the id column.")
    spam_labels: tuple[str, ...] = Field(default=(), description="Label values that mean spam.")
    corrections: tuple[str, ...] = Field(
        default=(), description="Tables of `id` and `label` that override the input's labels."
    )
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
    checkpoint_dir: str | None = Field(
        default=None, description="The same, for checkpoints that outlive a failed job."
    )
    source: str | None = Field(
        default=None, description="Of inputs given as NAME=PATH, the one to learn from, or `all`."
    )
    evasions: float = Field(
        default=0, ge=0, le=1, description="Share of the spam that is also learnt in a disguise."
    )
    undersample: bool = Field(
        default=False, description="Learn from no more of one class than of the other."
    )


class RuleSettings(Section):
    blocklists: tuple[str, ...] = Field(
        default=(), description="Files of addresses, networks and domains that mean spam."
    )
    tokens: str | None = Field(
        default=None, description="A token database from `spamspark tokens`."
    )
    token_share: float = Field(
        default=0.4, gt=0, lt=1, description="A larger share of spam words means spam."
    )
    token_odds: float = Field(
        default=10, gt=1, description="A spam word is this many times as common in spam as in ham."
    )
    allow_lists: tuple[str, ...] = Field(
        default=(), description="Files of senders and domains whose proven mail is ham."
    )
    trusted_servers: tuple[str, ...] = Field(
        default=(), description="The names that your own servers give in Authentication-Results."
    )

    @model_validator(mode="after")
    def _can_prove_senders(self) -> Self:
        if self.allow_lists and not self.trusted_servers:
            raise ValueError(
                "an allow list needs --trusted-server, since anyone can write a From line"
            )
        return self


class CompareSettings(Section):
    methods: tuple[str, ...] = Field(default=(), description="Names of methods, or settings files.")
    folds: int | None = Field(default=None, ge=2, le=20, description="Test on each of k folds.")
    test_share: float = Field(default=0.2, gt=0, lt=1, description="Share tested, with no folds.")
    split: Literal["random", "time", "column"] | None = Field(
        default=None, description="By `time`, by a `column` if one is named, or else `random`."
    )
    column: str | None = Field(default=None, description="The column of values or of times.")
    test_values: tuple[str, ...] = Field(default=(), description="That column's values to test on.")

    @model_validator(mode="after")
    def _is_one_split(self) -> Self:
        if not self.column and (self.split == "column" or self.test_values):
            raise ValueError("name the column with --split-column")
        if self.column and self.split == "random":
            raise ValueError("a random split takes no column")
        if self.test_values and (self.split == "time" or self.folds):
            raise ValueError("test values go with neither folds nor a split by time")
        return self
