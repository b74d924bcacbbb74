"""What every job is given, and the steps that they share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

from pyspark.sql import SparkSession

from spamspark.cluster.places import Place
from spamspark.cluster.session import cancel_tasks
from spamspark.ingest.entry import Entry, Request
from spamspark.ingest.listing import list_files
from spamspark.ingest.messages import Messages
from spamspark.settings import Settings
from spamspark.storage.publish import Draft, publishing

Summary = dict[str, Any]

SAMPLE = "model-written-sample.tsv"


@dataclass(frozen=True)
class Job:
    name: str
    spark: SparkSession
    settings: Settings
    inputs: Sequence[str]  # with none, the bundled sample
    output: str | None = None

    def read(
        self,
        columns: Sequence[str],
        labels: Literal["required", "optional", "ignored"],
        keep: Sequence[str] = (),
    ) -> Messages:
        if self.inputs:
            entries = list_files(self.inputs, self.output)
        else:
            data = resources.files("spamspark").joinpath("sample", SAMPLE).read_bytes()
            entries = [Entry(SAMPLE, SAMPLE, "sample.tsv", len(data), data=data)]
        request = Request(self.settings.input, tuple(columns), labels)
        return Messages(self.spark, entries, request, keep)

    @contextmanager
    def publishing(self) -> Iterator[Draft]:
        with publishing(str(self.output), self.name, self.inputs) as draft:
            try:
                yield draft
            except KeyboardInterrupt:
                # Tasks that still ran would make the staging folder again once it is deleted.
                cancel_tasks(self.spark)
                raise


def account_for(messages: Messages, folder: Place) -> Summary:
    """Count the input that Spark has just read, and store what was quarantined in `folder`."""
    counts = messages.tally()
    if counts["quarantined"]:
        messages.quarantine().write.parquet((folder / "_quarantine").uri)
    return counts
