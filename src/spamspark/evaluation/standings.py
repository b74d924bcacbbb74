"""The table that `compare` writes: one row for each method, fewest errors first."""

import functools
import json
import operator
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import pyarrow as pa

from spamspark.evaluation import intervals
from spamspark.evaluation.metrics import CONFIDENCE, at_cut, auc, roc
from spamspark.evaluation.score_counts import ScoreCounts

WITH_INTERVALS = (
    "accuracy precision recall fpr auc spam_caught ham_flagged train_seconds messages_per_second"
)
TABLE_SCHEMA = pa.schema(
    dict.fromkeys(["name", "method", "source"], pa.string())
    | dict.fromkeys(["tested", "errors", "tp", "fp", "tn", "fn"], pa.int64())
    | {"p_value": pa.float64(), "within_noise": pa.bool_()}
    | {name + end: pa.float64() for name in WITH_INTERVALS.split() for end in ("", "_low", "_high")}
    | dict.fromkeys(["f1", "g_mean", "fnr"], pa.float64())
    | dict.fromkeys(["settings", "details"], pa.string())
)


class Entry(NamedTuple):
    name: str
    source: str  # that it was tested on, if the inputs are named


class Result(NamedTuple):
    """One method on one trial."""

    counts: ScoreCounts
    caught: int  # spam with the verdict `spam`
    flagged: int  # ham with that verdict
    train_seconds: float
    score_seconds: float
    manifest: dict[str, Any]

    @property
    def tested(self) -> int:
        return int(self.counts.ham.sum() + self.counts.spam.sum())


def _pooled(results: Sequence[Result]) -> ScoreCounts:
    return functools.reduce(operator.add, (result.counts for result in results))


def standing(entry: Entry, results: Sequence[Result]) -> dict[str, Any]:
    counts, manifest = _pooled(results), results[0].manifest
    row = at_cut(counts, 0.5)
    tp, fp, tn, fn = (row[cell] for cell in ("tp", "fp", "tn", "fn"))
    shares = {
        "accuracy": (tp + tn, tp + fp + tn + fn),
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "fpr": (fp, fp + tn),
        "spam_caught": (sum(result.caught for result in results), tp + fn),
        "ham_flagged": (sum(result.flagged for result in results), fp + tn),
    }
    timings = {
        "train_seconds": [result.train_seconds for result in results],
        "messages_per_second": [result.tested / result.score_seconds for result in results],
    }
    figures = {"auc": (auc(counts), intervals.of_auc(counts))}
    figures |= {n: (a / b if b else None, intervals.of_share(a, b)) for n, (a, b) in shares.items()}
    figures |= {n: (fmean(values), intervals.of_mean(values)) for n, values in timings.items()}
    for figure, (value, (low, high)) in figures.items():
        row |= {figure: value, f"{figure}_low": low, f"{figure}_high": high}
    return {
        **entry._asdict(),
        "method": manifest["method"],
        "tested": tp + fp + tn + fn,
        "errors": fp + fn,
        **row,
        "settings": json.dumps(manifest["settings"]),
        "details": json.dumps([result.manifest["details"] for result in results]),
    }


def mark_noise(rows: Sequence[dict[str, Any]], shared_errors: Mapping[str, int]) -> None:
    """Test each row against the first. `shared_errors` counts the messages that both got wrong."""
    best, *others = rows
    both = [shared_errors.get(row["name"], 0) for row in others]
    pairs = [(r["errors"] - n, best["errors"] - n) for r, n in zip(others, both, strict=True)]
    for row, chance in zip(rows, [1.0, *intervals.chances_of_noise(pairs)], strict=True):
        row |= {"p_value": chance, "within_noise": chance >= 1 - CONFIDENCE}


def roc_table(results: Mapping[Entry, Sequence[Result]]) -> pa.Table:
    def curve(entry: Entry) -> pa.Table:
        points = roc(_pooled(results[entry]))
        size = len(points["fpr"])
        return pa.table(
            {key: pa.repeat(text, size) for key, text in entry._asdict().items()} | points
        )

    return pa.concat_tables(map(curve, results))
