"""What every job is given, and the steps that they share."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any, Literal

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spamspark.cluster.arrow import TableFunction
from spamspark.cluster.place import Place
from spamspark.cluster.session import cancel_tasks
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError
from spamspark.ingest.corrections import Corrections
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
    names: Sequence[str] = ()  # the source that each input belongs to

    def with_names(self) -> "Job":
        """Read each input as NAME=PATH. Only jobs that need names do, since a path can hold `=`."""
        found = [re.fullmatch(r"([A-Za-z]\w*)=(.+)", given, re.ASCII) for given in self.inputs]
        if not found or not all(found):
            raise UserError("Give each input a name here, as in `spam=PATH fraud=PATH`.")
        names, paths = zip(*(named.groups() for named in filter(None, found)), strict=True)
        return replace(self, inputs=paths, names=names)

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
        request = Request(self.settings.input, tuple(dict.fromkeys(columns)), labels)
        return Messages(self.spark, entries, request, keep)

    def read_sources(
        self,
        columns: Sequence[str],
        function: TableFunction,
        schema_of: Callable[[pa.Schema], pa.Schema],
        keep: Sequence[str] = (),
    ) -> tuple["Sources", DataFrame]:
        """Each source of labelled messages, and all they map to, with its name as `origin`."""
        sources, frames = Sources([]), []
        if self.settings.input.corrections:
            columns, function = [*columns, "id"], sources.correcting(self, function)
        named = list(zip(self.names or [""] * len(self.inputs), self.inputs, strict=True))
        for name in dict.fromkeys(self.names or [""]):
            own = replace(self, inputs=[path for owner, path in named if owner == name])
            sources.inputs.append(messages := own.read(columns, "required", keep))
            frame = messages.map(function, schema_of(messages.request.schema))
            frames.append(frame.withColumn("origin", F.lit(name)))
        return sources, functools.reduce(DataFrame.union, frames)

    @contextmanager
    def publishing(self) -> Iterator[Draft]:
        with publishing(str(self.output), self.name, self.inputs) as draft:
            try:
                yield draft
            except KeyboardInterrupt:
                # Tasks that still ran would make the staging folder again once it is deleted.
                cancel_tasks(self.spark)
                raise


@dataclass
class Sources:
    """What a job reads."""

    inputs: list[Messages]
    corrections: tuple[Corrections, Tally] | None = None

    def correcting(self, job: Job, function: TableFunction) -> TableFunction:
        """`function`, on messages whose labels have been corrected."""
        context = job.spark.sparkContext
        corrections = Corrections.read(job.spark, job.settings.input)
        met = Tally(context)
        self.corrections, shared = (corrections, met), context.broadcast(corrections)

        def corrected(batch: pa.Table) -> pa.Table:
            batch, counts = shared.value.apply(batch)
            met.add(counts)
            return function(batch)

        return corrected

    def account(self, folder: Place | None) -> Summary:
        """Count the input that Spark has just read, and store what was quarantined in `folder`."""
        totals = Counter[str]()
        for messages in self.inputs:
            totals.update(messages.tally())
        if folder and totals["quarantined"]:
            # Tasks are known by their numbers, so the sources are joined as they were when read.
            quarantine = functools.reduce(
                DataFrame.union, (own.quarantine() for own in self.inputs)
            )
            quarantine.write.parquet((folder / "_quarantine").uri)
        if self.corrections:
            return {
                **totals,
                "corrections": self.corrections[0].summary(self.corrections[1].total()),
            }
        return dict(totals)
