"""Telling a file's format from its first bytes, and failing that from its name."""

import codecs
import re
from enum import Enum, auto

from spamspark.ingest.columns import usual
from spamspark.ingest.entry import Entry, Request
from spamspark.ingest.separators import beside_labels, in_header

HEAD_BYTES = 4096


class Format(Enum):
    PARQUET = auto()
    WORKBOOK = auto()
    DELIMITED = auto()
    JSON = auto()
    MBOX = auto()
    MAIL = auto()
    TEXT = auto()
    WIDE_TEXT = auto()  # UTF-16 or UTF-32
    COMPRESSED = auto()
    TAR = auto()
    ZIP = auto()
    BINARY = auto()


BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], Format.DELIMITED),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], Format.JSON),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Format.WORKBOOK),
    ".parquet": Format.PARQUET,
    ".eml": Format.MAIL,
}
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|BZh\d1AY&SY|\xfd7zXZ\0")
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|(?:[^\0]\0){4}|(?:\0[^\0]){4}")
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_MBOX = re.compile(rb"From [^\n]*+\n(?:[!-9;-~]++:|>From )")
_HEADERS = re.compile(rb"(?:[!-9;-~]++[ \t]*:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++")
_MAIL_HEADER = re.compile(
    rb"^(?:from|to|date|received|return-path|delivered-to|message-id|mime-version|content-type"
    rb"|x-[\w-]+):",
    re.IGNORECASE | re.MULTILINE,
)


def _looks_like_a_table(head: bytes, request: Request) -> bool:
    """A header that names a text column above rows like it, or a label on most lines."""
    lines = [line for line in head.decode(errors="replace").splitlines() if line.strip()]
    if separator := in_header(lines[:1], request):
        names, rows = lines[0].split(separator), sum(separator in line for line in lines[1:])
        if 2 * rows >= len(lines) or usual(names, "label") or usual(names, "id"):
            return True
    return beside_labels(lines) is not None


def format_of(entry: Entry, head: bytes, request: Request) -> Format:
    by_name = BY_SUFFIX.get(entry.name[entry.name.rfind(".") :].lower())
    if head.startswith(b"PAR1") and b"\0" in head:
        return Format.PARQUET
    if _COMPRESSED.match(head):
        return Format.COMPRESSED
    if head[257:262] == b"ustar" and b"\0" in head[:100]:
        return Format.TAR
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        is_workbook = by_name is Format.WORKBOOK or re.search(
            rb"\[Content_Types\]\.xml|xl/work", head
        )
        return Format.WORKBOOK if is_workbook else Format.ZIP
    if by_name is Format.PARQUET or (by_name is Format.WORKBOOK and b"\0" in head):
        return by_name
    if _WIDE.match(head):
        return Format.WIDE_TEXT
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if by_name in (Format.DELIMITED, Format.JSON, Format.MAIL):
        return by_name
    if _MBOX.match(head):
        return Format.MBOX
    block = _HEADERS.match(head + b"\n" if b"\n" in head else head.replace(b"\r", b"\n"))
    if block and _MAIL_HEADER.search(block[0]):
        return Format.MAIL
    if head[:8].lower() == b"subject:":
        return Format.TEXT
    if head.startswith(b"%PDF") or len(head.translate(None, _CONTROLS)) < 0.95 * len(head):
        return Format.BINARY
    if re.match(rb'\{\s*"[^\n]*\}\r?(\n|$)|\{\s*"[^\n]{4000}', head):
        return Format.JSON
    return Format.DELIMITED if _looks_like_a_table(head, request) else Format.TEXT
