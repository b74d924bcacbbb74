"""Speed through each interface, beside the peers. See docs/benchmarks.md."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import peers
import pyarrow.parquet as pq
from growth import growth
from harness import (
    SCRATCH,
    SUBMIT,
    corpora,
    job,
    main,
    messages_in,
    model_of,
    run,
    seconds,
    show,
    spark,
    unpacked,
    usual_batches,
)
from pyspark.sql import DataFrame
from workloads import rows_in, workload

import spamspark
from spamspark.ingest.listing import list_files
from spamspark.workflows.score import score
from spamspark.workflows.train import train

OUTPUT = SCRATCH / "scores"


def our_score(model: Path, source: Path) -> None:
    score(job("score", source, OUTPUT), spamspark.load(model), [])


@usual_batches()
def through_frames(scores: Callable[[DataFrame], DataFrame], source: Path) -> None:
    scored = scores(spark().read.parquet(str(source)))
    scored.write.parquet(str(SCRATCH / "their-scores"), mode="overwrite")


def scorers(training: Path) -> dict[str, Callable[[Path], None]]:
    labelled = pq.read_table(training)
    texts, labels = labelled["text"].to_pylist(), labelled["label"].to_pylist()
    fasttext, vw = SCRATCH / f"{training.name}.fasttext", SCRATCH / f"{training.name}.vw"
    peers.fasttext_fit(texts, labels).save_model(str(fasttext))
    peers.vw_fit(texts, labels, vw)
    mllib = peers.mllib_fit(spark().read.parquet(str(training)))
    stage = spamspark.SpamModel.load(str(model_of(training)))
    on_frames = {
        "`SpamModel.transform`": lambda frame: stage.transform(frame).select("id", "score"),
        "MLlib recipe": partial(peers.mllib_scores, mllib),
        "fastText": partial(peers.in_map_in_arrow, "fastText", fasttext),
        "Vowpal Wabbit": partial(peers.in_map_in_arrow, "Vowpal Wabbit", vw),
    }
    ours = {"`score`": partial(our_score, model_of(training))}
    return ours | {name: partial(through_frames, scores) for name, scores in on_frames.items()}


def scoring() -> None:
    spark().sparkContext.addPyFile(peers.__file__)
    for name, training, runs in (("long", "enron", 2), ("short", "sms", 1)):
        source, rates = workload(name), {}
        for tool, work in scorers(workload(training)).items():
            seconds(partial(work, workload(training)), runs=2)  # warm the JVM and the workers
            rates[tool] = rows_in(source) / seconds(partial(work, source), runs)
        assert rows_in(OUTPUT) == rows_in(source)
        rows = (
            [tool, f"{rate:,.0f}", f"{rates['`score`'] / rate:.1f}x"]
            for tool, rate in rates.items()
        )
        show(
            f"Scoring, {name}: {rows_in(source):,} messages",
            ["Tool", "A second", "`score` is"],
            rows,
        )


def spark_nlp() -> None:
    """It would take hours over the long and short workloads, so it gets smaller ones."""

    def rows() -> Iterator[list[object]]:
        for name, training in (("mixed", "mixed 1,000"), ("sms x20", "sms")):
            with usual_batches():
                fitted = peers.spark_nlp_fit(spark().read.parquet(str(workload(training))))
            theirs = partial(through_frames, partial(peers.mllib_scores, fitted))
            tools, source = (
                (partial(our_score, model_of(workload(training))), theirs),
                workload(name),
            )
            for tool in tools:
                tool(workload(training))
            ours, peer = (rows_in(source) / seconds(partial(tool, source)) for tool in tools)
            yield [name, f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:.0f}x"]

    show("Messages a second", ["Input", "`score`", "Spark NLP pipeline", "`score` is"], rows())


def training() -> None:
    def rows() -> Iterator[list[object]]:
        for name, runs in (("sms", 3), ("enron", 3), ("enron x10", 1)):
            source, model = workload(name), SCRATCH / "trained"
            ours = seconds(partial(train, job("train", source, model)), runs)
            assert spamspark.load(model).manifest["data"]["messages"] == rows_in(source)
            with usual_batches():
                theirs = seconds(partial(peers.mllib_fit, spark().read.parquet(str(source))), runs)
            yield [
                name,
                f"{rows_in(source):,}",
                f"{ours:.1f}",
                f"{theirs:.1f}",
                f"{theirs / ours:.1f}x",
            ]

    header = ["Input", "Messages", "`train`", "MLlib recipe", "`train` is"]
    show("Training with a 2 GB driver, seconds", header, rows())


def raw_mail() -> None:
    root, database, tenfold = unpacked("spamassassin"), SCRATCH / "bogofilter", SCRATCH / "mail"
    entries, model = list_files([str(root)]), model_of(root)
    files, classifier = np.array([entry.path for entry in entries]), spamspark.load(model)
    peers.bogofilter_fit(database, files, np.array([entry.label for entry in entries]))
    tenfold.mkdir()
    for copy in range(10):
        (tenfold / f"copy{copy}").symlink_to(root)
    theirs = partial(peers.bogofilter_scores, database)

    def two_bogofilters() -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(theirs, [np.tile(files, 5)] * 2))

    contests = {
        "One core, with no Spark": (
            len(files),
            lambda: classifier.score(messages_in(root)),
            partial(theirs, files),
        ),
        "`score` on two cores, ten copies": (
            10 * len(files),
            partial(our_score, model, tenfold),
            two_bogofilters,
        ),
    }

    def rows() -> Iterator[list[object]]:
        for name, (messages, *tools) in contests.items():
            ours, peer = messages / np.min([list(map(seconds, tools)) for _ in range(4)], axis=0)
            yield [name, f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:.2f}x"]

    show(
        "Raw mail, from files to scores, a second", ["", "spamspark", "bogofilter", "Ratio"], rows()
    )


def pipeline() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("sms", "enron"):
            source = corpora() / "tables" / f"{name}.parquet"
            done = json.loads(
                run(
                    SUBMIT,
                    "pipeline",
                    source,
                    "--output",
                    SCRATCH / "run",
                    "--json",
                )
            )
            equal = len(set(done["details"]["rank_digests"])) == 1
            yield [
                name,
                done["held_out"],
                f"{done['accuracy']:.2%}",
                equal,
                f"{done['seconds']:.0f}",
            ]

    show(
        "`submit.sh pipeline`", ["Table", "Held out", "Accuracy", "Ranks equal", "Seconds"], rows()
    )


if __name__ == "__main__":
    main(
        {
            "score": scoring,
            "train": training,
            "spark-nlp": spark_nlp,
            "mail": raw_mail,
            "growth": growth,
            "pipeline": pipeline,
        }
    )
