"""Corrected labels for known ids, which override those in the input."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from spamspark.cluster.tally import Counts
from spamspark.errors import UserError
from spamspark.ingest.entry import Request
from spamspark.ingest.listing import list_files
from spamspark.ingest.messages import Messages
from spamspark.settings.jobs import InputSettings
from spamspark.text.word_index import WordIndex

MOST = 1_000_000  # each task holds them all


@dataclass(frozen=True)
class Corrections:
    index: WordIndex  # from an id to its place
    labels: pa.Array

    @classmethod
    def read(cls, spark: SparkSession, settings: InputSettings) -> "Corrections":
        """Of two for one id, the later wins: by the order of the inputs, of paths, and of rows."""
        request = Request(
            InputSettings(spam_labels=settings.spam_labels, max_quarantined=0),
            ("id", "label", "source"),
            "required",
        )
        latest: dict[str, int] = {}
        for path in settings.corrections:
            messages = Messages(spark, list_files([path]), request)
            rows = messages.frame().limit(MOST + 1).collect()
            latest |= {row.id: row.label for row in sorted(rows, key=lambda row: row.source)}
            if max(len(rows), len(latest)) > MOST:
                raise UserError(
                    f"There are over {MOST:,} corrections. Put the older ones into the data."
                )
            messages.tally()
        ids, places = pa.array(latest, pa.string()), np.arange(len(latest), dtype=np.int32)
        return cls(WordIndex.of(ids, places, -1), pa.array(latest.values(), pa.int32()))

    def apply(self, batch: pa.Table) -> tuple[pa.Table, Counts]:
        """The batch, and the corrections that it met, each with whether it changed a label."""
        places, labels = self.index.find(batch["id"]), batch["label"].to_numpy().copy()
        rows = np.flatnonzero(places >= 0)
        right = self.labels.to_numpy()[places[rows]]
        met = Counts(zip(places[rows].tolist(), (right != labels[rows]).tolist(), strict=True))
        labels[rows] = right
        return batch.set_column(batch.column_names.index("label"), "label", [labels]), met

    def summary(self, met: Counts) -> dict[str, int]:
        given, changed = len(self.labels), sum(changes for _, changes in met)
        return {
            "given": given,
            "changed": changed,
            "unknown": given - len({place for place, _ in met}),
        }
