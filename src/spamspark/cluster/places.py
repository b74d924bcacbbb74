"""Files and folders, on the local disk or on any file system that Spark reaches."""

import ctypes
import glob
import os
import posixpath
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import pyarrow.fs

from spamspark.errors import UserError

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


@dataclass(frozen=True)
class ArrowPlace(Place):
    """Reached by PyArrow, with no JVM."""

    def _open(self) -> tuple[pyarrow.fs.FileSystem, str]:
        if not self.prefix:
            return pyarrow.fs.LocalFileSystem(), self.path
        try:
            system, path = pyarrow.fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", str(self)))
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot reach {self} without Spark: {error}") from None
        return system, path

    @staticmethod
    def _child(found: pyarrow.fs.FileInfo) -> Child:
        is_folder = found.type == pyarrow.fs.FileType.Directory
        return Child(found.base_name, is_folder, found.size or 0, (found.mtime_ns or 0) / 1e9)

    def info(self) -> Child | None:
        system, path = self._open()
        found = system.get_file_info(path)
        return None if found.type == pyarrow.fs.FileType.NotFound else self._child(found)

    def children(self) -> Iterator[Child]:
        system, path = self._open()
        return map(self._child, system.get_file_info(pyarrow.fs.FileSelector(path)))

    def read(self) -> bytes:
        system, path = self._open()
        with system.open_input_stream(path, compression=None) as file:
            return bytes(file.read())

    def unpacked(self) -> Any:
        """A stream of the file's bytes, decompressed if its name ends as a compressed file's do."""
        system, path = self._open()
        return system.open_input_stream(path)

    def write(self, data: bytes) -> None:
        system, path = self._open()
        self.parent.make_folder()
        with system.open_output_stream(path, compression=None) as file:
            file.write(data)

    def make_folder(self) -> None:
        system, path = self._open()
        system.create_dir(path)

    def rename(self, target: Self) -> None:
        system, path = self._open()
        system.move(path, target._open()[1])

    def delete(self) -> None:
        system, path = self._open()
        if found := self.info():
            (system.delete_dir if found.is_folder else system.delete_file)(path)


@dataclass(frozen=True)
class LocalPlace(ArrowPlace):
    def children(self) -> Iterator[Child]:
        with os.scandir(self.path) as entries:  # PyArrow rejects names that are not UTF-8
            for entry in entries:
                is_broken_link = entry.is_symlink() and not os.path.exists(entry.path)
                status = entry.stat(follow_symlinks=not is_broken_link)
                yield Child(entry.name, entry.is_dir(), status.st_size, status.st_mtime)

    def matches(self) -> list[Self]:
        return [replace(self, path=path) for path in sorted(glob.glob(self.path, recursive=True))]

    def exchange(self, other: Self) -> bool:
        swap = getattr(ctypes.CDLL(None), "renameat2", None)
        at_cwd, rename_exchange = -100, 2
        paths = os.fsencode(self.path), os.fsencode(other.path)
        return bool(swap) and swap(at_cwd, paths[0], at_cwd, paths[1], rename_exchange) == 0  # type: ignore[misc]


@dataclass(frozen=True)
class HadoopPlace(Place):
    """Reached through Spark's JVM, and so with the cluster's connectors and credentials."""

    context: Any = field(compare=False, repr=False)

    def _open(self) -> tuple[Any, Any]:
        path = self.context._jvm.org.apache.hadoop.fs.Path(str(self))
        try:
            return path.getFileSystem(self.context._jsc.hadoopConfiguration()), path
        except Exception as error:
            cause = getattr(error, "java_exception", error)
            raise UserError(f"Spark cannot reach {self}: {cause}") from None

    @staticmethod
    def _child(found: Any) -> Child:
        modified = found.getModificationTime() / 1000
        return Child(found.getPath().getName(), found.isDirectory(), found.getLen(), modified)

    def info(self) -> Child | None:
        system, path = self._open()
        return self._child(system.getFileStatus(path)) if system.exists(path) else None

    def children(self) -> Iterator[Child]:
        system, path = self._open()
        return map(self._child, system.listStatus(path))

    def matches(self) -> list[Self]:
        system, path = self._open()
        found = system.globStatus(path) or []
        return [replace(self, path=status.getPath().toUri().getPath()) for status in found]

    def read(self) -> bytes:
        system, path = self._open()
        file = system.open(path)
        try:
            return bytes(self.context._jvm.org.apache.commons.io.IOUtils.toByteArray(file))
        finally:
            file.close()

    def write(self, data: bytes) -> None:
        system, path = self._open()
        file = system.create(path)
        try:
            file.write(bytearray(data))
        finally:
            file.close()

    def make_folder(self) -> None:
        system, path = self._open()
        system.mkdirs(path)

    def rename(self, target: Self) -> None:
        system, path = self._open()
        # Hadoop would move this folder inside an existing target.
        if target.info() or not system.rename(path, target._open()[1]):
            raise OSError(f"Cannot rename {self} to {target}")

    def delete(self) -> None:
        system, path = self._open()
        system.delete(path, True)


def locate(path: str | os.PathLike[str], *, use_spark: bool = True) -> Place:
    """Resolve a path or URI as Spark would, if it is running, and otherwise as PyArrow would."""
    text = os.fspath(path)
    pyspark = sys.modules.get("pyspark") if use_spark else None
    context = pyspark.SparkContext._active_spark_context if pyspark else None
    remote = re.fullmatch(r"([a-zA-Z][\w+.-]*://[^/]*)(.*)", text)
    if context and not remote and not text.startswith("file:"):
        hadoop = context._jvm.org.apache.hadoop.fs
        default = hadoop.FileSystem.get(context._jsc.hadoopConfiguration())
        if default.getUri().getScheme() != "file":
            qualified = default.makeQualified(hadoop.Path(text)).toUri()
            prefix = f"{qualified.getScheme()}://{qualified.getAuthority() or ''}"
            return HadoopPlace(prefix, qualified.getPath(), context)
    if remote and not text.startswith("file:"):
        parts = remote[1], posixpath.normpath(remote[2] or "/")
        return HadoopPlace(*parts, context) if context else ArrowPlace(*parts)
    return LocalPlace("", os.path.abspath(os.path.expanduser(re.sub(r"^file:(//)?", "", text))))


def latest(folder: Place) -> Place:
    """Follow the `_LATEST` pointer of a result that was published on an object store."""
    pointer = folder / "_LATEST"
    return folder / pointer.read().decode().strip() if pointer.info() else folder
