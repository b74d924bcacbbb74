"""Fetching the jars that Spark NLP's text annotators need."""

import logging
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

from pyspark.find_spark_home import _find_spark_home

from spamspark.cache import cache_folder
from spamspark.cluster.java import find_java
from spamspark.errors import UserError

log = logging.getLogger(__name__)


def coordinates() -> list[str]:
    """Spark NLP also depends on TensorFlow, ONNX and llama.cpp, which no annotator here loads."""
    scala = "2.12" if metadata.version("pyspark").startswith("3.") else "2.13"
    return [
        f"com.johnsnowlabs.nlp:spark-nlp_{scala}:{metadata.version('spark-nlp')}",
        "com.typesafe:config:1.4.2",
        "com.amazonaws:aws-java-sdk-core:1.12.500",  # only for an exception class that it names
    ]


def _fetch(coordinate: str, jar: Path) -> None:
    """Use the Ivy in Spark directly: `spark.jars.packages` would fetch every dependency."""
    log.info("Fetching %s from Maven", coordinate)
    ivy = next(Path(_find_spark_home(), "jars").glob("ivy-*.jar"))
    with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
        fetched = Path(folder, "out", jar.name)
        command = [find_java(), "-jar", str(ivy), "-dependency", *coordinate.split(":")]
        command += ["-notransitive", "-confs", "master", "-cache", folder, "-error"]
        command += ["-retrieve", str(fetched.with_name("[artifact]-[revision].[ext]"))]
        subprocess.run(command, capture_output=True, check=False)
        if not fetched.is_file():
            raise UserError(
                f"Cannot fetch {coordinate} from Maven. On a machine with no access to it, "
                f"put that jar at {jar}."
            )
        fetched.replace(jar)


def cached_jar(coordinate: str) -> str:
    _, artifact, version = coordinate.split(":")
    jar = cache_folder("jars") / f"{artifact}-{version}.jar"
    if not jar.exists():
        _fetch(coordinate, jar)
    return str(jar)


def spark_nlp_jars() -> list[str]:
    """Local paths for `spark.jars`. Each jar is fetched once, into the user's cache."""
    return list(map(cached_jar, coordinates()))
