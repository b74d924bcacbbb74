"""The files in which users list addresses, domains and senders."""

import re
from contextlib import suppress

from spamspark.cluster.places import locate
from spamspark.errors import UserError
from spamspark.ingest.decoding import decode

_NOT_ASCII = re.compile(r"(?<![^\s.@])[^\s.@#;]*[^\x00-\x7f][^\s.@#;]*")


def _as_sent(label: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return label[0].encode("idna").decode()
    return label[0]


def read_list(path: str) -> str:
    """The text, with international domains in the ASCII form that mail headers and links use."""
    try:
        text = decode(locate(path).read()).removeprefix("\ufeff")
    except OSError as error:
        raise UserError(f"Cannot read the list {path}: {error}") from None
    text = text if "\n" in text else text.replace("\r", "\n")
    return text if text.isascii() else _NOT_ASCII.sub(_as_sent, text.replace("\xa0", " "))


def bad_line(path: str, text: str, number: int, wanted: str) -> UserError:
    line = text.split("\n", number)[number - 1].strip()
    return UserError(f"Line {number:,} of {path} is not {wanted}: {line[:80]!r}.")
