"""Usage: on_the_store.py SETTINGS. Runs jobs in one session that has the S3 connector."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import call

from spamspark.cluster.session import start_spark
from spamspark.config import combine, read_config
from spamspark.errors import UserError
from spamspark.storage.publish import publishing

properties = combine(read_config(Path(sys.argv[1]))).spark
spark = start_spark("store", properties | {"spark.master": "local[2]"}, Path(os.devnull))
source, parsed, model, registry, scores, live = (
    f"s3a://mail/{name}" for name in ("in", "parsed", "model", "registry", "scores", "live")
)

with publishing(parsed, "ingest") as draft:
    (draft.folder / "half.csv").write(b"label,text\nspam,half")
    with pytest.raises(UserError, match="holds no files"):
        call(spark, "train", parsed, "--model", model)
call(spark, "ingest", source, "--output", parsed)
network = (
    "--method=dense",
    "--set=training.work_dir=s3a://mail/work",
    "--set=network.batch=4",
    "--set=network.epochs=4",
)
assert call(spark, "train", parsed, "--model", model, *network)["messages"] == 240
assert call(spark, "promote", parsed, "--model", model, "--registry", registry, "--max-fpr", 0.5)[
    "promoted"
]
watched = [
    call(spark, "watch", source, "--model", registry, "--output", live, "--once") for _ in range(2)
]
assert [summary["messages"] for summary in watched] == [240, 0]
print(json.dumps(call(spark, "score", source, "--model", registry, "--output", scores)))
