"""IP reputation: a listed address or domain among the relays, the sender or the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spamspark.scoring.addresses import DOMAIN, Keys, find_listed, keys_of_list
from spamspark.scoring.lists import bad_line, read_list
from spamspark.scoring.reasons import Reasons
from spamspark.text.buffers import strings

PLACES = {"route": "relay", "sender": "sender", "text": "text", "links": "text"}


@dataclass(frozen=True)
class Blocklist:
    NAME: ClassVar = "blocklist"
    COLUMNS: ClassVar = tuple(PLACES)
    VERDICT: ClassVar = "spam"

    keys: Keys  # sorted
    lengths: NDArray[np.int64]  # of the listed prefixes, longest first

    @classmethod
    def of(cls, paths: Sequence[str]) -> "Blocklist":
        keys, lengths = [], []
        for path in paths:
            text = read_list(path)
            own, used, bad = keys_of_list(
                np.frombuffer(text.encode(), np.uint8), text.count("\n") + 1
            )
            if bad:
                raise bad_line(path, text, bad, "one IP address, network or domain")
            keys.append(own)
            lengths.append(used)
        return cls(
            np.sort(np.concatenate(keys)), np.flatnonzero(np.any(lengths, axis=0))[::-1].copy()
        )

    def hits(self, batch: pa.Table) -> Reasons:
        found: dict[tuple[int, str], None] = {}
        for column, place in PLACES.items():
            if column not in batch.column_names or batch[column].null_count == len(batch):
                continue
            values, rows = batch[column], np.arange(len(batch))
            if pa.types.is_list(values.type):
                lists = values.combine_chunks()
                values, rows = lists.flatten(), lists.value_parent_indices().to_numpy()
            data, offsets = texts = strings(values)
            for index, start, end, length in find_listed(texts, self.keys, self.lengths):
                name = (
                    data[offsets[index] + start : offsets[index] + end].tobytes().decode().lower()
                )
                is_whole = length in (DOMAIN, 128 if ":" in name else 32)
                network = "" if is_whole else f" in a /{length}"
                found[rows[index], f"{self.NAME} {place} {name}{network}"] = None
        rows = np.array([row for row, _ in found], np.int64)
        return Reasons(rows, pa.array([reason for _, reason in found], pa.string()))
