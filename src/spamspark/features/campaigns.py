"""Campaigns: messages that a chain of near-duplicates joins. Frames have the keys of `minhash`."""

from contextlib import ExitStack

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached
from spamspark.cluster.components import components
from spamspark.features.minhash import BANDS

MOST_BROADCAST = 2_000_000  # rows of two numbers


def _node() -> Column:
    return F.xxhash64("group", "bands").alias("node")


def _roots(frame: DataFrame, messages: int, kept: ExitStack) -> DataFrame:
    keys = frame.select(_node(), "bands")
    if messages > MOST_BROADCAST // BANDS:  # below that, copies cost less than a shuffle does
        keys = keys.distinct()
    return components(keys.withColumnRenamed("bands", "keys"), messages * BANDS, kept)


def _joined(frame: DataFrame, by_node: DataFrame, kept: ExitStack) -> DataFrame:
    by_node = kept.enter_context(cached(by_node))
    is_small = by_node.count() <= MOST_BROADCAST
    joined = frame.withColumn("node", _node()).join(
        F.broadcast(by_node) if is_small else by_node, "node", "left"
    )
    return joined if is_small else kept.enter_context(cached(joined))


def with_campaign_ids(frame: DataFrame, messages: int, kept: ExitStack) -> DataFrame:
    """Add `campaign_id` to a cached frame. A message that is like no other has one of its own."""
    joined = _joined(frame, _roots(frame, messages, kept), kept)
    name = F.lower(F.lpad(F.hex(F.xxhash64(F.coalesce("root", "node"))), 16, "0"))
    return joined.withColumn("campaign_id", F.when(F.size("bands") > 0, name)).drop("node", "root")


def with_campaigns_grouped(frame: DataFrame, messages: int, kept: ExitStack) -> DataFrame:
    """Give each campaign of a cached frame one `group`, which a split keeps on one side."""
    members = _roots(frame, messages, kept).join(frame.select(_node(), "group").distinct(), "node")
    least = F.min("group").over(Window.partitionBy("root"))
    joined = _joined(frame, members.select("node", least.alias("least")), kept)
    return joined.withColumn("group", F.coalesce("least", "group")).drop("node", "least", "bands")
