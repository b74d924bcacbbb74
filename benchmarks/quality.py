"""Errors over the five folds of each corpus, beside the peers. See docs/benchmarks.md."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import peers
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import SCRATCH, compared, main, messages_in, show, spark, table, unpacked
from sklearn.metrics import roc_auc_score, roc_curve
from workloads import written

from spamspark import SpamClassifier
from spamspark.scoring.classifier import Classifier

# The fewest errors that any peer has been recorded making. A peer's worse run does not count.
RECORDED_BEST = {
    "sms": 46,
    "youtube": 57,
    "lingspam": 12,
    "spamassassin": 59,
    "enron": 230,
    "sms-indonesian": 23,
}


def fold_models(messages: pa.Table, method: str = "linear") -> list[Classifier]:
    path = SCRATCH / "folds.parquet"
    pq.write_table(messages, path, row_group_size=4096)
    frame = spark().read.parquet(str(path))
    trainer = SpamClassifier(method=method)
    return [trainer.fit(frame.where(frame.fold != fold)).classifier for fold in range(5)]


def held_out(models: list[Classifier], messages: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Each message's score from the model that lacks its fold, and whether its verdict is spam."""
    scores, flagged = np.zeros(len(messages)), np.zeros(len(messages), bool)
    for fold, model in enumerate(models):
        rows = messages["fold"].to_numpy() == fold
        scored = model.score(messages.filter(rows))
        scores[rows], flagged[rows] = scored["score"], pc.equal(scored["verdict"], "spam")
    return scores, flagged


def errors(scores: np.ndarray, labels: np.ndarray) -> int:
    return int(((scores >= 0.5) != labels).sum())


def missed_area(scores: np.ndarray, labels: np.ndarray) -> str:
    return f"{1 - roc_auc_score(labels, scores):.3%}"


def recall_at_budget(scores: np.ndarray, labels: np.ndarray) -> str:
    """At the cut, chosen in hindsight, that flags 0.1% of the ham."""
    flagged, caught, _ = roc_curve(labels, scores, drop_intermediate=False)
    return f"{caught[flagged <= 0.001].max():.2%}"


def error_ratio(counts: list[int]) -> str:
    return f"{np.exp(np.log(np.divide(counts, list(RECORDED_BEST.values()))).mean()):.3f}"


def ours(method: str) -> None:
    def rows() -> Iterator[list[object]]:
        counts = []
        for name, best in RECORDED_BEST.items():
            labels = table(name)["label"].to_numpy()
            scores, flagged = held_out(fold_models(table(name), method), table(name))
            counts.append(errors(scores, labels))
            ranking = missed_area(scores, labels), recall_at_budget(scores, labels)
            rates = (f"{flagged[labels == label].mean():.2%}" for label in (1, 0))
            yield [name, counts[-1], best, *ranking, *rates]
        yield ["Error ratio", error_ratio(counts)]

    header = ["Corpus", "Errors", "Best recorded peer", "1 - AUC", "Recall at 0.1%"]
    show(f"`{method}`", [*header, "Spam caught", "Ham flagged"], rows())


def _peers(title: str, counters: dict[str, peers.ErrorCounter]) -> None:
    def rows() -> Iterator[list[object]]:
        counts = []
        for name in RECORDED_BEST:
            columns = [table(name)[key].to_numpy() for key in ("text", "label", "fold")]
            counts.append([count(*columns) for count in counters.values()])
            yield [name, *counts[-1]]
        yield ["Error ratio", *map(error_ratio, zip(*counts, strict=True))]

    show(title, ["Corpus", *counters], rows())


def svms() -> None:
    words = partial(peers.svm_errors, ngram_range=(1, 2))
    characters = partial(peers.svm_errors, analyzer="char_wb", ngram_range=(2, 5))
    _peers("Errors of the SVMs", {"Word SVM": words, "Character SVM": characters})


def learners() -> None:
    counters = {"fastText": peers.fasttext_errors, "Vowpal Wabbit": peers.vw_errors}
    counters |= {f"{name}, tokenised": peers.tokenised(own) for name, own in counters.items()}
    _peers("Errors of the fast learners", counters)


def _in_order_of_arrival(name: str) -> pa.Table:
    """`time` runs from 0 to 1 within each class of each mailbox or video.

    By the calendar, nearly all of Enron's ham comes before its spam.
    """
    if name == "enron":
        messages = table(name).to_pandas()
        parts = messages["id"].str.extract(r"(?P<box>\w+)/\w+/\d+\.(?P<date>[\d-]+)")
    else:
        raw = messages_in(unpacked(name), "date", "source").to_pandas().dropna(subset="date")
        messages = raw.drop(columns=["date", "source"])
        parts = raw[["date"]].assign(box=raw["source"] if name == "youtube" else "")
    ranks = parts.groupby([parts["box"], messages["label"]])["date"].rank("first", pct=True)
    return pa.Table.from_pandas(messages.assign(time=ranks), preserve_index=False)


def future() -> None:
    def rows() -> Iterator[list[object]]:
        split = "--split", "time", "--split-column", "time"
        for name in ("youtube", "spamassassin", "enron"):
            source = written(f"dated {name}", _in_order_of_arrival(name), 1)
            for row in compared(source, "--methods", "linear,ensemble,classical", *split):
                rates = (f"{row[figure]:.2%}" for figure in ("spam_caught", "ham_flagged"))
                sizes = f"{row['tested']:,}", f"`{row['name']}`", row["errors"]
                yield [name, *sizes, f"{1 - row['auc']:.3%}", *rates]

    header = ["Corpus", "Tested", "Method", "Errors", "1 - AUC", "Spam caught", "Ham flagged"]
    show("Trained on the first four fifths, tested on the last", header, rows())


def raw_mail() -> None:
    root, bare = unpacked("spamassassin"), table("spamassassin")
    parsed = messages_in(root)
    mail = parsed.take(pc.index_in(bare["id"], parsed["id"].combine_chunks()))
    mail = mail.append_column("fold", bare["fold"])
    labels, folds = bare["label"].to_numpy(), bare["fold"].to_numpy()
    files = np.array([root / name for name in bare["id"].to_pylist()])
    theirs = np.zeros(len(files))
    for fold in range(5):
        database = SCRATCH / f"bogofilter-{fold}"
        peers.bogofilter_fit(database, files[folds != fold], labels[folds != fold])
        theirs[folds == fold] = peers.bogofilter_scores(database, files[folds == fold])
    on_mail, on_text = fold_models(mail), fold_models(bare)
    results = {
        "bogofilter": theirs,
        "`linear`": held_out(on_mail, mail)[0],
        "`linear` trained on raw mail, scoring bare text": held_out(on_mail, bare)[0],
        "`linear` trained on bare text, scoring raw mail": held_out(on_text, mail)[0],
    }

    def fewest(scores: np.ndarray) -> int:
        flagged, caught, _ = roc_curve(labels, scores)
        return round(min(flagged * (labels == 0).sum() + (1 - caught) * labels.sum()))

    rows = (
        [name, errors(s, labels), fewest(s), missed_area(s, labels)] for name, s in results.items()
    )
    show(
        "Raw SpamAssassin mail",
        ["Filter", "Errors", "At the best cut in hindsight", "1 - AUC"],
        rows,
    )


if __name__ == "__main__":
    sections = {method: partial(ours, method) for method in ("linear", "ensemble")}
    main(sections | {"future": future, "mail": raw_mail, "learners": learners, "svms": svms})
