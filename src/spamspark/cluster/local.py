"""A session for notebooks and scripts on one machine."""

import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path

from pyspark.sql import SparkSession

from spamspark.cluster.jars import spark_nlp_jars
from spamspark.cluster.session import start_spark


def local_spark(
    properties: Mapping[str, str] | None = None, log: str | Path = os.devnull
) -> SparkSession:
    """Start Spark as the commands do: on loopback, and with Spark NLP if that is installed."""
    jars = (
        {"spark.jars": ",".join(spark_nlp_jars())} if importlib.util.find_spec("sparknlp") else {}
    )
    return start_spark("local", {**jars, **(properties or {})}, Path(log))
