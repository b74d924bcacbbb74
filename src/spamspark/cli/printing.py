"""Summaries for people."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from spamspark.settings import Settings, fields

RATES = ("accuracy", "precision", "recall", "f1", "g_mean", "fpr", "fnr")


def _percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.2%}"


def _metrics(title: str, figures: dict[str, Any]) -> Iterator[str]:
    strict = figures["at_threshold"]
    yield f"\n{title}:"
    yield f"  {'':10}{'score >= 0.5':>14}{'verdict spam':>14}"
    for name in RATES:
        yield f"  {name:10}{_percent(figures[name]):>14}{_percent(strict[name]):>14}"
    for name in ("tp", "fp", "tn", "fn"):
        yield f"  {name:10}{figures[name]:>14,}{strict[name]:>14,}"
    if figures["auc"] is not None:
        yield f"  {'auc':10}{figures['auc']:>14.5f}"
    yield (
        f"The verdict is spam from a score of {strict['threshold']:.4f}. With 95% confidence, "
        f"its false-positive rate is under {_percent(strict['fpr_upper_bound'])}.\n"
    )


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"Read {summary['messages']:,} messages; {summary['quarantined']:,} quarantined."
    if "spam" in summary:
        yield f"Labels: {summary['spam']:,} spam, {summary['ham']:,} ham."
    if "trained_on" in summary:
        yield "Trained {method} model {model_id} on {trained_on:,}.".format_map(summary)
    if digests := summary.get("details", {}).get("rank_digests"):
        yield f"Weights are equal on all {len(digests)} Horovod ranks."
    if "accuracy" in summary:
        title = (
            f"On {summary['held_out']:,} held-out messages" if "held_out" in summary else "Results"
        )
        yield from _metrics(title, summary)
    elif "validation" in summary:
        yield from _metrics("On validation folds", summary["validation"])
    if "verdicts" in summary:
        yield f"Verdicts: {', '.join(f'{n:,} {name}' for name, n in summary['verdicts'].items())}."
    written = summary.get("output") or summary.get("model")
    yield f"{f'Wrote {written}' if written else 'Done'} in {summary['seconds']:.1f} s."


def print_settings(settings: Settings, as_json: bool) -> None:
    if as_json:
        print(settings.model_dump_json())
        return
    for name, field in fields():
        value = json.dumps(functools.reduce(getattr, name.split("."), settings))
        print(f"{f'{name} = {value}':38} {field.description}")
