"""Senders whose mail is ham, once one of the user's own servers has proved their domain."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from spamspark.scoring.lists import bad_line, read_list
from spamspark.scoring.reasons import Reasons

_ENTRY = re.compile(r"(?:\*?[.@]|([^\s@]+@))?((?:[a-z0-9_-]+\.)+[a-z0-9-]+)\.?")


def _domains(domain: str) -> Iterator[str]:
    """A domain, and then those that it is under."""
    while "." in domain:
        yield domain
        domain = domain.partition(".")[2]


@dataclass(frozen=True)
class AllowList:
    NAME: ClassVar = "allowed"
    COLUMNS: ClassVar[tuple[str, ...]] = ("sender", "authentication")
    VERDICT: ClassVar = "ham"

    entries: frozenset[str]
    servers: frozenset[str]

    @classmethod
    def of(cls, paths: Sequence[str], servers: Sequence[str]) -> "AllowList":
        entries = set()
        for path in paths:
            text = read_list(path)
            for number, line in enumerate(text.split("\n"), 1):
                if entry := re.split("[#;]", line)[0].strip(" \t\r\"',<>").lower():
                    if not (found := _ENTRY.fullmatch(entry)):
                        raise bad_line(path, text, number, "one mail address or domain")
                    entries.add((found[1] or "") + found[2])
        return cls(frozenset(entries), frozenset(server.strip().lower() for server in servers))

    def _entry_for(self, sender: str, results: list[str]) -> str | None:
        # A sender can add such headers too, but only below the one from the server that took it.
        ours = (words[1:] for words in map(str.split, results) if words[0] in self.servers)
        own = list(_domains(sender.rpartition("@")[2])) if "@" in sender else []
        if set(own).isdisjoint(next(ours, [])):
            return None
        return next((name for name in (sender, *own) if name in self.entries), None)

    def hits(self, batch: pa.Table) -> Reasons:
        found = {}
        if "authentication" in batch.column_names and batch["authentication"].null_count < len(
            batch
        ):
            mails = zip(*(batch[name].to_pylist() for name in self.COLUMNS), strict=True)
            for row, (sender, results) in enumerate(mails):
                if sender and results and (entry := self._entry_for(sender, results)):
                    found[row] = f"{self.NAME} sender {entry}"
        return Reasons(np.array(list(found), np.int64), pa.array(found.values(), pa.string()))
