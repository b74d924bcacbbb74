"""Splitting a raw message into its headers and leaf parts.

The standard library's parser goes line by line, which alone takes about half the time that
bogofilter needs for a message, and it checks each line against every open boundary. This one
searches the bytes. The tests compare the two.
"""

import binascii
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from spamspark.ingest.decoding import decode
from spamspark.ingest.entry import UnreadableError

Headers = dict[bytes, list[bytes]]  # by lower-case name

DEEPEST = 50
MOST_PARTS = 10_000
MOST_HEADER_BYTES = 1 << 20

_HEADER_BLOCK = re.compile(rb"(?:(?:[!-9;-~]++[ \t]*:|From |[ \t])[^\n]*+(?:\n|\Z))*+")
_HEADER = re.compile(rb"^([!-9;-~]++)[ \t]*:[ \t]*([^\n]*+(?:\n[ \t][^\n]*+)*+)", re.MULTILINE)
_MEDIA_TYPE = re.compile(rb"\s*([\w.+-]+/[\w.+-]+)")
_PARAMETER = re.compile(
    rb'[;\s]([\w-]++)(\*\d++)?(\*)?\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;\n]*+))'
)
_ENCODED_WORD = re.compile(rb"=\?([\w.:-]++)(?:\*[\w-]++)?\?([bqBQ])\?([^?]*+)\?=")
_NOT_BASE64 = bytes(byte for byte in range(256) if not re.match(rb"[A-Za-z0-9+/=]", bytes([byte])))


class Leaf(NamedTuple):
    media_type: str
    headers: Headers
    body: memoryview

    def content(self) -> bytes:
        encoding = first(self.headers, b"content-transfer-encoding").strip().lower()
        if encoding.startswith(b"base64"):
            return _from_base64(bytes(self.body))
        if encoding.startswith(b"quoted-printable"):
            return binascii.a2b_qp(re.sub(rb"=[ \t]++\n", b"=\n", self.body))
        return bytes(self.body)

    def text(self) -> str:
        charset = parameter(self.headers, b"content-type", b"charset")
        return decode(self.content(), charset.decode("ascii", "replace"))

    def file_name(self) -> str:
        name = parameter(self.headers, b"content-disposition", b"filename")
        return header_text(name or parameter(self.headers, b"content-type", b"name"))


def _from_base64(data: bytes) -> bytes:
    """Forgive what mail clients forgive: stray bytes, and padding that is missing or inside."""
    start, *rest = re.findall(rb"[^=]+", data) or [b""]
    # Mailing lists append a footer in plain text, after the padding.
    more = itertools.takewhile(lambda run: re.fullmatch(rb"[A-Za-z0-9+/\s]+", run), rest)
    runs = (run.translate(None, _NOT_BASE64) for run in (start, *more))
    return b"".join(
        binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs
    )


def first(headers: Headers, name: bytes) -> bytes:
    return headers[name][0] if name in headers else b""


def parameter(headers: Headers, header: bytes, name: bytes) -> bytes:
    """A parameter such as `boundary`, with the continuations and escapes of RFC 2231 undone."""
    value = first(headers, header)
    if name not in value.lower():
        return b""
    pieces: list[bytes] = []
    charset = b""
    for found, section, escaped, quoted, bare in _PARAMETER.findall(value):
        if found.lower() != name or (pieces and not section):
            continue
        piece = quoted.replace(b"\n", b"").replace(b'\\"', b'"') or bare.strip()
        if escaped and not pieces and piece.count(b"'") >= 2:
            charset, _, piece = piece.split(b"'", 2)
        pieces.append(unquote_to_bytes(piece) if escaped else piece)
    joined = b"".join(pieces)
    return decode(joined, charset.decode("ascii", "replace")).encode() if charset else joined


def header_text(value: bytes) -> str:
    """A header as a reader sees it: unfolded, with encoded words and raw 8-bit text decoded."""
    value = value.replace(b"\n", b"")
    if b"=?" not in value:
        return decode(value).strip()
    plain, *rest = _ENCODED_WORD.split(value)
    runs: list[tuple[bytes, list[bytes]]] = [(b"", [plain])]
    for charset, encoding, word, after in zip(*[iter(rest)] * 4, strict=True):
        if len(runs) > 1 and not runs[-1][0] and not runs[-1][1][0].strip():
            runs.pop()  # space between two encoded words is not text
        if runs[-1][0] != charset.lower():  # a character can be split across two words
            runs.append((charset.lower(), []))
        runs[-1][1].append(_from_base64(word) if encoding in b"bB" else binascii.a2b_qp(word, True))
        runs.append((b"", [after]))
    return "".join(decode(b"".join(run), charset.decode()) for charset, run in runs).strip()


def split_headers(data: memoryview) -> tuple[Headers, memoryview]:
    block = _HEADER_BLOCK.match(data[: MOST_HEADER_BYTES + 1])
    end = block.end() if block else 0
    if end > MOST_HEADER_BYTES:
        raise UnreadableError("more than 1 MB of headers")
    headers: Headers = {}
    for name, value in _HEADER.findall(data[:end]):
        headers.setdefault(name.lower(), []).append(value)
    return headers, data[end + (bytes(data[end : end + 1]) == b"\n") :]


def _sections(body: memoryview, boundary: bytes) -> Iterator[memoryview]:
    data, marker = b"\n" + body, b"\n--" + boundary
    start, at = None, data.find(marker)
    while at >= 0:
        line_end = data.find(b"\n", at + len(marker))
        line_end = len(data) if line_end < 0 else line_end
        rest = data[at + len(marker) : line_end].rstrip()
        if rest in (b"", b"--"):
            if start is not None:
                yield body[start : max(start, at - 1)]
            if rest:
                return
            start = line_end
        at = data.find(marker, line_end)
    if start is not None:
        yield body[start:]


def leaves(headers: Headers, body: memoryview) -> Iterator[Leaf]:
    """The parts that hold content, in order, including those of attached messages."""
    waiting, count = [(headers, body, 0, "text/plain")], 0
    while waiting:
        headers, body, depth, default = waiting.pop()
        if depth > DEEPEST:
            raise UnreadableError(f"MIME parts nested more than {DEEPEST} deep")
        declared = _MEDIA_TYPE.match(first(headers, b"content-type"))
        leaf = Leaf(declared[1].decode().lower() if declared else default, headers, body)
        inner = []
        if leaf.media_type.startswith("multipart/"):
            boundary = parameter(headers, b"content-type", b"boundary").rstrip()
            for section in _sections(body, boundary) if boundary else ():
                inner.append(section)
                if count + len(inner) > MOST_PARTS:
                    raise UnreadableError(f"more than {MOST_PARTS:,} MIME parts")
        elif leaf.media_type in ("message/rfc822", "message/global"):
            is_encoded = b"base64" in first(headers, b"content-transfer-encoding").lower()
            inner = [with_plain_line_ends(leaf.content()) if is_encoded else body]
        count += len(inner)
        if not inner or leaf.media_type.startswith("message/"):
            yield leaf
        default = "message/rfc822" if leaf.media_type == "multipart/digest" else "text/plain"
        waiting += ((*split_headers(part), depth + 1, default) for part in reversed(inner))


def with_plain_line_ends(data: bytes) -> memoryview:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")
    return memoryview(data)
