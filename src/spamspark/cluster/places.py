"""From a path or a URI to a place."""

import os
import posixpath
import re
import sys

from spamspark.cluster.arrow_places import ArrowPlace, LocalPlace
from spamspark.cluster.hadoop_place import HadoopPlace
from spamspark.cluster.place import Place


def locate(path: str | os.PathLike[str], *, use_spark: bool = True) -> Place:
    """Resolve a path or URI as Spark would, if it is running, and otherwise as PyArrow would."""
    text = os.fspath(path)
    pyspark = sys.modules.get("pyspark") if use_spark else None
    context = pyspark.SparkContext._active_spark_context if pyspark else None
    remote = re.fullmatch(r"([a-zA-Z][\w+.-]*://[^/]*)(.*)", text)
    if context and not remote and not text.startswith("file:"):
        hadoop = context._jvm.org.apache.hadoop.fs
        default = hadoop.FileSystem.get(context._jsc.hadoopConfiguration())
        if default.getUri().getScheme() != "file":
            qualified = default.makeQualified(hadoop.Path(text)).toUri()
            prefix = f"{qualified.getScheme()}://{qualified.getAuthority() or ''}"
            return HadoopPlace(prefix, qualified.getPath(), context)
    if remote and not text.startswith("file:"):
        parts = remote[1], posixpath.normpath(remote[2] or "/")
        return HadoopPlace(*parts, context) if context else ArrowPlace(*parts)
    return LocalPlace("", os.path.abspath(os.path.expanduser(re.sub(r"^file:(//)?", "", text))))


def latest(folder: Place) -> Place:
    """Follow the `_LATEST` pointer of a result that was published on an object store."""
    pointer = folder / "_LATEST"
    return folder / pointer.read().decode().strip() if pointer.info() else folder
