"""The report of `compare`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spamspark.report.charts import COLOURS, HAM, OTHER, as_count, as_percent, chart, roc_curves
from spamspark.report.page import Block, Number, Table, percent, render

MOST_DRAWN, LONGEST_LABEL = 30, 60
Rows = Sequence[dict[str, Any]]


def _label(name: str) -> str:
    short = re.sub(r" \w+\.(?=\w+=)", " ", name)  # without the sections of its settings
    return (
        short if len(short) <= LONGEST_LABEL else short[:LONGEST_LABEL] + "\N{HORIZONTAL ELLIPSIS}"
    )


def _table(rows: Rows) -> Table:
    def cells(place: int, row: dict[str, Any]) -> list[Any]:
        interval = Number(f"{row['accuracy_low']:.2%} to {row['accuracy_high']:.2%}")
        rates = (percent(row[name]) for name in ("spam_caught", "ham_flagged"))
        speeds = Number(f"{row['train_seconds']:.1f}"), round(row["messages_per_second"])
        return [
            place,
            row["name"] + (" *" if row["within_noise"] else ""),
            row["errors"],
            percent(row["accuracy"]),
            interval,
            *rates,
            *speeds,
        ]

    header = [
        "",
        "Method",
        "Errors",
        "Accuracy",
        "95% interval",
        "Spam caught",
        "Ham flagged",
        "Training, s",
        "Scored a second",
    ]
    remark = "* The best, and those whose distance from it could be chance."
    return Table(
        f"{rows[0]['tested']:,} held-out messages",
        header,
        [cells(n, row) for n, row in enumerate(rows, 1)],
        remark,
        wide=True,
    )


def _side_by_side(rows: Rows, curves: pa.Table) -> list[Block]:
    blocks, best = list[Block](), rows[:MOST_DRAWN]
    colours = [HAM if row["within_noise"] else OTHER for row in best]
    with chart(
        blocks, "Accuracy, with its 95% interval", height=max(3.5, 0.25 * len(best))
    ) as axes:
        places = -np.arange(len(best))
        axes.hlines(
            places, *([row[f"accuracy_{end}"] for row in best] for end in ("low", "high")), colours
        )
        axes.scatter([row["accuracy"] for row in best], places, c=colours)
        axes.set_yticks(
            places, [_label(row["name"]) for row in best], size=8 if len(best) > 8 else 10
        )
        axes.set_ylim(-len(best) + 0.5, 0.5)
        as_percent(axes.xaxis)
    with chart(blocks, "ROC of the best") as axes:
        own = {
            _label(row["name"]): curves.filter(pc.field("name") == row["name"])
            for row in rows[: len(COLOURS)]
        }
        points = {
            name: (curve["fpr"].to_numpy(), curve["recall"].to_numpy())
            for name, curve in own.items()
        }
        roc_curves(axes, points, rows[0]["fp"] + rows[0]["tn"])
        axes.legend(loc="lower right", fontsize=8)
    speeds = {
        "messages_per_second": "Messages scored a second",
        "train_seconds": "Seconds of training",
    }
    for (speed, title), kind in zip(speeds.items(), ("scoring", "training"), strict=True):
        with chart(
            blocks, f"Errors against {kind} speed", "The numbers are places in the table."
        ) as axes:
            axes.scatter([row[speed] for row in best], [row["errors"] for row in best], c=colours)
            for place, row in enumerate(best, 1):
                axes.annotate(
                    str(place), (row[speed], row["errors"]), (5, 3), textcoords="offset points"
                )
            axes.set(
                xlabel=title,
                ylabel="Errors",
                xlim=(0, 1.1 * max(row[speed] for row in best)),
                ylim=(0, 1.15 * best[-1]["errors"] + 1),
            )
            axes.yaxis.get_major_locator().set_params(integer=True)
            as_count(axes.xaxis)
    return blocks


def _sweeps(rows: Rows) -> list[Block]:
    """A row's name ends with its swept settings, as `key=value`."""
    lines: dict[str, dict[str, dict[str, float]]] = {}
    for row in rows:
        for word in (word for word in row["name"].split()[1:] if "=" in word):
            setting, _, value = word.partition("=")
            rest = " ".join(other for other in row["name"].split() if other != word)
            lines.setdefault(setting, {}).setdefault(rest, {})[value] = row["accuracy"]
    blocks = list[Block]()
    for setting, named in lines.items():
        values = sorted({value for own in named.values() for value in own})
        if all(value.replace(".", "", 1).isdecimal() for value in values):
            values.sort(key=float)
        best = list(named.items())[: len(COLOURS)]
        with chart(
            blocks,
            f"Sweep of {setting}",
            f"The best {len(best)} of {len(named)} lines." if len(named) > len(best) else "",
        ) as axes:
            for name, own in best:
                axes.plot(
                    [own.get(value, np.nan) for value in values], marker="o", label=_label(name)
                )
            ticks = range(0, len(values), 1 + len(values) // 20)
            axes.set_xticks(
                ticks, [values[at] for at in ticks], rotation=30 * (len("".join(values)) > 50)
            )
            axes.set(xlabel=setting, ylabel="Accuracy")
            as_percent(axes.yaxis)
            axes.legend(fontsize=8)
    return blocks


def page(rows: Rows, curves: pa.Table, trials: Sequence[str]) -> bytes:
    sections: dict[str, list[Block]] = {}
    for source in dict.fromkeys(row["source"] for row in rows):
        own = [row for row in rows if row["source"] == source]
        drawn = _side_by_side(own, curves.filter(pc.field("source") == source))
        sections[source and f"Tested on {source}"] = [_table(own), *drawn, *_sweeps(own)]
    return render(
        "Comparison", f"Held out in turn: {', '.join(trials)}." if len(trials) > 1 else "", sections
    )
