"""Summaries for people."""

import functools
import itertools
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


def _standings(rows: list[dict[str, Any]]) -> Iterator[str]:
    width = max(len(row["name"]) for row in rows) + 2
    source = f" of '{rows[0]['source']}'" if rows[0]["source"] else ""
    yield f"\nOn {rows[0]['tested']:,} held-out messages{source}, at a score of 0.5:"
    titles = f"{'errors':>7}{'accuracy':>10}{'95% interval':>19}{'caught':>9}{'flagged':>9}"
    yield f"  {'':{width}}{titles}{'train s':>9}{'scored/s':>10}"
    for row in rows:
        interval = f"{row['accuracy_low']:.2%} - {row['accuracy_high']:.2%}"
        yield (
            f"{'*' if row['within_noise'] else ' '} {row['name']:{width}}{row['errors']:>7,}"
            f"{row['accuracy']:>10.2%}{interval:>19}{_percent(row['spam_caught']):>9}"
            f"{_percent(row['ham_flagged']):>9}{row['train_seconds']:>9.1f}"
            f"{row['messages_per_second']:>10,.0f}"
        )


def _table(title: str, rows: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"{title:14}" + "".join(f"{name:>14}" for name in next(iter(rows.values())))
    for name, row in rows.items():
        cells = (
            f"{value:,}" if isinstance(value, int) else _percent(value) for value in row.values()
        )
        yield f"  {name:12}" + "".join(f"{cell:>14}" for cell in cells)
    yield ""


def _drift(drift: dict[str, Any]) -> str:
    shares = (
        "{} {} ({})".format(name.replace("_", " "), *map(_percent, drift[name].values()))
        for name in ("spam_rate", "unknown_words")
    )
    index = "n/a" if drift["scores"]["psi"] is None else f"{drift['scores']['psi']:.2f}"
    return f"Drift, now (at training): {', '.join(shares)}; stability index of the scores {index}."


# Each is printed if the summary has the key that it is under.
LINES = {
    "messages": "Read {messages:,} messages; {quarantined:,} quarantined.",
    "corrections": "Of {corrections[given]:,} corrections, {corrections[changed]:,} changed a "
    "label and {corrections[unknown]:,} named no message.",
    "conflicts": "{duplicates:,} exact copies, {campaigns:,} campaigns, "
    "and {conflicts:,} with both labels.",
    "database": "The database has the words of {database[spam]:,} spam and {database[ham]:,} ham.",
    "batches": "Scored {batches:,} batches.",
    "reason": "{reason}",
    "current": "The current model is {current}.",
    "report": "The report is {report}",
}


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    for record in summary.get("history", ()):
        yield "{time}  {action:9} {model_id}  {reason}".format_map(record)
    yield from (line.format_map(summary) for key, line in LINES.items() if key in summary)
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
    for key in ("detectors", "evasion"):
        if key in summary:
            yield from _table(key.capitalize(), summary[key])
    if "results" in summary:
        for _, rows in itertools.groupby(summary["results"], lambda row: row["source"]):
            yield from _standings(list(rows))
        yield "* The best, and those whose distance from it could be chance."
        yield "Caught and flagged are the spam and the ham with the verdict spam.\n"
    for name, figures in summary.get("sources", {}).items():
        share, cut = (figures["at_threshold"][key] for key in ("accuracy", "threshold"))
        yield f"On '{name}', its own output has an accuracy of {_percent(share)} at {cut}."
    for key, title in (("verdicts", "Verdicts"), ("rule_hits", "Rule hits")):
        if summary.get(key):
            yield f"{title}: {', '.join(f'{n:,} {name}' for name, n in summary[key].items())}."
    if "drift" in summary:
        yield _drift(summary["drift"])
    written = summary.get("output") or summary.get("model")
    yield f"{f'Wrote {written}' if written else 'Done'} in {summary['seconds']:.1f} s."


def print_settings(settings: Settings, as_json: bool) -> None:
    if as_json:
        print(settings.model_dump_json())
        return
    for name, field in fields():
        value = json.dumps(functools.reduce(getattr, name.split("."), settings))
        print(f"{f'{name} = {value}':38} {field.description}")
