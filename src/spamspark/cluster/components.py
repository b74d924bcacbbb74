"""Connected components on Spark, at a cost that is linear in the links."""

import math
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached, map_stream

LINKS_IN_A_TASK = 6_000_000  # about 400 MB while they are sorted
ROOTS = pa.schema({"node": pa.int64(), "root": pa.int64()})


def _roots_within(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not (parts := list(tables)):
        return
    links = pa.concat_tables(parts)
    lists = links["keys"].combine_chunks()
    keys, owners = lists.flatten().to_numpy(), lists.value_parent_indices().to_numpy()
    order = keys.argsort()
    nodes, repeats = links["node"].to_numpy()[owners[order]], np.diff(keys[order]) == 0
    # Joining each node to the next with its key takes n edges where all pairs would take n^2.
    pairs = np.stack([nodes[:-1], nodes[1:]])[:, repeats & (nodes[:-1] != nodes[1:])]
    names, ends = np.unique(pairs, return_inverse=True)
    graph = coo_array((np.ones(pairs.shape[1], bool), ends.reshape(2, -1)), (len(names),) * 2)
    labels = connected_components(graph, directed=False)[1]
    first = np.unique(labels, return_index=True)[1]
    yield pa.table({"node": names, "root": names[first[labels]]})


def components(links: DataFrame, size: int, kept: ExitStack) -> DataFrame:
    """`node` and `root`, the least node of its component, for each node that is not alone.

    Nodes that share one of their `keys`, of which there are `size` in all, are linked. Each task
    joins what it can see, and the roots that the tasks disagree on make a smaller problem of the
    same kind. Results are cached in `kept`.
    """
    tasks = math.ceil(size / LINKS_IN_A_TASK)
    if tasks <= 1:
        return kept.enter_context(cached(map_stream(links.coalesce(1), _roots_within, ROOTS)))
    spread = links.select("node", F.explode("keys").alias("key")).repartition(tasks, "key")
    local = map_stream(spread.select("node", F.array("key").alias("keys")), _roots_within, ROOTS)
    least = F.min("root").over(Window.partitionBy("node"))
    local = kept.enter_context(cached(local.withColumn("least", least)))
    clashes = local.where("root != least").select("root", "least").distinct()
    smaller = clashes.select(
        F.explode(F.array("root", "least")).alias("node"), F.array("root").alias("keys")
    )
    smaller = kept.enter_context(cached(smaller))
    above = components(smaller, smaller.count(), kept).toDF("least", "top")
    roots = local.select("node", "least").distinct().join(above, "least", "left")
    return kept.enter_context(
        cached(roots.select("node", F.coalesce("top", "least").alias("root")))
    )
