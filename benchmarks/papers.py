"""Each paper's table at its own settings, beside its published figures. See docs/papers.md."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from graph import enron_sample
from harness import PAPERS, SCRATCH, accuracy, compared, main, show, table, unpacked
from joint import sources
from networks import FOLD_0
from workloads import written

IS_FULL = bool(os.environ.get("SPAMSPARK_SLOW"))
REDUCED_MESSAGES = 6000
WORDS_IN_A_MESSAGE = 300
Rows = dict[str, dict]


def presets(*names: str) -> list[str]:
    return [f"--config={PAPERS / name}.toml" for name in names]


def _run(source: Path | str | list[str], *arguments: object) -> Rows:
    found = compared(source, *arguments)
    return {" on ".join(filter(None, [row["name"], row["source"]])): row for row in found}


def _table(title: str, rows: Iterable[tuple[str, dict, str]], *differences: str) -> None:
    cells = ([name, f"{row['tested']:,}", accuracy(row), theirs] for name, row, theirs in rows)
    show(title, ["Model", "Tested", "Accuracy", "Published"], cells)
    print("\nDifferences:", *(f"- {one}" for one in differences), sep="\n")


def tft_idf() -> None:
    found = _run("sms", *presets("tft-idf"))
    published = {"tfidf": "94.8%", "tft-idf": "97.05% to 97.6%", "tft-idf-als": "96.5%"}
    _table(
        "Park, Qureshi and Shin (2022): SMS, split 1:1",
        ((f"`{name}`", found[name], figure) for name, figure in published.items()),
        "Copies are removed, and near-copies stay on one side of the split.",
        "The formulas that the paper leaves open are our readings.",
        "Its headline 99.17% and 99.39% match its training scores, so they are not listed.",
    )


def ling_spam() -> None:
    counts = "representation.weighting=counts", "representation.reduction=none"
    swept = (f"--sweep={one}" for one in (*counts, "classical.classifier=logistic"))
    (logistic,) = compared("lingspam", *presets("deepspamnet-classical"), *swept)
    (rnn,) = compared("lingspam", *presets("deepspamnet-rnn"))
    _table(
        "DeepSpamNet (2021): Ling-Spam, split 67:33",
        [("Logistic regression on counts", logistic, "98.8%"), ("`rnn`", rnn, "99.4%")],
        "Copies are removed, and near-copies stay on one side of the split.",
        "The network trains on four fifths of the training part. The rest picks its best epoch.",
    )


def deepspamnet() -> None:
    mail = pa.concat_tables(table(name) for name in ("enron", "spamassassin"))
    drawn = np.random.default_rng(0).permutation(len(mail))[: None if IS_FULL else REDUCED_MESSAGES]
    source, reduced = written("mail", mail.take(drawn), 1), [] if IS_FULL else ["reduced"]
    published = {
        "learned": {"cnn-lstm": 94.8, "lstm": 94.7, "cnn": 94.5, "rnn": 94.0, "nbow": 92.7},
        "word2vec": {"cnn-lstm": 95.9},
        "fasttext": {"cnn-lstm": 95.9},
    }

    def rows() -> Iterable[tuple[str, dict, str]]:
        for embedding, figures in published.items():
            own = [] if embedding == "learned" else [f"deepspamnet-{embedding}"]
            chosen = presets("deepspamnet-networks", *own, *reduced)
            found = _run(source, *chosen, "--methods", ",".join(figures))
            yield from ((f"`{n}`, {embedding}", found[n], f"{figures[n]}%") for n in figures)

    _table(
        "DeepSpamNet (2021): Enron with SpamAssassin, split 70:30",
        rows(),
        "Copies are removed, and SpamAssassin's mail is read without its headers.",
        *(
            f"Reduced: {REDUCED_MESSAGES:,} messages, 100 words of each, and 3 epochs, not 100."
            for _ in reduced
        ),
    )


def enron() -> None:
    names = "dense", "lstm", "bilstm"
    methods = ",".join(f"{PAPERS}/enron-{name}.toml" for name in names)
    found = _run("enron", "--methods", methods, *FOLD_0)
    _table(
        "The study of three networks: Enron",
        ((f"`{name}`", found[f"enron-{name}"], "Above 96%") for name in names),
        "Copies are removed, and fold 0 is the test part.",
        "The text gives no width for the LSTMs, so we take 20.",
    )


def joint() -> None:
    inputs = [f"{name}={path}" for name, path in sources().items()]
    methods = ",".join(f"{PAPERS}/joint-{name}.toml" for name in ("spam", "fraud", "lstm"))
    reduced = [] if IS_FULL else ["--set=network.max_words=100"]
    found = _run(inputs, *presets("joint-experiment"), "--methods", methods, *reduced)
    _table(
        "Baccouche et al. (2020): comments and fraud mail",
        [
            ("The spam model, on comments", found["joint-spam on spam"], "83%"),
            ("The fraud model, on mail", found["joint-fraud on fraud"], "96%"),
            ("The joint model, on comments", found["joint-lstm, own output on spam"], "93%"),
            ("The joint model, on mail", found["joint-lstm, own output on fraud"], "99%"),
        ],
        "The legitimate mail is ours, from Enron and SpamAssassin.",
        "word2vec is trained on the corpus, where the paper's is pretrained.",
        "All share one 90:10 split, are judged at 0.5, and are tested on true labels only.",
        *("Reduced: 100 words of each message, not 150 to 400." for _ in reduced),
    )


def _spambase() -> Path:
    """It has no text, so each row becomes a shuffled message with its frequencies.

    Words that occur once stand for all the others. The vocabulary drops them.
    """
    rows = np.loadtxt(unpacked("spambase") / "spambase.data", delimiter=",")
    rows, random = np.unique(rows, axis=0), np.random.default_rng(0)
    names = np.array([f"w{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(54)])

    def text(percentages: np.ndarray) -> str:
        words = np.repeat(names, np.ceil(percentages * WORDS_IN_A_MESSAGE / 100).astype(int))
        letters = random.integers(97, 123, (max(WORDS_IN_A_MESSAGE - len(words), 1), 12), np.uint8)
        return " ".join(random.permutation([*words, *letters.view("S12")[:, 0].astype(str)]))

    messages = {"text": list(map(text, rows[:, :54])), "label": rows[:, -1].astype(int)}
    pq.write_table(pa.table(messages), path := SCRATCH / "spambase.parquet")
    return path


def sgnn() -> None:
    contest = "--methods", f"{PAPERS}/sgnn.toml,cnn"
    plain = "cleaning.stemming=false", "cleaning.stop_words=keep", "network.max_words=300"
    mail = ["enron"] if IS_FULL else [enron_sample(), "--set=vocabulary.size=5000"]
    runs = {
        "Enron": (*mail, *FOLD_0),
        "Spambase": (_spambase(), *(f"--set={one}" for one in plain)),
    }

    def rows() -> Iterable[tuple[str, dict, str]]:
        for corpus, arguments in runs.items():
            found = _run(*arguments, *contest)
            yield f"`sgnn` on {corpus}", found["sgnn"], "Over 3 points above the CNN"
            yield f"`cnn` on {corpus}", found["cnn"], ""

    _table(
        "Pan et al. (2022): the semantic graph network",
        rows(),
        "Edges run one way into messages, and `cnn` is at our defaults.",
        "Spambase has no text, so each row becomes a shuffled message with its 54 frequencies.",
        "TREC needs a usage agreement, and is left out.",
        *([] if IS_FULL else ["Reduced: a quarter of Enron's training part, and 5,000 terms."]),
    )


if __name__ == "__main__":
    sections = tft_idf, ling_spam, deepspamnet, enron, joint, sgnn
    main({section.__name__.replace("_", "-"): section for section in sections})
