"""Short ways to call the product, and inputs that several tests share."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

import spamspark
from spamspark.cli.main import parse
from spamspark.cli.printing import summary_lines
from spamspark.cluster.blocks import Blocks, pack
from spamspark.cluster.session import user_errors_from_tasks
from spamspark.config import combine
from spamspark.features.hashing import hashed_features
from spamspark.features.matrices import with_rows
from spamspark.ingest.entry import MESSAGE_SCHEMA, Request
from spamspark.ingest.listing import list_files
from spamspark.ingest.reader import parts_of, read_file, sorted_out
from spamspark.settings.jobs import InputSettings
from spamspark.workflows.job import Job

CHECKOUT = Path(__file__).resolve().parents[1]
SAMPLE = Path(spamspark.__file__).parent / "sample" / "model-written-sample.tsv"
SPAMSPARK = Path(sys.executable).with_name("spamspark")
SUBMIT = CHECKOUT / "submit.sh"


def sample():
    """The bundled messages, read without the product's reader."""
    rows = [line.split("\t") for line in SAMPLE.read_text("utf-8").splitlines()[1:]]
    return [text for _, text in rows], [int(label == "spam") for label, _ in rows]


def job(spark, name, inputs, output=None, settings=None):
    return Job(name, spark, combine(settings or {}), list(map(str, inputs)), output and str(output))


def call(spark, *words):
    """Run a command in this process's session. Its summary must survive JSON and printing."""
    command = parse(list(map(str, words)))
    with user_errors_from_tasks():
        summary = command.run(
            Job(command.name, spark, command.settings, command.inputs, command.output)
        )
    assert list(summary_lines(summary | {"seconds": 0}))
    return json.loads(json.dumps(summary, allow_nan=False))


def compare(spark, inputs, output, arguments):
    call(spark, "compare", *inputs, "--output", output, *arguments.split())
    return pq.read_table(output).to_pylist()


def with_labels_flipped(path, ids, folder):
    """A copy of a file like the sample, with the other label for the messages of these ids."""
    header, *lines = path.read_text("utf-8").splitlines(True)
    for number, (label, text) in enumerate((line.split("\t") for line in lines), 1):
        if f"{path.name}:{number}" in ids:
            lines[number - 1] = {"spam": "ham", "ham": "spam"}[label] + "\t" + text
    return write(folder / path.name, header + "".join(lines))


def blocks_of(spark, matrix, partitions=1, **columns):
    """A matrix's rows, sparse, on the executors."""
    table = with_rows(pa.table(columns), csr_array(matrix))
    parts = np.array_split(np.arange(len(table)), partitions)
    chunks = [chunk for part in parts for chunk in pack(table.take(part))]
    return Blocks(spark.sparkContext.parallelize(chunks, partitions))


def labelled(spark):
    return spark.createDataFrame(list(zip(*sample(), strict=True)), "text string, label int")


def run(*command, stdin="", **options):
    words = list(map(str, command))
    return subprocess.run(
        words, input=stdin, capture_output=True, text=True, timeout=900, **options
    )


def read_all(*paths, labels="optional", part_bytes=None, **settings):
    """Messages and quarantined rows, as dicts, with no Spark."""
    request = Request(InputSettings(**settings), tuple(MESSAGE_SCHEMA.names), labels)
    good, bad = [], []
    for entry in list_files(list(map(str, paths))):
        if part_bytes:
            items = (item for part in parts_of(entry, request, part_bytes) for item in part.read())
        else:
            items = read_file(entry, request)
        for messages, quarantined in sorted_out(items, request):
            good += messages.to_pylist()
            bad += quarantined.to_pylist()
    return good, bad


def read(*paths, **options):
    good, bad = read_all(*paths, **options)
    assert bad == []
    return good


def pairs(*paths, **options):
    return [(message["text"], message["label"]) for message in read(*paths, **options)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def features(text, mail_features=None):
    table = pa.table({"text": [text], "mail_features": [mail_features]})
    return set(hashed_features(table).buckets.tolist())


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def as_tsv(path, rows, header="id\tlabel\ttext"):
    return write(
        path, "".join(f"{line}\n" for line in [header, *("\t".join(map(str, row)) for row in rows)])
    )


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [own.getsockname()[1] for own in sockets]
    for own in sockets:
        own.close()
    return ports


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def with_own_mounts(script):
    """The start of a command that sees the mounts which `script` makes, as nothing else does."""
    start = ["unshare", "--map-root-user", "--mount"]
    if run(*start, "true").returncode:
        pytest.skip("this system does not allow mount namespaces")
    return [*start, "sh", "-ec", f'{script}; exec "$@"', "sh"]
