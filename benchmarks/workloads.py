"""The inputs that speed is measured on, each a folder of Parquet files."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import SCRATCH, corpora, messages_in, table, unpacked

ALTERED_SHARE = 0.1


@cache
def enron() -> pa.Table:
    return messages_in(unpacked("enron_spam")).drop_columns("mail_features")


@cache
def sms() -> pa.Table:
    return messages_in(corpora() / "raw" / "SMSSpamCollection").drop_columns("mail_features")


@cache
def mixed() -> pa.Table:
    """Mail that played no part in tuning for speed."""
    parts = (table(name) for name in ("fraud-419", "spamassassin", "lingspam"))
    schema = pa.schema({"id": pa.string(), "text": pa.string(), "label": pa.int32()})
    mail = pa.concat_tables(part.select(schema.names).cast(schema) for part in parts)
    return mail.take(np.random.default_rng(0).permutation(len(mail)))


def written(name: str, messages: pa.Table, files: int) -> Path:
    (folder := SCRATCH / name).mkdir()
    rows = -(-len(messages) // files)
    for number in range(files):
        pq.write_table(messages.slice(number * rows, rows), folder / f"{number:03}.parquet")
    return folder


def _numbered(messages: pa.Table, copy: int) -> pa.Table:
    joined = {
        name: pc.binary_join_element_wise(messages[name], str(copy), " ") for name in ("id", "text")
    }
    return pa.table({**joined, "label": messages["label"]})


def _altered(messages: pa.Table, copy: int) -> pa.Table:
    """Change a share of the words, so that no copy is a duplicate and the vocabulary grows."""
    words = pc.split_pattern(messages["text"].combine_chunks(), " ")
    chosen = np.random.default_rng(copy).random(len(words.values)) < ALTERED_SHARE
    changed = pc.binary_join_element_wise(words.values, "q" + chr(ord("a") + copy), "")
    mixed = pa.ListArray.from_arrays(words.offsets, pc.if_else(chosen, changed, words.values))
    return _numbered(messages.set_column(1, "text", pc.binary_join(mixed, " ")), copy)


@cache
def workload(name: str) -> Path:
    if name == "long":
        return written(name, pa.concat_tables(_numbered(enron(), copy) for copy in range(20)), 20)
    if name == "short":
        return written(name, pa.concat_tables(_numbered(sms(), copy) for copy in range(1000)), 20)
    if name == "enron x10":
        return written(name, pa.concat_tables(_altered(enron(), copy) for copy in range(10)), 200)
    if name == "mixed":
        return written(name, mixed(), 4)
    if name == "mixed x5":
        return written(name, pa.concat_tables(_altered(mixed(), copy) for copy in range(5)), 20)
    if name == "mixed 1,000":
        return written(name, mixed()[:1000], 2)
    if name == "sms x20":
        return written(name, pa.concat_tables(_numbered(sms(), copy) for copy in range(20)), 2)
    if name == "small":
        return written(name, enron().take(np.arange(0, 33_000, 33)), 1)
    return written(name, {"enron": enron, "sms": sms}[name](), 2)


def rows_in(folder: Path) -> int:
    return sum(pq.read_metadata(file).num_rows for file in folder.glob("*.parquet"))
