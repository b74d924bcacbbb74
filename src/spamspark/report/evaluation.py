"""The report of `evaluate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit

from spamspark.evaluation.metrics import roc
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.report.charts import HAM, OTHER, SPAM, as_percent, chart, roc_curves, thinned
from spamspark.report.page import Block, Figures, Number, Table, percent, render

CALIBRATION_EDGES = 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99
SCORE_TICKS = 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999
Rows = Sequence[dict[str, Any]]


def _curves(counts: ScoreCounts, strict: dict[str, Any]) -> list[Block]:
    blocks, ham, spam = list[Block](), int(counts.ham.sum()), int(counts.spam.sum())
    if not ham or not spam:
        return blocks
    mark = {
        "color": SPAM,
        "marker": "o",
        "linestyle": "",
        "label": "the verdict spam",
        "clip_on": False,
    }
    with chart(blocks, "ROC", "The left edge stands for no false positive at all.") as axes:
        curve = roc(counts)
        least = roc_curves(axes, {"": (curve["fpr"], curve["recall"])}, ham)
        axes.set_ylim(min(axes.get_ylim()[0], max(0, strict["recall"] - 0.02)), None)
        axes.plot(max(strict["fpr"], least), strict["recall"], **mark)
        axes.legend(loc="lower right")
    shown = thinned(len(counts.values))
    tp, fp = (own[::-1].cumsum()[shown] for own in (counts.spam, counts.ham))
    with chart(blocks, "Precision against recall") as axes:
        axes.plot(tp / spam, tp / (tp + fp))
        axes.plot(strict["recall"], strict["precision"] or 0, **mark)
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01))
        as_percent(axes.xaxis)
        as_percent(axes.yaxis)
        axes.legend(loc="lower left")
    with chart(blocks, "The threshold's trade-off", "A line ends where its mistakes do.") as axes:
        cuts = np.linspace(-8, 8, 321)
        below = np.searchsorted(counts.values, expit(cuts))
        missed, passed = (
            np.append(0, own.cumsum())[below] / own.sum() for own in (counts.spam, counts.ham)
        )
        for name, rates, colour in (
            ("ham flagged", 1 - passed, HAM),
            ("spam missed", missed, SPAM),
        ):
            axes.plot(cuts, np.where(rates > 0, rates, np.nan), color=colour, label=name)
        axes.axvline(
            np.clip(logit(strict["threshold"]), -8, 8),
            color=OTHER,
            linestyle="--",
            label="threshold",
        )
        axes.set(
            ylim=(0.5 / max(ham, spam), 1),
            yscale="log",
            xlabel="Score from which a message is spam",
        )
        axes.set_xticks(logit(SCORE_TICKS), map(str, SCORE_TICKS))
        as_percent(axes.yaxis)
        axes.legend(ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    with chart(
        blocks, "Calibration", "Each point is a range of scores, beside its number of messages."
    ) as axes:
        bins, sizes = np.searchsorted(CALIBRATION_EDGES, counts.values), counts.ham + counts.spam
        total, said, found = (
            np.bincount(bins, own) for own in (sizes, sizes * counts.values, counts.spam)
        )
        filled = total > 0
        total = total[filled]
        said, found = said[filled] / total, found[filled] / total
        axes.plot([0, 1], [0, 1], color=OTHER, linestyle="--")
        axes.plot(said, found, marker="o", color=HAM)
        for number, (size, *point) in enumerate(zip(total, said, found, strict=True)):
            axes.annotate(
                f"{size:,.0f}",
                point,
                (0, 7 if number % 2 else -13),
                textcoords="offset points",
                ha="center",
                size=8,
            )
        axes.set(xlabel="Mean score", ylabel="Share that is spam", ylim=(-0.1, 1.1))
        as_percent(axes.yaxis)
    return blocks


def _tables(summary: dict[str, Any]) -> list[Block]:
    strict = summary["at_threshold"]
    confusion = [
        ["Labelled ham", summary["tn"], summary["fp"] - strict["fp"], strict["fp"]],
        ["Labelled spam", summary["fn"], summary["tp"] - strict["tp"], strict["tp"]],
    ]
    bound = f"With 95% confidence, under {percent(strict['fpr_upper_bound'])} of ham is flagged."
    evasions = [[how, *map(percent, row.values())] for how, row in summary["evasion"].items()]
    blocks: list[Block] = [
        Table("Confusion matrix", ["", "Verdict ham", "Unsure", "Spam"], confusion, bound),
        Table(
            "Under evasion",
            ["Disguise", "Recall at 0.5", "Ham over 0.5", "Spam caught", "Ham flagged"],
            evasions,
        ),
    ]
    if "detectors" in summary:
        rows = [[name, *row.values()] for name, row in summary["detectors"].items()]
        header = ["Detector", "Spam hit", "Ham hit", "Added spam", "Added ham"]
        blocks.append(
            Table(
                "Detectors",
                header,
                rows,
                "Added: the verdicts of spam that the others would not give.",
            )
        )
    return blocks


def _training(details: dict[str, Any]) -> list[Block]:
    blocks = list[Block]()
    if history := details.get("history"):
        with chart(blocks, "Training curves") as axes:
            for name, title in (("loss", "training"), ("validation_loss", "validation")):
                axes.plot(
                    [own["epoch"] for own in history],
                    [own[name] for own in history],
                    marker="o",
                    label=title,
                )
            axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
            axes.xaxis.get_major_locator().set_params(integer=True)
            axes.legend()
    if topics := details.get("topic_words"):
        blocks.append(
            Table(
                "Topics",
                ["", "Words"],
                [[n, ", ".join(words)] for n, words in enumerate(topics, 1)],
            )
        )
    if words := details.get("influential_words"):
        blocks.append(
            Table(
                "Influential words",
                ["Toward", "Words"],
                [[name, ", ".join(own)] for name, own in words.items()],
            )
        )
    return blocks


def _mistakes(title: str, rows: Rows) -> Table:
    cells = [
        [Number(f"{row['score']:.4f}"), row["id"], row["text"], row["reasons"]] for row in rows
    ]
    remark = "Such labels are often wrong: see --corrections. Reasons are in log odds of spam."
    return Table(
        title, ["Score", "Id", "Text", "Reasons"], cells, remark if rows else "", wide=True
    )


def page(
    summary: dict[str, Any], counts: ScoreCounts, manifest: dict[str, Any], ham: Rows, spam: Rows
) -> bytes:
    strict = summary["at_threshold"]
    figures = {
        "Messages": f"{summary['messages']:,}",
        "Spam caught": percent(strict["recall"]),
        "Ham flagged": percent(strict["fpr"]),
        "Budget": percent(manifest["settings"]["max_fpr"]),
        "Accuracy at 0.5": percent(summary["accuracy"]),
        "AUC": "n/a" if summary["auc"] is None else f"{summary['auc']:.5f}",
    }
    sections: dict[str, list[Block]] = {
        "": [Figures(figures), *_curves(counts, strict), *_tables(summary)],
        "The model": _training(manifest["details"]),
        "The worst mistakes": [
            _mistakes("Labelled ham, scored as spam", ham),
            _mistakes("Labelled spam, scored as ham", spam),
        ],
    }
    return render("Evaluation", f"The {manifest['method']} model {manifest['model_id']}.", sections)
