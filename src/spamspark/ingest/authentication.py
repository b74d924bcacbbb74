"""Which domains a mail has proved to come from, by its Authentication-Results (RFC 8601)."""

import re

from spamspark.ingest.mime import Headers

LONGEST_HEADER = 4000
PROVEN_BY = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom",),
}
_PIECE = re.compile(r'\\.|[()"]|[^()"\\]+', re.DOTALL)
_PASS = re.compile(r"\s*(\w+)(?:/\d+)?\s*=\s*pass(?!\S)")
_DOMAIN = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+")


def _bare(value: str) -> str:
    """Without comments and quoted text, in which servers repeat what the sender wrote."""
    kept, depth, quoted = [], 0, False
    for piece in _PIECE.findall(value):
        if piece == '"' and not depth:
            quoted = not quoted
        elif piece in "()" and not quoted:
            depth = max(0, depth + (1 if piece == "(" else -1))
            kept.append(" ")
        elif not depth and (not quoted or re.fullmatch(r"[\w.+@-]+", piece)):
            kept.append(piece)
    return "".join(kept)


def _proven(result: str) -> list[str]:
    if not (passed := _PASS.match(result)):
        return []
    said = dict(reversed([word.partition("=")[::2] for word in result[passed.end() :].split()]))
    domains = (said.get(name, "").rpartition("@")[2] for name in PROVEN_BY.get(passed[1], ()))
    return list(filter(_DOMAIN.fullmatch, domains))[:1]


def authentication(headers: Headers) -> list[str]:
    """For each header, nearest first: the server's name and the domains that passed its checks."""
    found = []
    for value in headers.get(b"authentication-results", []):
        server, *results = _bare(value[:LONGEST_HEADER].decode("latin-1").lower()).split(";")
        # A domain that has been cut short would be another domain.
        whole = results[:-1] if len(value) > LONGEST_HEADER else results
        domains = dict.fromkeys(domain for result in whole for domain in _proven(result))
        found.append(" ".join([*(server.split()[:1] or ["-"]), *domains]))
    return found
