"""CSV and TSV."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator

import pyarrow as pa

from spamspark.errors import UserError
from spamspark.ingest.decoding import file_encoding
from spamspark.ingest.entry import LARGEST_MESSAGE, TOO_LARGE, Entry, Message, Part, Request
from spamspark.ingest.grid import SAMPLE_ROWS, Grid, without_blanks
from spamspark.ingest.records import NONE, BadQuoteError, Dialect, Span, spans
from spamspark.ingest.separators import separator_of

SNIFFED_BYTES = 64 << 10
QUOTE, BACKSLASH, SPACE = b'"\\ '


def _spans(entry: Entry, encoding: str, request: Request, size: int) -> tuple[Dialect, list[Span]]:
    """Take the first quoting under which the whole file is well formed."""
    sample = io.StringIO(entry.read(0, SNIFFED_BYTES).decode(encoding, "replace"), newline=None)
    lines = [line for line in sample if line.strip()]
    separator = separator_of(lines[:-1] if entry.size > SNIFFED_BYTES else lines, request)
    is_padded = all(line.partition(separator)[2].startswith(" ") for line in lines[:2])
    plain = Dialect(ord(separator), padding=SPACE if is_padded else NONE)
    # Quotes doubled, as RFC 4180 has it, or escaped, as Spark writes them. Tabs need none.
    dialects = [plain._replace(quote=QUOTE), plain._replace(quote=QUOTE, escape=BACKSLASH)]
    faults = []
    for dialect in dialects + [plain] * (separator == "\t"):
        try:
            return dialect, spans(entry, dialect, size)
        except BadQuoteError as error:
            faults.append(error.args[0])
    raise UserError(
        f"{entry.source}, line {max(faults)}: a field opens with a quote but does not end with "
        "one, so rows would run together. Close it, and double each quote inside it."
    )


def _double_quotes(field: re.Match[str]) -> str:
    return re.sub(r'\\(["\\])', lambda found: found[1].replace('"', '""'), field[0])


def _rows(entry: Entry, encoding: str, dialect: Dialect, span: Span) -> Iterator[list[str]]:
    csv.field_size_limit(2 * LARGEST_MESSAGE)
    text = entry.read(span.start, span.end).decode(encoding, "replace")
    if dialect.escape != NONE:  # `escapechar` would also act outside quotes, where Spark's does not
        quoted = rf'(?s)(?<![^\r\n{re.escape(chr(dialect.separator))}]) *"(?:[^"\\]++|\\.|"")*+"'
        text = re.sub(quoted, _double_quotes, text)
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=chr(dialect.separator),
        quoting=csv.QUOTE_NONE if dialect.quote == NONE else csv.QUOTE_MINIMAL,
        skipinitialspace=dialect.padding != NONE,
    )


def _read(grid: Grid, encoding: str, dialect: Dialect, span: Span) -> Iterator[pa.Table | Message]:
    entry = grid.layout.entry
    if span.too_large:
        number = span.first - grid.skipped + 1
        yield {"id": f"{entry.name}:{number}", "source": entry.source, "reason": TOO_LARGE}
    else:
        yield grid.messages(without_blanks(list(_rows(entry, encoding, dialect, span))), span.first)


def delimited_parts(entry: Entry, request: Request, size: int) -> list[Part]:
    encoding = file_encoding(entry.path)
    dialect, found = _spans(entry, encoding, request, size)
    rows = (_rows(entry, encoding, dialect, span) for span in found if not span.too_large)
    filled = (row for row in itertools.chain.from_iterable(rows) if "".join(row).strip())
    if not (sample := list(itertools.islice(filled, SAMPLE_ROWS))):
        return []
    grid = Grid.of(sample, entry, request, chr(dialect.separator))
    read = functools.partial(_read, grid, encoding, dialect)
    return [Part(span.end - span.start, functools.partial(read, span)) for span in found]
