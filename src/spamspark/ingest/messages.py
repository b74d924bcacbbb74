"""The input of a job, on Spark. Messages in = messages read + messages quarantined."""

import functools
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from spamspark.cluster.arrow import TableFunction, map_stream
from spamspark.cluster.tally import Counts, Tally
from spamspark.errors import UserError
from spamspark.ingest.entry import QUARANTINE_SCHEMA, Entry, Request
from spamspark.ingest.kept import kept_schema
from spamspark.ingest.plan import Branch, is_parquet, parquet_schema, plan
from spamspark.ingest.reader import sorted_out

log = logging.getLogger(__name__)


READ, REASON, EXAMPLE = "read", "reason", "example"  # what tasks count


def _of(counts: Counts, kind: str) -> Counter[str]:
    return Counter({name: count for (own, name), count in counts.items() if own == kind})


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
        self.size = sum(entry.size for entry in entries)
        self.counts = Tally(spark.sparkContext)

    def _union(self, frame_of: Callable[[int, Branch], DataFrame]) -> DataFrame:
        frames = (frame_of(number, branch) for number, branch in enumerate(self._branches))
        return functools.reduce(DataFrame.union, frames)

    def map(self, function: TableFunction, schema: pa.Schema) -> DataFrame:
        """Apply `function` to the messages in the same tasks that read them."""
        request, counts = self.request, self.counts

        def frame_of(number: int, branch: Branch) -> DataFrame:
            read = branch.read

            def run(rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
                found: Counts = Counter()
                is_first = True
                for good, bad in sorted_out(read(rows), request):
                    found[READ, ""] += len(good)
                    found.update((REASON, reason) for reason in bad["reason"].to_pylist())
                    if len(bad) and is_first:
                        found[EXAMPLE, bad["id"][0].as_py()], is_first = 1, False
                    if len(good):
                        yield function(good)
                counts.add(found, number)

            return map_stream(branch.frame, run, schema)

        return self._union(frame_of)

    def frame(self) -> DataFrame:
        return self.map(lambda table: table, self.request.schema)

    def tally(self) -> dict[str, int]:
        """Count the input, once Spark has read all of it. Fails if too much was quarantined."""
        counts = self.counts.total()
        reasons = _of(counts, REASON)
        read, quarantined = counts[READ, ""], reasons.total()
        if quarantined:
            causes = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common(3))
            example = next(iter(_of(counts, EXAMPLE)))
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
        affected = {key for key, own in self.counts.by_task().items() if _of(own, REASON)}

        def frame_of(number: int, branch: Branch) -> DataFrame:
            read = branch.read

            def run(rows: Iterator[pa.Table]) -> Iterator[pa.Table]:
                task = TaskContext.get()
                if task and (number, task.partitionId()) in affected:
                    yield from (bad for _, bad in sorted_out(read(rows), request))

            return map_stream(branch.frame, run, QUARANTINE_SCHEMA)

        return self._union(frame_of)
