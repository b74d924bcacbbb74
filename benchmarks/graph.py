"""The graph network, `sgnn`. See docs/benchmarks.md."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import (
    SCRATCH,
    SPAMSPARK,
    compared,
    cost_of,
    job,
    main,
    seconds,
    show,
    table,
)
from networks import FOLD_0, results
from workloads import rows_in, workload

import spamspark
from spamspark.settings.methods import GraphSettings
from spamspark.workflows.score import score


def quality() -> None:
    for name in ("sms", "enron"):
        results(f"{name}, fold 0", compared(name, "--methods", "sgnn,cnn", *FOLD_0))


def cost() -> None:
    """Whole commands on all of Enron, and then scoring with the models that they wrote."""
    models, texts = {}, pq.read_table(workload("enron"), columns=["text"]).combine_chunks()

    def rows() -> Iterator[list[object]]:
        for method in ("sgnn", "cnn"):
            model = SCRATCH / method
            arguments = "train", workload("enron"), "--model", model, "--method", method
            taken, peaks, *_ = cost_of(SPAMSPARK, *arguments)
            models[method] = spamspark.load(model)
            epoch = median(e["seconds"] for e in models[method].manifest["details"]["history"])
            yield [method, f"{taken:.0f}", f"{epoch:.1f}", *(f"{peak:,.0f}" for peak in peaks)]

    header = ["Method", "`train`, s", "An epoch, s", "Driver, MB", "Largest worker, MB", "JVM, MB"]
    show(f"Training on {len(texts):,} Enron messages", header, rows())
    ways = {
        "`load(DIR).score`, one core": (
            len(texts),
            lambda model: [model.score(texts[at : at + 2048]) for at in range(0, len(texts), 2048)],
        ),
        "`score`, long": (
            rows_in(workload("long")),
            lambda model: score(job("score", workload("long"), SCRATCH / "scores"), model, []),
        ),
    }

    def rates() -> Iterator[list[object]]:
        for name, (messages, work) in ways.items():
            times = [[seconds(partial(work, model)) for model in models.values()] for _ in range(2)]
            ours, theirs = messages / np.min(times, axis=0)
            yield [name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x"]

    show("Messages scored a second", ["", "`sgnn`", "`cnn`", "`sgnn` is"], rates())


def enron_sample() -> Path:
    """All of fold 0, and a quarter of the rest to train on."""
    messages = table("enron")
    drawn = np.random.default_rng(0).random(len(messages)) < 0.25
    pq.write_table(messages.filter(pc.or_(pc.equal(messages["fold"], 0), drawn)), SCRATCH / "part")
    return (SCRATCH / "part").rename(SCRATCH / "part.parquet")


def features() -> None:
    sweep = "--sweep=network.units=32,64,128,256,512,1024", "--set=vocabulary.size=5000"
    results("Features", compared(enron_sample(), "--methods", "sgnn", *sweep, *FOLD_0))


def edges() -> None:
    files = []
    changes = [f'graph.without = ["{kind}"]' for kind in GraphSettings.EDGES]
    for change in [*changes, *(f"graph.random_edges = {share}" for share in (1, 10))]:
        files.append(SCRATCH / (re.sub(r"\W+", "-", change[6:]).strip("-") + ".toml"))
        files[-1].write_text(f'method = "sgnn"\n{change}\n')
    methods = ",".join(map(str, ["sgnn", *files]))
    results("Edges", compared(enron_sample(), "--methods", methods, *FOLD_0))


if __name__ == "__main__":
    sections = quality, cost, features, edges
    main({section.__name__: section for section in sections})
