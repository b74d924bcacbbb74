"""The topic-weighted and classical methods, and their stages. See docs/benchmarks.md."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import (
    PAPERS,
    SCRATCH,
    accuracy,
    compared,
    job,
    main,
    seconds,
    show,
    spark,
    table,
    usual_batches,
)
from pyspark.ml import Pipeline, clustering, feature, recommendation
from pyspark.ml.functions import vector_to_array
from workloads import enron, rows_in, workload

import spamspark
from spamspark import stages
from spamspark.config import combine
from spamspark.features.vectors import vector_rows
from spamspark.text.annotators import annotators
from spamspark.text.tokens import tokenise
from spamspark.text.vocabulary_fit import fit_vocabulary
from spamspark.workflows.score import score
from spamspark.workflows.train import train

WEIGHTED = "tfidf,tft-idf,tfidf-als,tft-idf-als"


def agreement() -> None:
    """The stored table against Spark NLP's pipeline, run on the words of each held-out message."""

    def rows() -> Iterator[list[object]]:
        for name in ("sms", "lingspam"):
            messages = table(name)
            known = messages.filter(pc.field("fold") != 0).select(["text"]).to_pandas()
            unseen = messages.filter(pc.field("fold") == 0)["text"].combine_chunks()
            tokens = tokenise(unseen)
            is_word = pc.ascii_is_alpha(tokens.values)
            texts = [" ".join(w for w in row if w.encode().isalpha()) for row in tokens.to_pylist()]
            held_out = spark().createDataFrame([(text,) for text in texts], ["text"])
            for step, column in (("lemmas", "lemma"), ("stemming", "stem")):
                settings = combine({f"cleaning.{step}": True})
                frame = spark().createDataFrame(known)
                vocabulary = fit_vocabulary(frame, settings.cleaning, settings.vocabulary)
                annotated = annotators(spark(), settings.cleaning).transform(held_out)
                results = annotated.select(f"{column}.result").collect()
                theirs = pa.array([term for row in results for term in row[0]])
                numbers = pc.index_in(theirs, vocabulary.terms).fill_null(-1).to_numpy()
                same_term = numbers == vocabulary.encode(unseen).values.filter(is_word).to_numpy()
                same_form = pc.equal(vocabulary.clean(unseen).values.filter(is_word), theirs)
                shares = same_term.mean(), np.mean(same_form)
                yield [name, step, f"{len(theirs):,}", *(f"{share:.2%}" for share in shares)]

    header = ["Corpus", "Step", "Held-out words", "Same for the model", "Same string"]
    show("The stored table against Spark NLP", header, rows())


def on_sms() -> None:
    ours = compared("sms", "--methods", WEIGHTED, "--test-share", 0.5)
    arguments = "--methods", WEIGHTED, "--test-share", 0.5, "--set=representation.unit_length=false"
    unscaled = {row["name"]: f"{row['accuracy']:.2%}" for row in compared("sms", *arguments)}
    rows = ([row["name"], accuracy(row), unscaled[row["name"]]] for row in ours)
    header = ["Method", "Defaults", "The paper's unscaled rows, with C tuned"]
    show(f"SMS, split 1:1: {ours[0]['tested']:,} held out", header, rows)
    swept = compared("sms", "--config", PAPERS / "tft-idf-sweep.toml")
    for kind in ("tft-idf topics", "als.rounds=1", "als.rounds=2"):
        found = [row["accuracy"] for row in swept if kind in row["name"]]
        noise = sum(row["within_noise"] for row in swept if kind in row["name"])
        print(f"{kind}, n = 1..10: {min(found):.2%} to {max(found):.2%}; {noise} within noise")


def classical() -> None:
    found = compared("lingspam", "--config", PAPERS / "deepspamnet-classical.toml")
    cells: dict[str, dict[str, str]] = {}
    for row in sorted(found, key=lambda row: row["name"]):
        weighting, reduction, classifier = (part.split("=")[1] for part in row["name"].split()[1:])
        cells.setdefault(classifier, {})[f"{weighting}, {reduction}"] = f"{row['accuracy']:.2%}"
    title = f"Ling-Spam, split 67:33: {found[0]['tested']:,} held out"
    show(
        title, ["Classifier", *cells["knn"]], ([name, *own.values()] for name, own in cells.items())
    )
    (default,) = compared("lingspam", "--methods", "classical", "--test-share", 0.33)
    print(f"\n`classical` at its defaults: {accuracy(default)}")


