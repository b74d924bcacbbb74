"""How the time to read and score one message grows with its size, up to and past the limits."""

from collections.abc import Iterator
from functools import partial

from harness import SCRATCH, seconds, show

from spamspark.features.hashing import hashed_features
from spamspark.ingest.entry import Entry, Request
from spamspark.ingest.reader import read_file, sorted_out

HTML = b"Content-Type: text/html\n\n"
# Each is a start, and a piece to repeat.
SHAPES = {
    "Plain text": (b"To: a\n\n", b"some words and a link http://a.example/b \n"),
    "One long line, in base64": (b"Content-Transfer-Encoding: base64\n\n", b"d29yZCB3"),
    "HTML with inline styles": (HTML, b'<p style="font-size:9px">a <b>word</b></p>'),
    "HTML with style sheets": (HTML, b'<style>.a,.b{display:none}</style><i class="a">x</i>'),
    "Near misses of a boundary": (
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n",
        b"--bb\n",
    ),
    "Spaced-out letters": (b"To: a\n\n", b"f r e e "),
    "Refused: nested HTML": (HTML, b"<div>"),
    "Refused: nested MIME": (b"", b"Content-Type: message/rfc822\n\n"),
}


def _read(entry: Entry) -> None:
    request = Request(columns=("text", "mail_features"))
    for good, _ in sorted_out(read_file(entry, request), request):
        hashed_features(good)


def growth() -> None:
    def rows() -> Iterator[list[object]]:
        for name, (start, piece) in SHAPES.items():
            times = []
            for size in (2 << 20, 20 << 20):
                (path := SCRATCH / "one.eml").write_bytes(start + piece * (size // len(piece)))
                entry = Entry(str(path), path.name, path.name, path.stat().st_size)
                times.append(seconds(partial(_read, entry), runs=2))
            yield [name, *(f"{took:.3f}" for took in times), f"{times[1] / times[0]:.1f}x"]

    show("One mail, seconds to read and hash", ["Content", "2 MB", "20 MB", "Growth"], rows())
