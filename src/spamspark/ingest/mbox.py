"""Mailboxes: many mails in one file, each under a `From ` line."""

import functools
import itertools
import mmap
import re
from collections.abc import Iterator

from spamspark.ingest.entry import LARGEST_MESSAGE, Entry, Message, Part, Request
from spamspark.ingest.mail import read_mail
from spamspark.ingest.single import message_or_reason

# Not every writer escapes `From ` in bodies. A true separator has a time, or at most one
# word, and a header comes next.
SEPARATOR = (
    rb"From (?:[^\n]{0,300}?\d:\d\d[^\n]{0,100}|[^\s]{0,300}+ ?\r?)\n(?=[!-9;-~]{1,100}+:|>From )"
)
_NEXT = re.compile(rb"\n" + SEPARATOR)
_ESCAPED = re.compile(rb"\n>(>*From )")


def _parse(entry: Entry, request: Request, start: int, end: int) -> Message:
    return read_mail(_ESCAPED.sub(_unescaped, entry.read(start, end)), request, entry.label)


def _unescaped(line: re.Match[bytes]) -> bytes:
    return b"\n" + line[1]


def _read(entry: Entry, request: Request, bounds: list[int], first: int) -> Iterator[Message]:
    for number, (start, end) in enumerate(itertools.pairwise(bounds), first):
        parse = functools.partial(_parse, entry, request, start, end)
        is_alone = end - start == entry.size
        own = entry if is_alone else entry._replace(name=f"{entry.name}:{number}", size=end - start)
        yield message_or_reason(own, parse)


def _bounds(data: bytes | mmap.mmap) -> list[int]:
    return [0, *[found.start() + 1 for found in _NEXT.finditer(data)], len(data)]


def mbox_parts(entry: Entry, request: Request, size: int) -> list[Part]:
    if entry.data is not None:
        bounds = _bounds(entry.data)
    else:
        with (
            open(entry.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data,
        ):
            bounds = _bounds(data)
    parts, first = [], 0
    for last in range(1, len(bounds)):
        if bounds[last] - bounds[first] >= size or last == len(bounds) - 1:
            read = functools.partial(_read, entry, request, bounds[first : last + 1], first + 1)
            parts.append(Part(min(bounds[last] - bounds[first], LARGEST_MESSAGE), read))
            first = last
    return parts
