"""The report of `explore`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.report.charts import CLASS_COLOURS, OTHER, as_count, as_percent, chart
from spamspark.report.page import Block, Chart, Figures, Table, percent, render
from spamspark.report.timeline import timeline

CLOUD_WORDS, TOP = 80, 15
STEPS_IN_AN_OCTAVE = 3


def _balance_and_lengths(
    frame: DataFrame, sizes: dict[str, int], classes: dict[str, Any]
) -> list[Block]:
    blocks, colours = list[Block](), [CLASS_COLOURS.get(name, OTHER) for name in sizes]
    with chart(blocks, "Class balance") as axes:
        labels = [f"{size:,} ({percent(size / sum(sizes.values()), 1)})" for size in sizes.values()]
        axes.bar_label(axes.bar(list(sizes), list(sizes.values()), 0.6, color=colours), labels)
        axes.set(ylabel="Messages")
        axes.margins(y=0.1)
        as_count(axes.yaxis)
    step = F.floor(F.log2(F.col("length") + 1) * STEPS_IN_AN_OCTAVE)
    rows: NDArray[np.int64] = np.array(
        frame.groupBy(step).agg(*(F.count_if(classes[name]) for name in sizes)).collect()
    )
    steps = np.arange(rows[:, 0].min(), rows[:, 0].max() + 2)
    with chart(blocks, "Lengths") as axes:
        for name, counts, colour in zip(sizes, rows.T[1:], colours, strict=True):
            shares = np.histogram(rows[:, 0], steps, weights=counts)[0] / sizes[name]
            axes.stairs(
                shares, 2 ** (steps / STEPS_IN_AN_OCTAVE), label=name, color=colour, linewidth=1.8
            )
        axes.set(xscale="log", xlabel="Characters", ylabel="Share of the class")
        is_narrow = len(steps) < 8 * STEPS_IN_AN_OCTAVE
        axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5) if is_narrow else (1,))
        as_count(axes.xaxis)
        as_percent(axes.yaxis)
        axes.legend()
    return blocks


def _cloud(words: DataFrame, name: str, sizes: dict[str, int]) -> list[Block]:
    from wordcloud import STOPWORDS, WordCloud

    others = (
        [other for other in sizes if other not in (name, "unlabelled")]
        if name in CLASS_COLOURS
        else []
    )
    lead = F.col(name) / sizes[name] - (F.col(others[0]) / sizes[others[0]] if others else 0)
    is_telling = ~F.col("word").isin(" ".join(STOPWORDS).replace("'", " ").split()) & F.col(
        "word"
    ).rlike(r"^[^0]{2,25}$|^[^\x00-\u024f]$")
    chosen = words.where(is_telling & (lead > 0)).select("word", lead.alias("lead"))
    found = {row.word: row.lead for row in chosen.orderBy(F.desc("lead"), "word").take(CLOUD_WORDS)}
    if not found:
        return []
    colour = CLASS_COLOURS.get(name, OTHER)
    cloud = WordCloud(
        width=600,
        height=320,
        background_color="white",
        random_state=0,
        margin=6,
        prefer_horizontal=1,
        min_font_size=10,
        max_font_size=60,
        color_func=lambda *_, **__: colour,
    )
    drawn = cloud.generate_from_frequencies(found).to_svg(embed_font=True)
    remark = (
        "Sized by how much more of this class has the word than of the other." if others else ""
    )
    return [Chart(f"Words of {name}", drawn, remark)]


def _largest(title: str, campaigns: DataFrame, remark: str) -> Table:
    rows = campaigns.orderBy(F.desc("messages"), "campaign_id").take(TOP)
    cells = [[row.messages, row.texts, row.spam, row.ham, *row.example] for row in rows]
    return Table(
        title,
        ["Messages", "Different", "Spam", "Ham", "First id", "Its start"],
        cells,
        remark,
        wide=True,
    )


def page(
    summary: dict[str, Any],
    frame: DataFrame,
    words: DataFrame,
    campaigns: DataFrame,
    conflicts: DataFrame,
) -> bytes:
    label = F.col("label")
    classes = {"ham": label == 0, "spam": label == 1, "unlabelled": label.isNull()}
    counts = {name: summary[name] for name in ("ham", "spam")}
    counts["unlabelled"] = summary["messages"] - sum(counts.values())
    sizes = {name: size for name, size in counts.items() if size}
    names = {
        "Messages": "messages",
        "Quarantined": "quarantined",
        "Exact copies": "duplicates",
        "Campaigns": "campaigns",
        "With both labels": "conflicts",
    }
    figures = Figures({title: f"{summary[name]:,}" for title, name in names.items()})
    sections: dict[str, list[Block]] = {
        "": [figures, *_balance_and_lengths(frame, sizes, classes), *timeline(frame, classes)],
        "Words": [block for name in sizes for block in _cloud(words, name, sizes)],
        "Duplicates": [
            _largest(
                "The largest campaigns",
                campaigns,
                "A campaign is a message with its near-duplicates.",
            ),
            _largest(
                "Campaigns with both labels",
                conflicts,
                "The Parquet beside this page marks each such message.",
            ),
        ],
    }
    return render("Exploration", "", sections)
