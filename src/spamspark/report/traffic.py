"""The report of `score` and `watch`."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spamspark.features.minhash import KEYS, with_keys
from spamspark.ingest.entry import MESSAGE_SCHEMA
from spamspark.report.charts import HAM, OTHER, as_percent, chart
from spamspark.report.page import Block, Figures, Table, excerpts, percent, render
from spamspark.report.timeline import timeline

READ = "sender", "date", "relays", "route"
SCHEMA = pa.schema([*map(MESSAGE_SCHEMA.field, READ), ("excerpt", pa.string()), *KEYS])
TOP = 12
INTERNAL = r"^(?:$|10\.|127\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|::1$|f[cde]..:)"


def described(batch: pa.Table) -> pa.Table:
    """Add the rest of `SCHEMA` to messages that have the columns in `READ`."""
    return with_keys(batch.append_column("excerpt", excerpts(batch["text"])))


def _top(frame: DataFrame, key: Column, fewest: int = 1) -> list[Any]:
    """The keys with the most spam: each with its spam, its messages and an example."""
    keyed = frame.select(key.alias("key"), "verdict", "excerpt").where("key is not null")
    spam = F.count_if(F.col("verdict") == "spam").alias("spam")
    messages = F.count("*").alias("messages")
    counted = keyed.groupBy("key").agg(spam, messages, F.min("excerpt").alias("example"))
    return (
        counted.where(F.col("messages") >= fewest)
        .orderBy(F.desc("spam"), F.desc("messages"), "key")
        .take(TOP)
    )


def _sources(frame: DataFrame) -> list[Block]:
    addresses = F.coalesce("relays", F.split("route", r"[\s,;]+"))
    outside = F.explode(F.filter(addresses, lambda address: ~address.rlike(INTERNAL)))
    campaigns = [
        [row.key[:8], row.spam, row.messages, row.example]
        for row in _top(frame, F.col("campaign_id"), 2)
    ]
    return [
        Table(
            "Senders",
            ["Sender", "Spam", "Messages"],
            [row[:3] for row in _top(frame, F.col("sender"))],
            "As the messages claim.",
        ),
        Table(
            "Addresses",
            ["Relay", "Spam", "Messages"],
            [row[:3] for row in _top(frame, outside)],
            "Private networks are left out.",
        ),
        Table("Campaigns", ["Id starts", "Spam", "Messages", "Example"], campaigns, wide=True),
    ]


def _drift(drift: dict[str, Any], hits: dict[str, int]) -> list[Block]:
    blocks, scores = list[Block](), drift["scores"]
    with chart(blocks, "Scores") as axes:
        places = np.arange(len(scores["edges"]) + 1)
        for name, shift, colour in (("training", 0.1, OTHER), ("now", 0.5, HAM)):
            axes.bar(places + shift, scores[name] or 0, 0.4, align="edge", label=name, color=colour)
        axes.set_xticks([*places, len(places)], [f"{edge:g}" for edge in (0, *scores["edges"], 1)])
        axes.set(xlabel="Score", ylabel="Share of messages", ylim=(0, None))
        as_percent(axes.yaxis)
        axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    names = {"Spam rate, by the model alone": "spam_rate", "Unknown words": "unknown_words"}
    rows = [
        [title, percent(drift[name]["now"]), percent(drift[name]["training"])]
        for title, name in names.items()
    ]
    remark = (
        ""
        if scores["psi"] is None
        else f"The scores' stability index is {scores['psi']:.2f}. Over 0.25 is a large shift."
    )
    blocks.append(Table("Against training", ["", "Now", "Training"], rows, remark))
    if hits:
        blocks.append(Table("Rule hits", ["Rule", "Messages"], list(hits.items())))
    return blocks


def page(title: str, frame: DataFrame, summary: dict[str, Any], refresh: float = 0) -> bytes:
    """`frame` has `SCHEMA`, `verdict` and `campaign_id`."""
    verdicts, messages = summary["verdicts"], summary["messages"]
    figures = {
        "Messages": messages,
        **{name.capitalize(): count for name, count in verdicts.items()},
        "Quarantined": summary["quarantined"],
    }
    shown = {name: f"{count:,}" for name, count in figures.items()}
    shown["Spam rate"] = percent(verdicts["spam"] / messages if messages else None, 1)
    sections = {
        "": [
            Figures(shown),
            *timeline(frame, {name: F.col("verdict") == name for name in verdicts}),
        ],
        "Where the spam comes from": _sources(frame),
        "Drift and rules": _drift(summary["drift"], summary["rule_hits"]),
    }
    return render(title, f"Model {summary['model_id']}.", sections, refresh)
