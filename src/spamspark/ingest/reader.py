"""Reading one file, or one part of it, into tables of messages. Needs no Spark."""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from spamspark.errors import UserError
from spamspark.ingest.archives import unpacked
from spamspark.ingest.decoding import decode
from spamspark.ingest.delimited import delimited_parts
from spamspark.ingest.entry import (
    KEPT,
    LARGEST_MESSAGE,
    QUARANTINE_SCHEMA,
    SPAN_BYTES,
    TOO_LARGE,
    Entry,
    Message,
    Part,
    Request,
    UnreadableError,
)
from spamspark.ingest.formats import HEAD_BYTES, Format, format_of
from spamspark.ingest.json_records import json_parts
from spamspark.ingest.mail import read_mail, read_plain
from spamspark.ingest.mbox import mbox_parts
from spamspark.ingest.parquet import parquet_parts
from spamspark.ingest.single import message_or_reason
from spamspark.ingest.workbook import read_workbook

Item: TypeAlias = pa.Table | Message

DIVISIBLE = {
    Format.PARQUET: parquet_parts,
    Format.DELIMITED: delimited_parts,
    Format.JSON: json_parts,
    Format.MBOX: mbox_parts,
}
PACKED = (Format.COMPRESSED, Format.WIDE_TEXT, Format.TAR, Format.ZIP)
FROM_MEMORY = (Format.MBOX, Format.MAIL, Format.TEXT, Format.BINARY)  # the rest need a file
READ_AT_ONCE = 1 << 16
COST_OF_OPENING = 2048  # in bytes read
DEEPEST_PACKING = 6
MESSAGES_IN_A_TABLE = 2048


def _head(entry: Entry, size: int = HEAD_BYTES) -> bytes:
    try:
        return entry.read(0, size)
    except OSError as error:
        raise UserError(
            f"Cannot read {entry.source}: {error.strerror}. "
            "On a cluster, every executor must reach the inputs."
        ) from None


def _one_message(entry: Entry, kind: Format, request: Request) -> Message:
    if kind is Format.BINARY:
        raise UnreadableError("not a message or a table in a known format")
    data = entry.read()
    return (
        read_mail(data, request, entry.label) if kind is Format.MAIL else read_plain(decode(data))
    )


def _forgiven(entry: Entry, read: Callable[[], Iterable[Item]]) -> Iterator[Item]:
    try:
        yield from read()
    except UserError as error:
        yield {"id": entry.name, "source": entry.source, "reason": str(error)}


def read_file(entry: Entry, request: Request) -> Iterator[Item]:
    read = functools.partial(_read_file, entry, request, 0)
    return _forgiven(entry, read) if request.forgiving else read()


def _read_file(entry: Entry, request: Request, depth: int) -> Iterator[Item]:
    head = _head(entry, READ_AT_ONCE)
    kind = format_of(entry, head[:HEAD_BYTES], request)
    if kind in FROM_MEMORY and len(head) < READ_AT_ONCE:
        yield from _read(entry._replace(data=head, size=len(head)), kind, request, depth)
    elif kind in FROM_MEMORY or entry.data is None:
        yield from _read(entry, kind, request, depth)
    else:
        with tempfile.NamedTemporaryFile(prefix="spamspark-") as file:
            file.write(entry.data)
            file.flush()
            yield from _read(entry._replace(path=file.name, data=None), kind, request, depth)


def _read(entry: Entry, kind: Format, request: Request, depth: int) -> Iterator[Item]:
    if kind in DIVISIBLE:
        # Parquet is read in batches anyway, and each slice would decode the rows before it.
        size = sys.maxsize if kind is Format.PARQUET else SPAN_BYTES
        for part in DIVISIBLE[kind](entry, request, size):
            yield from part.read()
    elif kind is Format.WORKBOOK:
        yield from read_workbook(entry, request)
    elif kind in PACKED:
        if depth >= DEEPEST_PACKING:
            raise UserError(f"{entry.source} is packed more than {DEEPEST_PACKING} layers deep.")
        with unpacked(entry, kind, request) as files:
            for inner in files:
                yield from _read_file(inner, request, depth + 1)
    else:
        yield message_or_reason(entry, lambda: _one_message(entry, kind, request))


def parts_of(entry: Entry, request: Request, size: int) -> list[Part]:
    """Cut a file into parts of about `size` bytes, if its format allows."""
    try:
        kind = format_of(entry, _head(entry), request) if entry.data is None else None
        if kind not in DIVISIBLE:
            return [whole([entry], request)]
        parts = DIVISIBLE[kind](entry, request, size)
    except UserError:
        if request.forgiving:
            return [whole([entry], request)]
        raise
    if request.forgiving:
        return [Part(size, functools.partial(_forgiven, entry, read)) for size, read in parts]
    return parts


def _read_all(files: list[tuple[Any, ...]], request: Request) -> Iterator[Item]:
    for fields in files:
        yield from read_file(Entry(*fields), request)


def whole(entries: Sequence[Entry], request: Request) -> Part:
    size = sum(entry.size + COST_OF_OPENING for entry in entries)
    # Plain tuples pickle several times as fast as named ones.
    return Part(size, functools.partial(_read_all, [tuple(entry) for entry in entries], request))


def _as_table(messages: list[Message]) -> pa.Table:
    names = {name for message in messages for name in message}
    return pa.table({name: [message.get(name) for message in messages] for name in names})


def _tables(items: Iterable[Item]) -> Iterator[pa.Table]:
    """Gather the messages that come one by one."""
    waiting: list[Message] = []
    size = 0
    for item in items:
        if isinstance(item, dict):
            waiting.append(item)
            size += len(item.get("text", "")) + len(item.get("hidden_text") or "")
        else:
            yield item
        if len(waiting) >= MESSAGES_IN_A_TABLE or size >= SPAN_BYTES:
            yield _as_table(waiting)
            waiting, size = [], 0
    if waiting:
        yield _as_table(waiting)


def _select(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = []
    for field in schema:
        present = (
            name
            for name in (field.name, field.name.removeprefix(KEPT))
            if name in table.column_names
        )
        name = next(present, None)
        columns.append(
            table[name].cast(field.type, safe=False) if name else pa.nulls(len(table), field.type)
        )
    return pa.table(columns, schema=schema)


def sorted_out(items: Iterable[Item], request: Request) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Pairs of tables: the messages with the requested columns, and those quarantined."""
    schema, nothing = request.schema, QUARANTINE_SCHEMA.empty_table()
    for table in _tables(items):
        names = table.column_names
        reasons = table["reason"] if "reason" in names else pa.nulls(len(table), pa.string())
        if "text" in names and table["text"].nbytes > LARGEST_MESSAGE:
            too_large = pc.greater(pc.binary_length(table["text"]), LARGEST_MESSAGE)
            reasons = pc.if_else(too_large.fill_null(False), TOO_LARGE, reasons)
        if request.labels == "required" and ("label" not in names or table["label"].null_count):
            unlabelled = table["label"].is_null() if "label" in names else True
            reasons = pc.coalesce(
                reasons, pc.if_else(unlabelled, "no label", pa.scalar(None, pa.string()))
            )
        if reasons.null_count == len(table):
            yield _select(table, schema), nothing
        else:
            table = table.drop_columns(["reason"] if "reason" in names else []).append_column(
                "reason", reasons
            )
            good, bad = table.filter(reasons.is_null()), table.filter(reasons.is_valid())
            yield _select(good, schema), _select(bad, QUARANTINE_SCHEMA)
