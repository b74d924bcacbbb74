"""Input past a limit is quarantined, in a process that cannot use more than 2 GB."""

import gzip
import json
import resource
import sys
from pathlib import Path

import pytest
from support import run, write

from spamspark.ingest.entry import LARGEST_MESSAGE

READ = """
import json, sys
from support import read_all
good, bad = read_all(sys.argv[1])
print(json.dumps([len(good), [row["reason"] for row in bad]]))
"""
HUGE = b"a" * (LARGEST_MESSAGE + 10)
FROM = b"From a Thu Jan  1 10:00:00 2026\nSubject: x\n\n"
NESTED = b"".join(
    b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n" % (n, n) for n in range(20_000)
)

CASES = {
    "big.eml": (lambda: b"From: a\n\n" + HUGE, 0, "larger than 64 MB"),
    "bomb.eml.gz": (
        lambda: gzip.compress(b"From: a\n\n") + gzip.compress(HUGE, 1) * 100,
        0,
        "larger than 64 MB",
    ),
    "big.mbox": (lambda: FROM + HUGE + b"\n" + FROM + b"small\n", 1, "larger than 64 MB"),
    "big.csv": (lambda: b"text,label\nsmall,1\n" + HUGE + b",0\nsmall,0\n", 2, "larger than 64 MB"),
    "big.jsonl": (lambda: b'{"text": "' + HUGE + b'"}\n{"text": "a"}\n', 1, "larger than 64 MB"),
    "mime.eml": (lambda: NESTED, 0, "MIME parts nested more than 50 deep"),
    "forwarded.eml": (
        lambda: b"Content-Type: message/rfc822\n\n" * 50_000,
        0,
        "MIME parts nested more than 50 deep",
    ),
    "parts.eml": (
        lambda: b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n" * 10**7,
        0,
        "more than 10,000 MIME parts",
    ),
    "html.eml": (
        lambda: b"Content-Type: text/html\n\n" + b"<div>" * 10**7,
        0,
        "HTML nested more than 5,000 deep",
    ),
    "headers.eml": (lambda: b"To: a\n" * 10**7, 0, "more than 1 MB of headers"),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_quarantined_and_its_neighbours_are_read(tmp_path, name):
    content, readable, reason = CASES[name]
    path = write(tmp_path / name, content())
    done = run(
        sys.executable, "-c", READ, path, cwd=Path(__file__).parents[1], preexec_fn=cap_memory
    )
    path.unlink()
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [readable, [reason]]
