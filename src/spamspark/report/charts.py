"""Drawing with Matplotlib, to SVG whose text the browser sets."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamspark.report.page import Block, Chart, Note

# From Okabe and Ito's palette, which stays distinct under colour blindness.
HAM, SPAM, OTHER = "#0072b2", "#d55e00", "#8a93a0"
COLOURS = HAM, SPAM, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", OTHER
CLASS_COLOURS = {"ham": HAM, "spam": SPAM}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "date.converter": "concise",
}
MOST_POINTS, MOST_BARS = 600, 100
BAR_SECONDS = [
    60 * n
    for n in (1, 5, 15, 60, 6 * 60, 1440, 7 * 1440, 30 * 1440, 91 * 1440, 365 * 1440, 3650 * 1440)
]
Floats = NDArray[np.float64]


@contextmanager
def chart(blocks: list[Block], title: str, remark: str = "", height: float = 3.5) -> Iterator[Any]:
    """Yield axes to draw on, and then add the drawing to `blocks`."""
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser has more fonts
        figure = Figure(figsize=(6, height), layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS))
        yield axes
        figure.savefig(
            drawn := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None}
        )
    blocks.append(Chart(title, drawn.getvalue(), remark))


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    axis.set_minor_formatter(lambda *_: "")


def as_count(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_formatter(lambda *_: "")


def thinned(size: int) -> NDArray[np.int64]:
    """Which points of a long curve to draw. They crowd at both ends, where the detail matters."""
    half = np.geomspace(1, size, MOST_POINTS // 2).astype(np.int64) - 1
    return np.unique([half, size - 1 - half])


def roc_curves(axes: Any, curves: Mapping[str, tuple[Floats, Floats]], ham: int) -> float:
    """Draw each pair of false-positive rates and recalls. Return where a rate of 0 is drawn."""
    least, lowest = 0.5 / max(ham, 1), 1.0
    for name, (rates, recalls) in curves.items():
        shown = thinned(len(rates))
        axes.step(rates[shown].clip(least), recalls[shown], where="post", label=name)
        lowest = min(lowest, recalls[rates <= rates[0]].max())
    axes.set(
        xscale="log", xlim=(0.9 * least, 1), xlabel="False-positive rate", ylabel="Spam caught"
    )
    axes.set_ylim(max(0, lowest - 0.02), 1.002)
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)
    return least


def over_time(seconds: Sequence[int], counts: Mapping[str, Sequence[int]]) -> list[Block]:
    """Volume by class, and the spam rate. Each time is the start of a minute or an hour."""
    if not seconds:
        return [Note("The messages have no dates.")]
    order, total = np.argsort(seconds), np.sum(list(counts.values()), axis=0)
    # Senders write their own dates, so a few are decades off.
    ends = np.searchsorted(total[order].cumsum(), total.sum() * np.array([0.01, 0.99]))
    first, last = np.take(seconds, order[ends]).tolist()
    usual = [own for own in seconds if 2 * first - last <= own <= 2 * last - first + 86_400]
    width = next(own for own in BAR_SECONDS if (max(usual) - min(usual)) / own < MOST_BARS)
    edges = np.arange(min(usual) // width, max(usual) // width + 2) * width
    bars = {
        name: np.histogram(seconds, edges - 0.5, weights=own)[0]
        for name, own in counts.items()
        if any(own)
    }
    starts, whole = edges[:-1].astype("datetime64[s]"), np.sum(list(bars.values()), axis=0)
    step, blocks = np.timedelta64(width, "s"), list[Block]()
    span = next(
        f"{width // size} {name}"
        for name, size in (("d", 86_400), ("h", 3600), ("min", 60))
        if width >= size
    )
    far = int(total.sum() - whole.sum())
    remark = f"Each bar is {span}, in UTC." + (
        f" Left out for far-off dates: {far:,}." if far else ""
    )
    limits = starts[0] - 2 * step, starts[-1] + 3 * step
    with chart(blocks, "Messages over time", remark) as axes:
        below = np.zeros(len(starts))
        for name, heights in bars.items():
            axes.bar(
                starts,
                heights,
                step,
                below,
                align="edge",
                label=name,
                color=CLASS_COLOURS.get(name, OTHER),
            )
            below = below + heights
        axes.set(xlim=limits, ylabel="Messages")
        as_count(axes.yaxis)
        axes.legend(ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    with chart(blocks, "Spam rate over time") as axes:
        rates = bars.get("spam", 0 * whole) / np.where(whole, whole, np.nan)
        axes.plot(starts + step / 2, rates, color=SPAM, marker="o", markersize=3, clip_on=False)
        axes.set(xlim=limits, ylim=(0, None))
        as_percent(axes.yaxis)
    return blocks
