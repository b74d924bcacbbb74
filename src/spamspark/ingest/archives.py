"""Unpacking compressed files and archives, in a task's own temporary folder."""

import bz2
import gzip
import lzma
import posixpath
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from spamspark.errors import UserError
from spamspark.ingest.decoding import detect
from spamspark.ingest.entry import LARGEST_MESSAGE, Entry, Request
from spamspark.ingest.folders import is_passed_over, labels_in
from spamspark.ingest.formats import HEAD_BYTES, Format, format_of

# Text packs about 5 to 1, and repeated text 100 to 1. Only a bomb goes far beyond.
MOST_EXPANSION = 500
ALWAYS_ALLOWED = 1 << 30
_OPENERS: dict[bytes, Any] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}
_DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    gzip.BadGzipFile,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class _Unpacker:
    """Members get made-up file names, so no path in an archive is ever written to."""

    def __init__(self, archive: Entry, folder: str, request: Request) -> None:
        self.archive, self.folder, self.request = archive, folder, request
        self.room = max(ALWAYS_ALLOWED, MOST_EXPANSION * archive.size)

    def store(self, stream: IO[bytes], entry: Entry) -> Entry:
        chunk, size = stream.read(HEAD_BYTES), 0
        is_one_message = format_of(entry, chunk, self.request) in (
            Format.MAIL,
            Format.TEXT,
            Format.BINARY,
        )
        descriptor, path = tempfile.mkstemp(dir=self.folder)
        with open(descriptor, "wb") as file:
            while chunk and not (is_one_message and size > LARGEST_MESSAGE):
                size += file.write(chunk)
                if size > self.room:
                    raise UserError(
                        f"{self.archive.source} unpacks to more than {MOST_EXPANSION} times its "
                        "size. If it is genuine, unpack it first."
                    )
                chunk = stream.read(1 << 20)
        self.room -= size
        return entry._replace(path=path, size=size)

    def streams(self, kind: Format) -> Iterator[tuple[str, IO[bytes]]]:
        if kind is Format.ZIP:
            with zipfile.ZipFile(self.archive.path) as zipped:
                for member in zipped.infolist():
                    if member.flag_bits & 1:
                        raise UserError(f"{self.archive.source} needs a password. Unpack it first.")
                    if not member.is_dir():
                        with zipped.open(member) as stream:
                            yield member.filename.replace("\\", "/"), stream
            return
        with tarfile.open(self.archive.path) as tar:
            for item in tar:
                if (item.isfile() or item.islnk()) and (content := tar.extractfile(item)):
                    yield item.name, content

    def members(self, kind: Format) -> list[Entry]:
        archive, files = self.archive, {}
        for name, stream in self.streams(kind):
            inside = posixpath.normpath(name).lstrip("/").encode(errors="replace").decode()
            while inside in files:  # an archive can hold one name twice
                inside += "~"
            names = {"source": f"{archive.source}!{inside}", "name": f"{archive.name}!{inside}"}
            files[inside] = self.store(stream, archive._replace(**names))  # type: ignore[arg-type]
        siblings = defaultdict(set)
        for inside in files:
            for folder, name in _steps(inside):
                siblings[folder].add(name)

        def is_wanted(inside: str) -> bool:
            return not any(
                is_passed_over(name, f"{folder}{name}/" in siblings, siblings[folder])
                for folder, name in _steps(inside)
                if name != ".."
            )

        wanted = filter(is_wanted, sorted(files))
        labels = labels_in(wanted, archive.label, lambda inside: files[inside].read())
        return [files[inside]._replace(label=label) for inside, label in labels.items()]


def _steps(path: str) -> Iterator[tuple[str, str]]:
    """Each name in a path, after the folder that holds it."""
    return ((path[: found.start()], found[0]) for found in re.finditer(r"[^/]+", path))


@contextmanager
def unpacked(entry: Entry, kind: Format, request: Request) -> Iterator[list[Entry]]:
    """The plain files inside `entry`, which last until the block ends."""
    with tempfile.TemporaryDirectory(prefix="spamspark-") as folder:
        unpacker = _Unpacker(entry, folder, request)
        try:
            if kind is Format.COMPRESSED:
                inner = entry._replace(name=re.sub(r"(?i)\.(gz|bz2|xz)$", "", entry.name))
                with _OPENERS[entry.read(0, 1)](entry.path) as stream:
                    files = [unpacker.store(stream, inner)]
            elif kind is Format.WIDE_TEXT:
                files = [_as_utf8(entry, folder)]
            else:
                files = unpacker.members(kind)
        except (*_DAMAGE, NotImplementedError) as error:
            raise UserError(f"{entry.source} is damaged or cut short: {error}") from None
        yield files


def _as_utf8(entry: Entry, folder: str) -> Entry:
    path, encoding = f"{folder}/text", detect(entry.read(0, HEAD_BYTES))
    with (
        open(entry.path, encoding=encoding, errors="replace", newline="") as text,
        open(path, "wb") as file,
    ):
        while chunk := text.read(1 << 20):
            file.write(chunk.encode())
        return entry._replace(path=path, size=file.tell())
