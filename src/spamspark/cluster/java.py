"""Finding a Java that the installed Spark works with."""

import functools
import os
import re
import shutil
import subprocess
from importlib import metadata

from spamspark.errors import UserError


def find_java() -> str:
    """The `java` that Spark will start."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(os.path.join(home, "bin", "java") if home else "java")
    if java is None:
        where = f"JAVA_HOME ({home})" if home else "PATH"
        raise UserError(f"No Java in {where}: install Java 17, such as openjdk-17-jre-headless.")
    return java


@functools.cache
def version_of(java: str) -> int:
    """0 if it does not say."""
    answer = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    found = re.search(r'version "(?:1\.)?(\d+)', answer.stderr)
    return int(found[1]) if found else 0


def check_java() -> None:
    version, spark = version_of(find_java()), metadata.version("pyspark")
    # Spark 3 bundles an Arrow that cannot allocate memory on Java 21 or later.
    if not (8 <= version <= 17 if spark.startswith("3.") else version >= 17):
        raise UserError(
            f"Spark {spark} does not work with this Java ({version or 'unknown version'}): "
            "install Java 17, such as openjdk-17-jre-headless, and point JAVA_HOME to it."
        )
