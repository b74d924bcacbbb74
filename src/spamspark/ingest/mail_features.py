"""What a mail's headers, links, attachments and markup say.

Each line of the result is a namespace and then its words, each of which becomes a feature.

Only the headers listed here count. Any other may hold an earlier filter's verdict, the state
of a mailbox or a date, and a model would learn those instead of the mail. Stored models rely
on the exact words.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from spamspark.ingest.mime import Headers, Leaf, first

# Headers whose words are features, as is the fact that they are present.
WORDY = frozenset(
    b"from to cc reply-to sender return-path errors-to message-id received content-type "
    b"content-transfer-encoding mime-version x-mailer user-agent x-mimeole x-priority "
    b"x-msmail-priority importance precedence organization list-id mailing-list x-beenthere "
    b"x-originating-ip content-language x-accept-language auto-submitted".split()
)
NOTED = frozenset(
    b"subject date in-reply-to references list-unsubscribe list-post content-disposition "
    b"dkim-signature disposition-notification-to thread-index".split()
)
MOST_BYTES_OF_A_HEADER = 4000

# Bulk mailers write these in patterns of their own.
SHAPED = (b"message-id", b"from", b"to", b"x-mailer", b"content-type")

_COUNTED = WORDY | NOTED
_HOST = re.compile(r"\n(?!cid:)(?:\w++:/*+)?(?:[^/?#@\n]*+@)?([^/?#:\\\s]{1,100}+)")
_NETWORK = re.compile(rb"\[(\d++\.\d++)\.")
_LONG_RUN = re.compile(rb"(?<=aaa)a++|(?<=AAA)A++|(?<=000)0++")
_END = b"\0"  # becomes a line end, while the line ends of folded headers become spaces


def _translation(rule: Callable[[str], str]) -> bytes:
    rest = (rule(chr(byte) if 32 < byte < 127 else " ") for byte in range(1, 256))
    return ("\n" + "".join(rest)).encode()


def _shape(character: str) -> str:
    if character.isalpha():
        return "a" if character.islower() else "A"
    return "0" if character.isdigit() else character.replace(" ", "_")


_AS_WORDS = _translation(lambda c: c.lower() if c.isalnum() or c in ".-" else " ")
_AS_SHAPE = _translation(_shape)


def header_features(headers: Headers) -> str:
    names = [name for name in headers if name in _COUNTED]
    lines = [b" ".join([b"order", *map(b".".join, itertools.pairwise(names))])]
    for name in names:
        values = headers[name] if name in WORDY else []
        if name == b"received":  # each ends with a date
            values = [value.rpartition(b";")[0] or value for value in values]
            values += _NETWORK.findall(b" ".join(values))
        lines.append(b" ".join([name, *values])[:MOST_BYTES_OF_A_HEADER])
    shaped = (first(headers, name)[:80].partition(b"@")[0] for name in SHAPED)
    shapes = _LONG_RUN.sub(b"", _END.join(shaped).translate(_AS_SHAPE)).split(b"\n")
    described = b" ".join([b"\nshape", *map(b":".join, zip(SHAPED, shapes, strict=False))])
    return (_END.join(lines).translate(_AS_WORDS) + described).decode()


def link_features(links: Sequence[str]) -> str:
    words = {f"count-{len(links).bit_length()}"}
    for host in set(_HOST.findall("\n".join(["", *links]).lower())):
        labels = host.split(".")
        ending = "address" if labels[-1].isdigit() else labels[-1]
        words.update((ending, ".".join(labels[-2:]), ".".join(labels[-3:])))
    return " ".join(["link", *sorted(words)])


def part_features(parts: Sequence[Leaf], file_names: Sequence[str], tags: Iterable[str]) -> str:
    endings = ["".join(name.rpartition(".")[2][:10].lower().split()) for name in file_names]
    types = [part.media_type for part in parts]
    return f"part {' '.join(types)}\nfile {' '.join(endings)}\nhtml {' '.join(sorted(tags))}"
