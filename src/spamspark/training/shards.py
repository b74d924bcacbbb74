"""Training shards: Spark writes them as Parquet, and Petastorm reads them on each rank."""

import math
import tempfile
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame, SparkSession

from spamspark.cluster.arrow import TableFunction, map_tables
from spamspark.cluster.place import Place
from spamspark.cluster.places import locate
from spamspark.cluster.properties import is_local
from spamspark.errors import UserError

Batch = dict[str, NDArray[Any]]

# A shard is one row group, and what a rank holds at once. It is sorted by length before it is
# cut into batches, so it must be many batches long.
SHARD_ROWS = 4096
# Texts this short are cheap to pad. Their length also tells much of their class, so batches of one
# length would each pull the network toward one class.
SHORT = 64
BY_TOKEN = "tokens", "values"  # the columns that are padded


@contextmanager
def work_folder(spark: SparkSession, parent: str | None) -> Iterator[Place]:
    """A temporary folder that the driver and every executor reach."""
    if parent is None and not is_local(spark.sparkContext.master):
        raise UserError("On a cluster, set training.work_dir to a folder that all executors reach.")
    folder = locate(parent or f"file://{tempfile.gettempdir()}") / f"_shards-{uuid.uuid4().hex}"
    folder.make_folder()
    try:
        yield folder
    finally:
        folder.delete()


def write_shards(
    frame: DataFrame,
    encode: TableFunction,
    schema: pa.Schema,
    messages: int,
    ranks: int,
    folder: Place,
) -> list[str]:
    """Deal the messages into shards of about equal size, the same number for each rank."""
    shards = ranks * math.ceil(messages / (ranks * SHARD_ROWS))
    map_tables(frame.repartition(shards), encode, schema).write.parquet(folder.uri)
    names = sorted(child.name for child in folder.children())
    return [(folder / name).uri for name in names if name.endswith(".parquet")]


def _through_petastorm(urls: list[str]) -> Iterator[Batch]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # Petastorm uses PyArrow's legacy reader
        warnings.filterwarnings("ignore", "No matching data")
        from petastorm import make_batch_reader
        from petastorm.errors import NoDataAvailableError

        # Reading is a hundredth of the work, and the polling of its threads would cost more.
        options = {"reader_pool_type": "dummy", "shuffle_row_groups": False}
        try:
            reader = make_batch_reader(urls, hdfs_driver="libhdfs", **options)
        except NoDataAvailableError:  # Spark writes its first shard even if it is empty
            return
        with reader:
            for group in reader:
                yield group._asdict()


def _row_groups(urls: list[str]) -> Iterator[Batch]:
    if locate(urls[0], use_spark=False).renames:
        yield from _through_petastorm(urls)
        return
    # Petastorm would need a package for each kind of object store, so PyArrow fetches for it.
    with tempfile.TemporaryDirectory(prefix="spamspark-") as folder:
        copy = locate(f"{folder}/shard.parquet", use_spark=False)
        for url in urls:
            copy.write(locate(url, use_spark=False).read())
            yield from _through_petastorm([copy.uri])


def batches(urls: list[str], size: int, seed: int, similar: bool = True) -> Iterator[Batch]:
    """Every row once, in batches of `similar` length, with the padding cut to the longest in each.

    Ranks that share a seed take short and long batches in the same order, so none waits.
    """
    random = np.random.default_rng(seed)
    if not urls:
        return
    for number, group in enumerate(_row_groups(random.permutation(urls).tolist())):
        lengths = np.count_nonzero(group["tokens"], axis=1)
        is_sorted = similar and np.quantile(lengths, 0.95) > SHORT
        keys = (lengths if is_sorted else 1) * random.uniform(0.8, 1.2, len(lengths))
        order = np.argsort(keys, kind="stable")
        parts = np.array_split(order, math.ceil(len(order) / size))
        turns = np.random.default_rng([seed, number]).random(len(parts)).argsort()
        for rows in (parts[turn] for turn in turns):
            cut = rows, slice(max(lengths[rows].max(), 1))
            yield {name: one[cut if name in BY_TOKEN else rows] for name, one in group.items()}
