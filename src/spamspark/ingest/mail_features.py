"""What a mail's headers, links, attachments and markup say, as `namespace:value` words.

Only the headers listed here count. Any other may hold an earlier filter's verdict, the state
of a mailbox or a date, and a model would learn those instead of the mail. Stored models rely
on the exact words.
"""

import re
from collections.abc import Iterable, Sequence

from spamspark.ingest.mime import Headers, Leaf

# Headers whose words are features, as is the fact that they are present.
WORDY = frozenset(
    b"from to cc reply-to sender return-path errors-to message-id received content-type "
    b"content-transfer-encoding mime-version x-mailer user-agent x-mimeole x-priority "
    b"x-msmail-priority importance precedence organization list-id mailing-list x-beenthere "
    b"x-originating-ip content-language x-accept-language auto-submitted".split()
)
NOTED = frozenset(
    b"date in-reply-to references list-unsubscribe list-post content-disposition "
    b"dkim-signature disposition-notification-to thread-index".split()
)
MOST_BYTES_OF_A_HEADER = 4000

_WORD = re.compile(
    rb"[a-z][a-z_-]*+(?:\.[a-z][a-z0-9-]*+)*+(?![0-9])(?<![a-z0-9][0-9])|\d{1,3}\.\d{1,3}\.\d{1,3}(?=\.\d)"
)
_HOST = re.compile(r"(?:(\w++):/*+)?(?:[^/?#@]*+@)?([^/?#:\\]*+)")
_AS_SHAPE = bytes.maketrans(b"123456789bcdefghijklmnopqrstuvwxyz", b"0" * 9 + b"a" * 25)
_AS_GAPS = bytes(
    byte if chr(byte) in "abcdefghijklmnopqrstuvwxyz0123456789.-" else 32
    for byte in bytes(range(256)).lower()
)


def _named(namespace: str, values: Iterable[str]) -> str:
    return " ".join(f"{namespace}:{value}" for value in values)


def header_features(headers: Headers) -> str:
    words = []
    for name, values in headers.items():
        if name in WORDY:
            if name == b"received":  # each ends with a date
                values = [value.rpartition(b";")[0] or value for value in values]
            text = b" ".join(values)[:MOST_BYTES_OF_A_HEADER]
            words.append((b" " + name + b":").join([b"", b"", *text.translate(_AS_GAPS).split()]))
        elif name in NOTED:
            words.append(b" " + name + b":")
    return b"".join(words).decode()


def link_features(links: Sequence[str]) -> str:
    words = {f"count-{len(links).bit_length()}": None}
    for link in dict.fromkeys(links):
        found = _HOST.match(link.lower())
        host = "".join(found[2].split())[-100:] if found and found[1] != "cid" else ""
        labels = host.split(".")
        if labels[-1].isdigit():
            words["address"] = None
        words.update(dict.fromkeys(".".join(labels[-size:]) for size in (1, 2, 3)))
    return _named("link", words)


def part_features(parts: Sequence[Leaf], file_names: Sequence[str], tags: Iterable[str]) -> str:
    endings = ("".join(name.rpartition(".")[2][:10].lower().split()) for name in file_names)
    types = (part.media_type for part in parts)
    return " ".join([_named("part", types), _named("file", endings), _named("html", sorted(tags))])
