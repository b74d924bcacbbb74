"""JSON Lines, and JSON files that hold one array of objects."""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from spamspark.errors import UserError
from spamspark.ingest.columns import Layout
from spamspark.ingest.decoding import file_encoding
from spamspark.ingest.entry import TOO_LARGE, Entry, Message, Part, Request
from spamspark.ingest.records import Dialect, Span, spans
from spamspark.text.buffers import from_python

LARGEST_ARRAY = 256 << 20
# Numbers stay as they were written, so that a long id loses no digits.
_parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode


def _records(entry: Entry, encoding: str, span: Span) -> list[Any]:
    """Each line's value, or the reason that it has none."""
    if span.too_large:
        return [ValueError(TOO_LARGE)]
    records = []
    for line in filter(bytes.strip, entry.read(span.start, span.end).splitlines()):
        try:
            records.append(_parse(line.decode(encoding, "replace")))
        except (ValueError, RecursionError) as error:
            records.append(
                ValueError(f"not valid JSON: {getattr(error, 'msg', 'nested too deeply')}")
            )
    return records


def _column(records: Sequence[dict[str, Any]], name: str) -> pa.Array:
    values = [record.get(name) for record in records]
    plain = (
        value if value is None or type(value) is str else json.dumps(value) for value in values
    )
    return from_python(list(plain))


def _messages(layout: Layout, records: list[Any], first: int) -> Iterator[pa.Table | Message]:
    entry, objects, numbers = layout.entry, [], []
    for number, record in enumerate(records, first + 1):
        reason = str(record) if isinstance(record, ValueError) else "not a JSON object"
        if isinstance(record, dict):
            objects.append(record)
            numbers.append(number)
        else:
            yield {"id": f"{entry.name}:{number}", "source": entry.source, "reason": reason}
    rows = pa.table({name: _column(objects, name) for name in layout.names})
    yield layout.messages(rows, pa.array(numbers, pa.int64()))


def _layout(records: list[Any], entry: Entry, request: Request) -> Layout:
    names = {name: None for record in records if isinstance(record, dict) for name in record}
    if not names:
        cause = records[0] if isinstance(records[0], ValueError) else "no JSON objects"
        raise UserError(f"{entry.source} is not JSON Lines, with one object on each line: {cause}.")
    return Layout.of(list(names), entry, request)


def _read(layout: Layout, encoding: str, span: Span) -> Iterator[pa.Table | Message]:
    return _messages(layout, _records(layout.entry, encoding, span), span.first)


def _read_document(entry: Entry, request: Request, encoding: str) -> Iterator[pa.Table | Message]:
    if entry.size > LARGEST_ARRAY:
        raise UserError(f"{entry.source} is one JSON value of over 256 MB. Use JSON Lines.")
    try:
        value = _parse(entry.read().decode(encoding, "replace"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{entry.source} is neither JSON nor JSON Lines: {error}") from None
    if records := value if isinstance(value, list) else [value]:
        yield from _messages(_layout(records, entry, request), records, 0)


def json_parts(entry: Entry, request: Request, size: int) -> list[Part]:
    encoding = file_encoding(entry.path)
    start = entry.read(0, 1024).decode(encoding, "replace").lstrip()
    if start.startswith("[") or start.partition("\n")[0].strip() == "{":
        return [Part(entry.size, functools.partial(_read_document, entry, request, encoding))]
    found = spans(entry, Dialect(), size)
    samples = (_records(entry, encoding, span) for span in found if not span.too_large)
    if not (sample := next(filter(None, samples), None)) and not any(s.too_large for s in found):
        return []
    layout = _layout(sample or [ValueError(TOO_LARGE)], entry, request)
    read = functools.partial(_read, layout, encoding)
    return [Part(span.end - span.start, functools.partial(read, span)) for span in found]
