"""Telling a file's format from its first bytes, and failing that from its name."""

import codecs
import re
from enum import Enum, auto

from spamspark.ingest.columns import usual
from spamspark.ingest.entry import Entry
from spamspark.ingest.labels import label_of, label_of_word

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
_MBOX = re.compile(rb"From [^\n]*+\n(?:[!-9;-~]++:|>From )")
_HEADERS = re.compile(rb"(?:[!-9;-~]++[ \t]*:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++")
_MAIL_HEADER = re.compile(
    rb"^(?:from|to|date|received|return-path|delivered-to|message-id|mime-version|content-type"
    rb"|x-[\w-]+)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)


def _looks_like_a_table(head: bytes) -> bool:
    """A header that names a text column, or a label at one end of most lines."""
    lines = head.decode(errors="replace").strip().splitlines()[:20]
    rows = [
        [cell.strip('" ') for cell in re.split(r"[\t,;|]", line)] for line in lines if line.strip()
    ]
    if (
        len(rows) > 1
        and len(rows[0]) > 1
        and usual(rows[0], "text")
        and max(map(len, rows[0])) < 30
    ):
        return True
    ends = [(row[0], row[-1]) for row in rows if len(row) > 1]
    labelled = sum(any(label_of(cell) is not None for cell in pair) for pair in ends)
    by_word = any(label_of_word(cell) is not None for pair in ends for cell in pair)
    return 2 * labelled > len(rows) and (by_word or labelled > 2)


def format_of(entry: Entry, head: bytes) -> Format:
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
    if head.count(b"\0") > len(head) // 100:
        return Format.BINARY
    if re.match(rb'\{\s*"[^\n]*\}\r?(\n|$)|\{\s*"[^\n]{4000}', head):
        return Format.JSON
    return Format.DELIMITED if _looks_like_a_table(head) else Format.TEXT
