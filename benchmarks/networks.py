"""The networks: accuracy, training speed and memory. See docs/benchmarks.md."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import (
    SCRATCH,
    SPAMSPARK,
    accuracy,
    compared,
    cost_of,
    job,
    main,
    run,
    show,
    table,
)
from workloads import rows_in, workload

import spamspark
from spamspark.features.matrices import dense_column
from spamspark.workflows.train import train

NETWORKS = "dense,nbow,dnn,rnn,lstm,bilstm,cnn,cnn-lstm,topic-lstm,tft-idf-als"
FOLD_0 = "--split-column", "fold", "--test-value", 0


def results(title: str, found: list[dict]) -> None:
    def cells(row: dict) -> list[object]:
        epochs = len(json.loads(row["details"])[0].get("history", ())) or ""
        speeds = f"{row['train_seconds']:.0f}", f"{row['messages_per_second']:,.0f}"
        return [row["name"], row["errors"], accuracy(row), epochs, *speeds]

    header = ["Method", "Errors", "Accuracy", "Epochs", "Train, s", "Scored/s"]
    show(f"{title}: {found[0]['tested']:,} held out", header, map(cells, found))


def on_fold_0(name: str) -> None:
    results(f"{name}, fold 0", compared(name, "--methods", NETWORKS, *FOLD_0))


def speed() -> None:
    """A frozen embedding of 300 and an LSTM of 128. Keras takes 64 messages in a step."""

    def rows() -> Iterator[list[object]]:
        for name, width, messages in (("sms", 150, table("sms")), ("enron", 207, table("enron"))):
            source, model = SCRATCH / f"{name}.parquet", SCRATCH / "model"
            pq.write_table(messages := messages[:: 1 + len(messages) // 10_000], source)
            network = {"max_words": width, "units": 128, "readout": "last", "epochs": 3}
            network |= {"patience": 3, "word_dropout": 0, "spatial_dropout": 0}
            embedding = {"source": "word2vec", "dimensions": 300, "epochs": 1, "window": 1}
            settings = {"network": network, "embedding": embedding | {"trainable": False}}
            ours = []
            for batch in (32, 64):
                chosen = {"method": "lstm", "network.batch": batch, **settings}
                train(job("train", source, model, chosen))
                history = (trained := spamspark.load(model)).manifest["details"]["history"]
                ours.append(max(epoch["messages"] / epoch["seconds"] for epoch in history))
            tokens = dense_column(trained.model.encoder(messages)["tokens"])
            padded = pa.table({"tokens": tokens, "label": messages["label"]})
            drawn = np.random.default_rng(0).permutation(len(padded))[:2560]
            pq.write_table(padded.take(drawn), SCRATCH / "padded.parquet")
            peer = Path(__file__).with_name("keras_fit.py"), SCRATCH / "padded.parquet"
            theirs = float(
                run(sys.executable, *peer, len(trained.model.reader.embedding)).split()[-1]
            )
            yield [name, f"{theirs:,.0f}", *(f"{own:,.0f} ({own / theirs:.1f}x)" for own in ours)]

    header = ["Corpus", "Keras `fit`", "Two ranks of 32", "Two ranks of 64"]
    show("LSTM training, rows a second in the fastest epoch", header, rows())


def memory() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("enron", "enron x10"):
            arguments = "--method", "cnn", "--set=network.epochs=1", "--set=network.batch=256"
            model = "--model", SCRATCH / "model"
            peaks = cost_of(SPAMSPARK, "train", workload(name), *model, *arguments).peaks
            yield [f"{rows_in(workload(name)):,}", *(f"{peak:,.0f}" for peak in peaks)]

    header = ["Messages", "Driver's Python", "Largest worker", "JVM"]
    show("Peak resident memory of `train --method cnn`, MB", header, rows())


if __name__ == "__main__":
    main(
        {
            "sms": partial(on_fold_0, "sms"),
            "enron": partial(on_fold_0, "enron"),
            "speed": speed,
            "memory": memory,
        }
    )
