"""`joint-lstm`, on YouTube comments and on fraud mail. See docs/benchmarks.md."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import SCRATCH, accuracy, compared, main, show, table

COLUMNS = ["id", "text", "label", "fold"]


def _one_form(text: str) -> str:
    """Enron is lower-cased, spaced out and prefixed, which a model would learn to tell it by."""
    return " ".join(re.findall(r"[a-z]+|\d+", re.sub(r"^Subject:", "", text).lower()))


@cache
def sources() -> dict[str, Path]:
    """fraud-419 has no legitimate half, so it gets as much ham from Enron and SpamAssassin."""
    parts, random = [table("fraud-419").select(COLUMNS)], np.random.default_rng(0)
    for name in ("enron", "spamassassin"):
        ham = table(name).filter(pc.field("label") == 0).select(COLUMNS)
        parts.append(
            ham.take(random.permutation(len(ham))[: len(parts[0]) // 2]).cast(parts[0].schema)
        )
    mail = pa.concat_tables(parts)
    mail = mail.set_column(1, "text", pa.array(map(_one_form, mail["text"].to_pylist())))
    paths = {name: SCRATCH / f"{name}.parquet" for name in ("spam", "fraud")}
    pq.write_table(table("youtube"), paths["spam"])
    pq.write_table(mail, paths["fraud"])
    return paths


def _show(title: str, *arguments: object) -> None:
    cells: dict[str, dict[str, str]] = {}
    found = compared([f"{name}={path}" for name, path in sources().items()], *arguments)
    for row in found:
        shown = accuracy(row)
        if "own output" in row["name"]:  # its verdict is the paper's decision, at 0.6
            spam, ham = row["tp"] + row["fn"], row["fp"] + row["tn"]
            right = row["spam_caught"] * spam + (1 - row["ham_flagged"]) * ham
            shown += f"; {right / row['tested']:.2%} at 0.6"
        noise = "" if row["within_noise"] else " †"
        cells.setdefault(row["name"], {})[row["source"]] = shown + noise
    sizes = {row["source"]: row["tested"] for row in found}
    rows = ([name, own["spam"], own["fraud"]] for name, own in sorted(cells.items()))
    header = ["Model", f"Comments ({sizes['spam']:,})", f"Mail ({sizes['fraud']:,})"]
    show(f"{title}. † is worse than the best by more than chance", header, rows)


def five_folds() -> None:
    sweep = "--sweep=training.source=spam,fraud"
    _show("Five folds", "--methods", "joint-lstm,lstm", sweep, "--split-column", "fold")


def ten_folds() -> None:
    _show("Ten folds, each the paper's 90:10", "--methods", "joint-lstm", "--folds", 10)


if __name__ == "__main__":
    main({"five": five_folds, "ten": ten_folds})
