"""One raw mail, as a message. Nothing in it is fetched or run."""

import datetime
import email.utils
import ipaddress
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress

from spamspark.ingest.authentication import authentication
from spamspark.ingest.entry import Message, Request
from spamspark.ingest.html_text import read_html
from spamspark.ingest.mail_features import header_features, link_features, part_features
from spamspark.ingest.mime import (
    Headers,
    Leaf,
    first,
    header_text,
    leaves,
    parameter,
    split_headers,
    with_plain_line_ends,
)

LONGEST_ADDRESS = 1000
_TAG = (
    r"(?:(?:possible|probable|probably|suspected|likely)[ _-])?(?:spam|junk|phish(?:ing)?|bulk|ham)"
)
# What other filters put in subjects: `***SPAM***`, `[SPAM?]`, `{Spam 12.3}`, `SPAM:`.
_SUBJECT_TAG = re.compile(
    rf"(?<![*\[{{(])[*\[{{(]++ ?{_TAG}[ :?!=(-]*+(?:score)?[ :=]*+[\d.]*+[+]*+ ?[*\]}})]++ *+"
    rf"|^{_TAG}: *+",
    re.IGNORECASE,
)
# Apart, each starts with fixed letters, which the regular expression engine finds quickly.
_LINKS = [
    re.compile(start + r"[^\s<>\"')\]]++")
    for start in ("https?://", "HTTPS?://", r"www\.(?<!//www\.)")
]
_ADDRESS = re.compile(
    rb"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?![\w.])|(?<=[\[(:])[0-9a-f]*+:[0-9a-f:.]{2,40}", re.I
)


def without_tags(subject: str) -> str:
    return _SUBJECT_TAG.sub("", subject).strip()


def _links_in(text: str) -> list[str]:
    return [link.rstrip(".,;!?") for pattern in _LINKS for link in pattern.findall(text)]


def _route(headers: Headers) -> list[bytes]:
    return headers.get(b"received", []) + headers.get(b"x-originating-ip", [])


def _relays(headers: Headers) -> list[str]:
    """The addresses that the Received headers name, nearest first."""
    found: dict[str, None] = {}
    for header in _route(headers):
        for candidate in _ADDRESS.findall(re.sub(rb"(?i)ipv6:", b"", header)):
            with suppress(ValueError):
                found[str(ipaddress.ip_address(candidate.decode()))] = None
    return list(found)


def _date(headers: Headers) -> datetime.datetime | None:
    with suppress(ValueError, OverflowError, TypeError, IndexError):
        date = email.utils.parsedate_to_datetime(first(headers, b"date")[:200].decode("latin-1"))
        date = date.replace(tzinfo=date.tzinfo or datetime.UTC).astimezone(datetime.UTC)
        return date if 1970 <= date.year < 2200 else None
    return None


def _sender(headers: Headers) -> str | None:
    """The address. It is found before decoding, so a display name cannot stand in for it."""
    value = first(headers, b"from")[:LONGEST_ADDRESS].replace(b"\n", b"").decode(errors="replace")
    with suppress(RecursionError):
        return email.utils.parseaddr(value)[1].lower() or None
    return None


def _is_spamassassin_report(headers: Headers, parts: list[Leaf]) -> bool:
    if b"x-spam-flag" not in headers or len(parts) < 2 or parts[1].media_type != "message/rfc822":
        return False
    return parameter(parts[1].headers, b"content-type", b"x-spam-type") == b"original"


def read_mail(data: bytes, request: Request, label: int | None = None) -> Message:
    headers, body = split_headers(with_plain_line_ends(data.removeprefix(BOM_UTF8).lstrip()))
    parts = list(leaves(headers, body))
    # The report would give the label away. It is dropped from labelled mail alone, since a
    # sender could put a pitch in a false one.
    if (
        label is not None
        and request.labels != "ignored"
        and _is_spamassassin_report(headers, parts)
    ):
        headers, parts = split_headers(parts[1].body)[0], parts[2:]
    subject = header_text(first(headers, b"subject"))
    visible, hidden, links, attached = [without_tags(subject)], [], [], []
    tags: set[str] = set()
    for part in parts:
        if name := part.file_name():
            attached.append((name, part.media_type))
        if part.headers != headers and b"subject" in part.headers:
            visible.append(without_tags(header_text(first(part.headers, b"subject"))))
        if part.media_type in ("text/html", "application/xhtml+xml"):
            page = read_html(part.text())
            visible.append(page.visible)
            hidden.append(page.hidden)
            links += page.links + _links_in(visible[-1])
            tags |= page.tags
        elif part.media_type.startswith(("text/", "multipart/")):  # a boundary that is never used
            visible.append(part.text())
            links += _links_in(visible[-1])
        elif not name and not part.media_type.startswith("message/"):
            attached.append(("", part.media_type))
    names = [name for name, _ in attached]
    features = header_features(headers), link_features(links), part_features(parts, names, tags)
    message: Message = {"text": "\n".join(visible), "mail_features": "\n".join(features)}
    optional: dict[str, Callable[[], object]] = {
        "subject": lambda: subject or None,
        "sender": lambda: _sender(headers),
        "date": lambda: _date(headers),
        "relays": lambda: _relays(headers),
        "links": lambda: list(dict.fromkeys(links)),
        "attachment_names": lambda: names,
        "attachment_types": lambda: [kind for _, kind in attached],
        "hidden_text": lambda: "".join(hidden).strip() or None,
        "route": lambda: b"\n".join(_route(headers)).decode(errors="replace") or None,
        "authentication": lambda: authentication(headers),
    }
    return message | {name: optional[name]() for name in request.wanted & optional.keys()}


def read_plain(text: str) -> Message:
    """A text file that is one message, perhaps under a `Subject:` line."""
    text = text.replace("\r\n", "\n")
    line, _, rest = text.partition("\n")
    if not line.lower().startswith("subject:"):
        return {"text": text}
    return {
        "text": f"{line[:8]} {without_tags(line[8:].strip())}\n{rest}",
        "subject": line[8:].strip(),
    }
