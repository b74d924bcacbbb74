"""The input of a job, on Spark. Messages in = messages read + messages quarantined."""

import functools
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
from pyspark import AccumulatorParam, TaskContext
from pyspark.sql import DataFrame, SparkSession

from spamspark.cluster.arrow import TableFunction, map_stream
from spamspark.errors import UserError
from spamspark.ingest.entry import QUARANTINE_SCHEMA, Entry, Request
from spamspark.ingest.kept import kept_schema
from spamspark.ingest.plan import Branch, is_parquet, parquet_schema, plan
from spamspark.ingest.reader import sorted_out

log = logging.getLogger(__name__)


class TaskCount(NamedTuple):
    read: int
    reasons: Counter[str]
    example: str  # a quarantined message's id


class _ByTask(AccumulatorParam[dict[tuple[int, int], TaskCount]]):
    """A task that Spark runs again replaces its count, and so is not counted twice."""

    def zero(self, value: dict[tuple[int, int], TaskCount]) -> dict[tuple[int, int], TaskCount]:
        return {}

    def addInPlace(
        self, value1: dict[tuple[int, int], TaskCount], value2: dict[tuple[int, int], TaskCount]
    ) -> dict[tuple[int, int], TaskCount]:
        value1.update(value2)
        return value1


class Messages:
    def __init__(
        self,
        spark: SparkSession,
        entries: Sequence[Entry],
        request: Request,
        keep: Sequence[str] = (),
    ) -> None:
        all_parquet = bool(keep) and all(map(is_parquet, entries))
        types = parquet_schema(spark, entries[0]) if all_parquet else None
        self.request = replace(request, keep=kept_schema(keep, types))
        self._branches = plan(spark, entries, self.request)
        self._counts = spark.sparkContext.accumulator({}, _ByTask())

    def _union(self, frame_of: Callable[[int, Branch], DataFrame]) -> DataFrame:
        frames = (frame_of(number, branch) for number, branch in enumerate(self._branches))
        return functools.reduce(DataFrame.union, frames)

    def map(self, function: TableFunction, schema: pa.Schema) -> DataFrame:
        """Apply `function` to the messages in the same tasks that read them."""
        request, counts = self.request, self._counts

        def frame_of(number: int, branch: Branch) -> DataFrame:
            read = branch.read

            def run(rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
                total, reasons, example = 0, Counter[str](), ""
                for good, bad in sorted_out(read(rows), request):
                    total += len(good)
                    reasons.update(bad["reason"].to_pylist())
                    example = example or (bad["id"][0].as_py() if len(bad) else "")
                    if len(good):
                        yield function(good)
                task = TaskContext.get()
                counts.add(
                    {
                        (number, task.partitionId() if task else 0): TaskCount(
                            total, reasons, example
                        )
                    }
                )

            return map_stream(branch.frame, run, schema)

        return self._union(frame_of)

    def frame(self) -> DataFrame:
        return self.map(lambda table: table, self.request.schema)

    def tally(self) -> dict[str, int]:
        """Count the input, once Spark has read all of it. Fails if too much was quarantined."""
        counts = [count for _, count in sorted(self._counts.value.items())]
        reasons = sum((count.reasons for count in counts), Counter[str]())
        read, quarantined = sum(count.read for count in counts), reasons.total()
        if quarantined:
            causes = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common(3))
            example = next(count.example for count in counts if count.reasons)
            said = f"{quarantined:,} of {read + quarantined:,} messages cannot be used: {causes}."
            said += f" The first is {example!r}."
            if quarantined > (limit := self.request.settings.max_quarantined) * (
                read + quarantined
            ):
                raise UserError(
                    f"{said} That is over the {limit:.2%} that input.max_quarantined allows."
                )
            log.warning("%s", said)
        return {"messages": read, "quarantined": quarantined}

    def quarantine(self) -> DataFrame:
        """The quarantined messages. Only the tasks that met any read their input again."""
        request = self.request
        affected = {key for key, count in self._counts.value.items() if count.reasons}

        def frame_of(number: int, branch: Branch) -> DataFrame:
            read = branch.read

            def run(rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
                task = TaskContext.get()
                if task and (number, task.partitionId()) in affected:
                    yield from (bad for _, bad in sorted_out(read(rows), request))

            return map_stream(branch.frame, run, QUARANTINE_SCHEMA)

        return self._union(frame_of)
