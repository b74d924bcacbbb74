"""Places that need no JVM."""

import ctypes
import fcntl
import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow.fs

from spamspark.cluster.place import Child, Place
from spamspark.errors import UserError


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
                try:
                    status = entry.stat(follow_symlinks=not is_broken_link)
                except FileNotFoundError:  # another job has just moved it
                    continue
                yield Child(entry.name, entry.is_dir(), status.st_size, status.st_mtime)

    def matches(self) -> list[Self]:
        return [replace(self, path=path) for path in sorted(glob.glob(self.path, recursive=True))]

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise UserError(f"Another job is using {self}.") from None
            except OSError:
                pass  # NFS locks no folders
            yield
        finally:
            os.close(descriptor)

    def exchange(self, other: Self) -> bool:
        swap = getattr(ctypes.CDLL(None), "renameat2", None)
        at_cwd, rename_exchange = -100, 2
        paths = os.fsencode(self.path), os.fsencode(other.path)
        return bool(swap) and swap(at_cwd, paths[0], at_cwd, paths[1], rename_exchange) == 0  # type: ignore[misc]
