"""What the benchmarks share: the corpora, the Spark session, timing and tables."""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from spamspark import local_spark
from spamspark.cli.main import parse
from spamspark.cluster.properties import SQL_PROPERTIES
from spamspark.config import combine
from spamspark.ingest.entry import Request
from spamspark.ingest.listing import list_files
from spamspark.ingest.reader import read_file, sorted_out
from spamspark.workflows.job import Job

CHECKOUT = Path(__file__).resolve().parents[1]
SPAMSPARK = Path(sys.executable).with_name("spamspark")
SUBMIT = CHECKOUT / "submit.sh"
PAPERS = CHECKOUT / "conf" / "papers"
_scratch = tempfile.TemporaryDirectory(prefix="spamspark-benchmark-")
SCRATCH = Path(_scratch.name)


def corpora() -> Path:
    if "SPAMSPARK_CORPORA" not in os.environ:
        sys.exit("Set SPAMSPARK_CORPORA to the folder that docs/benchmarks.md describes.")
    return Path(os.environ["SPAMSPARK_CORPORA"]).resolve()


def table(name: str) -> pa.Table:
    return pq.read_table(corpora() / "tables" / f"{name}.parquet")


@cache
def unpacked(name: str) -> Path:
    with tarfile.open(corpora() / "raw" / f"{name}.tar.xz") as archive:
        archive.extractall(SCRATCH, filter="data")
    return SCRATCH / name


def messages_in(path: Path, *columns: str) -> pa.Table:
    request = Request(columns=("id", "text", "mail_features", "label", *columns), labels="required")
    items = (item for entry in list_files([str(path)]) for item in read_file(entry, request))
    return pa.concat_tables(good for good, _ in sorted_out(items, request)).combine_chunks()


@cache
def spark() -> SparkSession:
    properties = {"spark.master": "local[2]", "spark.driver.memory": "2g"}
    return local_spark(properties, SCRATCH / "spark.log")


@contextmanager
def usual_batches() -> Iterator[None]:
    """Peers run with Spark's own batch sizes, and not with our small ones."""
    names = [name for name in SQL_PROPERTIES if "Batch" in name]
    for name in names:
        spark().conf.unset(name)
    yield
    for name in names:
        spark().conf.set(name, SQL_PROPERTIES[name])


def job(name: str, source: Path, output: Path, settings: dict[str, Any] | None = None) -> Job:
    return Job(name, spark(), combine(settings or {}), [str(source)], str(output))


def called(*words: object) -> dict[str, Any]:
    """The summary of a command, run in the warm session."""
    command = parse(list(map(str, words)))
    return command.run(Job(command.name, spark(), command.settings, command.inputs, command.output))


def compared(source: Path | str | list[str], *arguments: object) -> list[dict[str, Any]]:
    """The table of `spamspark compare`, run in the warm session. A name means that corpus."""
    source = corpora() / "tables" / f"{source}.parquet" if isinstance(source, str) else source
    inputs = source if isinstance(source, list) else [source]
    called("compare", *inputs, "--output", SCRATCH / "compared", *arguments)
    return pq.read_table(SCRATCH / "compared").to_pylist()


def accuracy(row: dict[str, Any]) -> str:
    return "{accuracy:.2%} ({accuracy_low:.1%} to {accuracy_high:.1%})".format_map(row)


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    """The fastest of `runs`."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def run(*command: object, stdin: str | None = None) -> str:
    words = list(map(str, command))
    return subprocess.run(words, input=stdin, capture_output=True, text=True, check=True).stdout


class Cost(NamedTuple):
    seconds: float
    peaks: list[float]  # resident MB of the driver's Python, the largest worker and the JVM
    in_all: float  # the most that all of its processes held at once
    printed: str


def cost_of(*command: object) -> Cost:
    peaks, in_all, started = [0.0] * 3, 0.0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        root = psutil.Popen(list(map(str, command)), stdout=out, stderr=errors)
        while root.poll() is None:
            total = 0.0
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):  # workers come and go
                    kind = 2 if process.name() == "java" else "pyspark.daemon" in process.cmdline()
                    total += (size := process.memory_info().rss / 2**20)
                    peaks[kind] = max(peaks[kind], size)
            in_all = max(in_all, total)
            with suppress(psutil.TimeoutExpired):
                root.wait(0.25)
        taken = time.perf_counter() - started
        out.seek(0), errors.seek(0)
        if root.returncode:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        return Cost(taken, peaks, in_all, out.read())


@cache
def model_of(source: Path) -> Path:
    called("train", source, "--model", model := SCRATCH / f"model-{source.name}")
    return model


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def main(sections: dict[str, Callable[[], None]]) -> None:
    for name in sys.argv[1:] or sections:
        if name not in sections:
            sys.exit(f"The sections are: {', '.join(sections)}.")
        sections[name]()
