"""The tools that spamspark is compared with, each set up as its users would."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import IDF, HashingTF, RegexTokenizer
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame

_LINE_BREAKS = str.maketrans("\r\n", "  ")
_VW_SYNTAX = str.maketrans("\r\n|:", "    ")
VW_OPTIONS = "--quiet -b 20 --ngram 2 --loss_function logistic --link logistic"
VW_OPTIONS += " --passes 10 --holdout_off"
ErrorCounter = Callable[[np.ndarray, np.ndarray, np.ndarray], int]  # of texts, labels and folds


def _recipe(*to_words: Any) -> Pipeline:
    counts = HashingTF(inputCol="words", outputCol="counts")
    weights = IDF(inputCol="counts", outputCol="features")
    return Pipeline(stages=[*to_words, counts, weights, LogisticRegression(regParam=0.01)])


def mllib_fit(frame: DataFrame) -> PipelineModel:
    return _recipe(RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+")).fit(frame)


def mllib_scores(model: PipelineModel, frame: DataFrame) -> DataFrame:
    return model.transform(frame).select("id", vector_to_array("probability")[1].alias("score"))


def spark_nlp_fit(frame: DataFrame) -> PipelineModel:
    """The same recipe, with Spark NLP's tokeniser and normaliser in front."""
    from sparknlp.annotator import Normalizer, Tokenizer
    from sparknlp.base import DocumentAssembler, Finisher

    return _recipe(
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        Tokenizer().setInputCols("document").setOutputCol("token"),
        Normalizer().setInputCols("token").setOutputCol("normal").setLowercase(True),
        Finisher().setInputCols("normal").setOutputCols("words"),
    ).fit(frame)


def fasttext_line(text: str) -> str:
    return text.lower().translate(_LINE_BREAKS)


def fasttext_fit(texts: Sequence[str], labels: Sequence[int]) -> Any:
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for at in np.random.default_rng(0).permutation(len(texts)):
            file.write(f"__label__{labels[at]} {fasttext_line(texts[at])}\n")
        file.flush()
        settings = {"wordNgrams": 2, "dim": 16, "epoch": 25, "lr": 1.0, "thread": 2, "verbose": 0}
        return fasttext.train_supervised(file.name, **settings)


def fasttext_scores(model: Any, texts: Iterable[str]) -> np.ndarray:
    labels, chances = model.predict(list(map(fasttext_line, texts)))
    chance = np.concatenate(chances)
    return np.where([label[0] == "__label__1" for label in labels], chance, 1 - chance)


def vw_line(text: str) -> str:
    return "| " + text.lower().translate(_VW_SYNTAX)


def vw_fit(texts: Sequence[str], labels: Sequence[int], path: Path, rate: float = 5) -> None:
    from vowpalwabbit import Workspace

    with tempfile.TemporaryDirectory() as folder:
        order = np.random.default_rng(0).permutation(len(texts))
        lines = (f"{2 * labels[at] - 1} {vw_line(texts[at])}\n" for at in order)
        Path(folder, "data").write_text("".join(lines), "utf-8")
        Workspace(f"{VW_OPTIONS} -l {rate} -d {folder}/data -c -f {path}").finish()


def _errors(scores_of: Callable[..., Any], *columns: np.ndarray) -> int:
    """`scores_of` takes the training texts, their labels and the test texts."""
    (texts, labels, folds), errors = columns, 0
    for test in (folds == fold for fold in np.unique(folds)):
        scores = np.array(scores_of(texts[~test], labels[~test], texts[test]))
        errors += int(((scores >= 0.5) != labels[test]).sum())
    return errors


def fasttext_errors(*columns: np.ndarray) -> int:
    return _errors(lambda *own: fasttext_scores(fasttext_fit(*own[:2]), own[2]), *columns)


def vw_errors(*columns: np.ndarray) -> int:
    """At whichever learning rate does best on the test folds."""

    def scores(rate: float, texts: np.ndarray, labels: np.ndarray, test: np.ndarray) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            vw_fit(texts, labels, Path(folder, "model"), rate)
            return _scorer.__wrapped__("Vowpal Wabbit", f"{folder}/model")(test)

    return min(_errors(functools.partial(scores, rate), *columns) for rate in (0.5, 2, 5))


def tokenised(count: ErrorCounter) -> ErrorCounter:
    """Both tools split at blanks alone, so their guides set punctuation apart first."""

    def apart(text: str) -> str:
        return re.sub(r"\d", "0", re.sub(r"[^\w\s]", r" \g<0> ", text))

    return lambda texts, *rest: count(np.array(list(map(apart, texts)), object), *rest)


@functools.cache
def _scorer(kind: str, path: str) -> Callable[[list[str]], Any]:
    """Loaded once in each Python worker."""
    if kind == "fastText":
        import fasttext

        return functools.partial(fasttext_scores, fasttext.load_model(path))
    from vowpalwabbit import Workspace

    model = Workspace(f"--quiet -t -i {path}")
    return lambda texts: [model.predict(vw_line(text)) for text in texts]


def in_map_in_arrow(kind: str, path: Path, frame: DataFrame) -> DataFrame:
    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            scores = pa.array(_scorer(kind, str(path))(batch["text"].to_pylist()), pa.float32())
            yield pa.record_batch([batch["id"], scores], ["id", "score"])

    return frame.select("id", "text").mapInArrow(score, "id string, score float")


def svm_errors(texts: Sequence[str], labels: np.ndarray, folds: np.ndarray, **features: Any) -> int:
    """TF-IDF and LinearSVC, at whichever of three settings does best on the test folds."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.svm import LinearSVC

    counts = CountVectorizer(dtype=np.float32, **features).fit_transform(texts)
    errors = dict.fromkeys((0.5, 1.0, 10.0), 0)
    for fold in np.unique(folds):
        test = folds == fold
        known = counts[:, counts[~test].getnnz(axis=0) > 0]
        weights = TfidfTransformer(sublinear_tf=True).fit(known[~test]).transform(known)
        for c in errors:
            model = LinearSVC(C=c, dual=True).fit(weights[~test], labels[~test])
            errors[c] += int((model.predict(weights[test]) != labels[test]).sum())
    return min(errors.values())


def _bogofilter(database: Path, option: str, files: Iterable[Path]) -> str:
    command = ["bogofilter", "-d", str(database), "-b", option]
    listed = "".join(f"{file}\n" for file in files)
    done = subprocess.run(command, input=listed, capture_output=True, text=True, check=False)
    if done.returncode > 2:  # 0, 1 and 2 are its verdicts
        raise RuntimeError(done.stderr)
    return done.stdout


def bogofilter_fit(database: Path, files: np.ndarray, labels: np.ndarray) -> None:
    database.mkdir()
    _bogofilter(database, "-n", files[labels == 0])
    _bogofilter(database, "-s", files[labels == 1])


def bogofilter_scores(database: Path, files: Iterable[Path]) -> np.ndarray:
    return np.array(re.findall(r"(\S+)\n", _bogofilter(database, "-TT", files)), float)
