"""The Spark properties and environment that a job starts with, however it is launched."""

import os
import sys
from collections.abc import Mapping

from spamspark.errors import UserError

LOOPBACK = "127.0.0.1"
# Set by `submit.sh`, which has already let its own options win over the job's Spark settings.
SETTLED = "spark.spamspark.settled"

# These can be set in a running session.
SQL_PROPERTIES = {
    # Spark 3 has no limit in bytes, and each core must hold a batch of messages of 1 MB.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "128",
    "spark.sql.parquet.columnarReaderBatchSize": "128",
    # The same Parquet dates on every machine.
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}


def is_local(master: str | None) -> bool:
    return str(master).startswith("local")


def is_one_process(master: str | None) -> bool:
    return str(master).partition("[")[0] == "local"


def check_resources(master: str, properties: Mapping[str, str]) -> None:
    if is_one_process(master) and any(".resource.gpu." in name for name in properties):
        raise UserError(
            f"Spark cannot assign GPUs under {master}, and would wait for ever. "
            "On one machine, use a master such as local-cluster[1,4,8192]."
        )


def default_properties(master: str) -> dict[str, str]:
    properties = {"spark.ui.showConsoleProgress": "false"}
    if is_local(master):
        cores = os.cpu_count() or 1
        properties |= {
            "spark.driver.bindAddress": LOOPBACK,
            "spark.driver.host": LOOPBACK,
            "spark.driver.memory": f"{max(2, cores // 2)}g",  # the driver runs every task too
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(cores),
        }
    return properties


def environment(master: str, given: Mapping[str, str]) -> dict[str, str]:
    """Variables to add to `given`, the environment of the JVM's parent."""
    variables = {"PYSPARK_PYTHON": given.get("PYSPARK_PYTHON", sys.executable)}
    if is_local(master):
        variables |= {"SPARK_LOCAL_IP": LOOPBACK, "SPARK_LOCAL_HOSTNAME": LOOPBACK}
    return variables