def folds() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("sms", "enron"):
            methods = "tfidf,classical"
            for row in compared(name, "--methods", methods, "--split-column", "fold"):
                rates = (f"{row[figure]:.2%}" for figure in ("spam_caught", "ham_flagged"))
                yield [name, row["name"], row["errors"], *rates]

    header = ["Corpus", "Method", "Errors", "Spam caught", "Ham flagged"]
    show("Five folds", header, rows())


def als() -> None:
    messages = spark().read.parquet(str(workload("enron")))
    chain = Pipeline(stages=[stages.Tokens(), stages.Counts(), stages.TftIdf()]).fit(messages)
    vectors = chain.transform(messages).select("weights").cache()
    vectors.count()
    tokens, counts, weights = (stage.function for stage in chain.stages)
    weighted = weights(counts(tokens(enron()["text"].combine_chunks())))
    matrix = vector_rows(weighted, weights.width).tocoo()
    cells = {"user": matrix.row, "item": matrix.col, "rating": matrix.data}
    pq.write_table(pa.table(cells), SCRATCH / "cells.parquet", row_group_size=100_000)
    ratings = spark().read.parquet(str(SCRATCH / "cells.parquet")).repartition(2).cache()
    ratings.count()
    fitted = []
    ours = stages.Als(settings={"als.rank": 100, "als.iterations": 10})
    theirs = recommendation.ALS(rank=100, maxIter=10, regParam=0.001, seed=0)
    our_seconds = seconds(lambda: fitted.append(ours.fit(vectors)), runs=2)
    with usual_batches():
        their_seconds = seconds(lambda: fitted.append(theirs.fit(ratings)))
    p, q = (np.zeros((size, 100)) for size in matrix.shape)
    for factors, frame in ((p, fitted[-1].userFactors), (q, fitted[-1].itemFactors)):
        found = frame.toPandas()
        factors[found["id"]] = np.stack(found["features"])
    square = np.square(matrix.data, dtype=float).sum()
    left = square - 2 * np.vdot(matrix @ q, p) + np.vdot(p.T @ p, q.T @ q)
    rows = [
        ["`stages.Als`", f"{our_seconds:.1f}", f"{fitted[0].details['relative_error']:.3f}"],
        ["MLlib's ALS", f"{their_seconds:.1f}", f"{(left / square) ** 0.5:.3f}"],
    ]
    title = f"ALS at rank 100: {matrix.shape}, {matrix.nnz:,} entries"
    show(f"{title}, {their_seconds / our_seconds:.0f}x", ["", "Seconds", "Relative error"], rows)


def scale() -> None:
    source, model, output = workload("enron x10"), SCRATCH / "model", SCRATCH / "scores"
    taken = seconds(partial(train, job("train", source, model, {"method": "tft-idf-als"})))
    manifest = spamspark.load(model).manifest
    assert manifest["data"]["messages"] == rows_in(source)
    print(f"\n`tft-idf-als` trained on {rows_in(source):,} messages in {taken:.0f} s")
    print(json.dumps(manifest["details"]["reconstruction"]), manifest["metrics"]["accuracy"])
    mllib = Pipeline(
        stages=[
            feature.RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+"),
            feature.StopWordsRemover(inputCol="words", outputCol="kept"),
            feature.CountVectorizer(
                inputCol="kept", outputCol="features", vocabSize=20_000, minDF=2
            ),
            clustering.LDA(k=10, maxIter=20, subsamplingRate=0.06, learningOffset=4.0, seed=0),
        ]
    ).fit(spark().read.parquet(str(workload("enron"))))

    @usual_batches()
    def theirs(source: Path) -> None:
        found = mllib.transform(spark().read.parquet(str(source)))
        topics = found.select("id", vector_to_array("topicDistribution").alias("topics"))
        topics.write.parquet(str(SCRATCH / "topics"), mode="overwrite")

    def ours(source: Path) -> None:
        score(job("score", source, output), spamspark.load(model), [])

    def rows() -> Iterator[list[object]]:
        for name in ("small", "enron", "enron x10"):
            runs = 1 if name == "enron x10" else 2
            times = [seconds(partial(tool, workload(name)), runs) for tool in (ours, theirs)]
            rates = (f"{rows_in(workload(name)) / taken:,.0f}" for taken in times)
            yield [name, *rates, f"{times[1] / times[0]:.1f}x"]

    header = ["Input", "`score` with `tft-idf-als`", "MLlib, up to LDA", "`score` is"]
    show("Messages a second", header, rows())


if __name__ == "__main__":
    main(
        {
            "agreement": agreement,
            "sms": on_sms,
            "classical": classical,
            "folds": folds,
            "als": als,
            "scale": scale,
        }
    )
