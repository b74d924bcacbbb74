"""Usage: on_a_small_disk.py DISK MODEL INPUT. Prints how many messages each rerun has."""

import os
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import SAMPLE, call, contents

from spamspark.cluster.session import start_spark
from spamspark.errors import UserError

disk, model, source = map(Path, sys.argv[1:])
spark = start_spark("small disk", {"spark.master": "local[2]"}, Path(os.devnull))
for name in ("train", "score", "watch"):
    target = disk / name
    arguments = ["--model", target] if name == "train" else ["--model", model, "--output", target]
    if name == "watch":
        arguments.append("--once")
    else:
        call(spark, name, SAMPLE, *arguments)
    before = contents(disk)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 100_000))
    with pytest.raises(UserError, match="A disk is full"):
        call(spark, name, source, *arguments)
    (disk / "filler").unlink()
    assert before.items() <= contents(disk).items()
    summary = call(spark, name, source, *arguments)
    print(summary.get("trained_on") or len(pq.read_table(target)))
