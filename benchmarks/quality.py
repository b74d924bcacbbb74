"""Errors over the five folds of each corpus, beside the peers. See docs/benchmarks.md."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import peers
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import SCRATCH, main, messages_in, show, spark, table, unpacked
from sklearn.metrics import roc_auc_score, roc_curve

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


def fold_models(messages: pa.Table) -> list[Classifier]:
    path = SCRATCH / "folds.parquet"
    pq.write_table(messages, path, row_group_size=4096)
    frame = spark().read.parquet(str(path))
    return [SpamClassifier().fit(frame.where(frame.fold != fold)).classifier for fold in range(5)]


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


@cache
def our_results(name: str) -> tuple[np.ndarray, np.ndarray]:
    return held_out(fold_models(table(name)), table(name))


def ratio(best: dict[str, int]) -> float:
    ours = [errors(our_results(name)[0], table(name)["label"].to_numpy()) for name in best]
    return float(np.exp(np.log(np.divide(ours, list(best.values()))).mean()))


def linear() -> None:
    def rows() -> Iterator[list[object]]:
        for name, best in RECORDED_BEST.items():
            labels, (scores, flagged) = table(name)["label"].to_numpy(), our_results(name)
            rates = (f"{flagged[labels == label].mean():.2%}" for label in (1, 0))
            yield [name, errors(scores, labels), best, missed_area(scores, labels), *rates]

    header = ["Corpus", "Errors", "Best recorded peer", "1 - AUC", "Spam caught", "Ham flagged"]
    show("`linear`; the last two columns are for the verdict `spam`", header, rows())
    print(f"\nError ratio against the best recorded peer: {ratio(RECORDED_BEST):.3f}")


def against_peers() -> None:
    best = {}

    def rows() -> Iterator[list[object]]:
        for name, recorded in RECORDED_BEST.items():
            texts, labels, folds = (
                table(name)[key].to_numpy() for key in ("text", "label", "fold")
            )
            scores = np.zeros(len(texts))
            for fold in range(5):
                model = peers.fasttext_fit(texts[folds != fold], labels[folds != fold])
                scores[folds == fold] = peers.fasttext_scores(model, texts[folds == fold])
            theirs = [
                errors(scores, labels),
                peers.svm_errors(texts, labels, folds, ngram_range=(1, 2)),
                peers.svm_errors(texts, labels, folds, analyzer="char_wb", ngram_range=(2, 5)),
            ]
            best[name] = min(recorded, *theirs)
            yield [name, errors(our_results(name)[0], labels), *theirs]

    show(
        "Errors in this run",
        ["Corpus", "`linear`", "fastText", "Word SVM", "Character SVM"],
        rows(),
    )
    print(f"\nError ratio against the best peer, recorded or in this run: {ratio(best):.3f}")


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
    main({"linear": linear, "peers": against_peers, "mail": raw_mail})
