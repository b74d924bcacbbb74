"""A file or folder, on the local disk or on any file system that Spark reaches."""

import posixpath
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

# File systems that rename a folder in one step. Any other is treated as an object store.
RENAMING_SCHEMES = {"file", "hdfs", "viewfs", "webhdfs", "swebhdfs", "ofs", "o3fs", "maprfs"}


class Child(NamedTuple):
    name: str
    is_folder: bool
    size: int
    modified: float


@dataclass(frozen=True)
class Place(ABC):
    """An absolute path. `prefix` is the scheme and authority, and empty on the local disk."""

    prefix: str
    path: str

    def __str__(self) -> str:
        return self.prefix + self.path

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=posixpath.normpath(posixpath.join(self.path, name)))

    def __contains__(self, other: "Place") -> bool:
        return f"{other}/".startswith(f"{self}".rstrip("/") + "/")

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Self:
        return self / ".."

    @property
    def uri(self) -> str:
        return (self.prefix or "file://") + self.path

    @property
    def renames(self) -> bool:
        return self.uri.partition(":")[0] in RENAMING_SCHEMES

    def exchange(self, other: Self) -> bool:
        """Swap two folders in one step, if this file system can."""
        return False

    def matches(self) -> list[Self]:
        """The places that this one matches as a glob."""
        return []

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        """Keep other processes from locking this place, if this file system has locks."""
        yield

    def write_whole(self, data: bytes) -> None:
        """Write a file that readers see whole or not at all."""
        if not self.renames:
            return self.write(data)  # an object appears only once it is complete
        draft = self.parent / f".{self.name}.{uuid.uuid4().hex}"
        try:
            draft.write(data)
            draft.replace(self)
        finally:
            draft.delete()

    def replace(self, target: Self) -> None:
        """Rename a file, over any that has the name."""
        self.rename(target)

    @abstractmethod
    def info(self) -> Child | None: ...

    @abstractmethod
    def children(self) -> Iterator[Child]: ...

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def make_folder(self) -> None: ...

    @abstractmethod
    def rename(self, target: Self) -> None: ...

    @abstractmethod
    def delete(self) -> None: ...
