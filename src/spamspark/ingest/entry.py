"""What readers are given and what they give back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from spamspark.settings.jobs import InputSettings

LARGEST_MESSAGE = 64 << 20
TOO_LARGE = "larger than 64 MB"
# A task holds about this much input at once.
SPAN_BYTES = 8 << 20

MESSAGE_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "label": pa.int32(),
        "source": pa.string(),
        "subject": pa.string(),
        "sender": pa.string(),
        "date": pa.timestamp("us", "UTC"),
        "relays": pa.list_(pa.string()),
        "links": pa.list_(pa.string()),
        "attachment_names": pa.list_(pa.string()),
        "attachment_types": pa.list_(pa.string()),
        "hidden_text": pa.string(),
        "mail_features": pa.string(),
        "route": pa.string(),
        "authentication": pa.list_(pa.string()),
    }
)
# `reason` is null for every message that could be read.
QUARANTINE_SCHEMA = pa.schema({"id": pa.string(), "source": pa.string(), "reason": pa.string()})
KEPT = "kept:"  # the prefix of input columns that are carried along

Message = dict[str, Any]  # some of the columns above, for one message


class UnreadableError(Exception):
    """One message cannot be read. It is quarantined, with this as the reason."""


class Entry(NamedTuple):
    """One file."""

    path: str  # where to open it
    source: str  # where the user knows it
    name: str  # relative to the inputs: the start of its messages' ids
    size: int
    label: int | None = None  # from its folder, its name or an index
    data: bytes | None = None  # its content, if that is at hand. `path` may then not open.

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        if self.data is not None:
            return self.data[start:end]
        with open(self.path, "rb") as file:
            file.seek(start)
            return file.read(None if end is None else end - start)


@dataclass(frozen=True)
class Request:
    """What a job wants from its input."""

    settings: InputSettings = field(default_factory=InputSettings)
    columns: tuple[str, ...] = tuple(MESSAGE_SCHEMA.names)
    labels: Literal["required", "optional", "ignored"] = "ignored"
    keep: pa.Schema = field(default_factory=lambda: pa.schema([]))
    forgiving: bool = False  # quarantine a faulty file, where the job would fail

    @property
    def schema(self) -> pa.Schema:
        kept = (column.with_name(KEPT + column.name) for column in self.keep)
        return pa.schema([*map(MESSAGE_SCHEMA.field, self.columns), *kept])

    @cached_property
    def wanted(self) -> set[str]:
        return {*self.columns, *self.keep.names}


class Part(NamedTuple):
    """A piece of a file that one task can read by itself."""

    size: int
    read: Callable[[], Iterable[pa.Table | Message]]
