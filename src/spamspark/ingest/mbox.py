"""Mailboxes: many mails in one file, each under a `From ` line."""

import functools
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


def _read(
    entry: Entry, request: Request, bounds: list[int], first: int | None
) -> Iterator[Message]:
    for number, (start, end) in enumerate(zip(bounds, bounds[1:], strict=False), first or 0):

        def parse(start: int = start, end: int = end) -> Message:
            return read_mail(_ESCAPED.sub(rb"\n\1", entry.read(start, end)), request)

        name = entry.name if first is None else f"{entry.name}:{number}"
        yield message_or_reason(entry._replace(name=name, size=end - start), parse)


def mbox_parts(entry: Entry, request: Request, size: int) -> list[Part]:
    with open(entry.path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        bounds = [0, *(found.start() + 1 for found in _NEXT.finditer(data)), len(data)]
    parts, first = [], 0
    for last in range(1, len(bounds)):
        if bounds[last] - bounds[first] >= size or last == len(bounds) - 1:
            number = first + 1 if len(bounds) > 2 else None
            read = functools.partial(_read, entry, request, bounds[first : last + 1], number)
            parts.append(Part(min(bounds[last] - bounds[first], LARGEST_MESSAGE), read))
            first = last
    return parts
