"""The Spark properties and environment that a job starts with, however it is launched."""

import os
import sys
from collections.abc import Mapping

LOOPBACK = "127.0.0.1"

# These can be set in a running session, and make Parquet dates the same on every machine.
SQL_PROPERTIES = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}


def is_local(master: str | None) -> bool:
    return str(master).startswith("local")


def default_properties(master: str) -> dict[str, str]:
    properties = {"spark.ui.showConsoleProgress": "false"}
    if is_local(master):
        properties |= {
            "spark.driver.bindAddress": LOOPBACK,
            "spark.driver.host": LOOPBACK,
            "spark.driver.memory": "2g",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
        }
    return properties


def environment(master: str, given: Mapping[str, str]) -> dict[str, str]:
    """Variables to add to `given`, the environment of the JVM's parent."""
    variables = {"PYSPARK_PYTHON": given.get("PYSPARK_PYTHON", sys.executable)}
    if is_local(master):
        variables |= {"SPARK_LOCAL_IP": LOOPBACK, "SPARK_LOCAL_HOSTNAME": LOOPBACK}
    return variables
