"""Spark NLP's annotators, run once over distinct words instead of over every message."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spamspark.errors import UserError
from spamspark.settings.methods import CleaningSettings
from spamspark.text.lexicon import lemmas, slang, spellings


def _first_stages() -> tuple[Any, list[Any]]:
    """The module of annotators, and the stages that cut `text` into tokens."""
    with redirect_stdout(None):
        from sparknlp import annotator, base
    try:
        documents = base.DocumentAssembler().setInputCol("text").setOutputCol("document")
    except TypeError:
        raise UserError(
            "This Spark session lacks the Spark NLP jars. Start it with `spark.jars` set to "
            "','.join(spamspark.spark_nlp_jars())."
        ) from None
    return annotator, [documents, annotator.Tokenizer()]


def _chain(stages: list[Any], outputs: list[str]) -> Pipeline:
    """Feed each annotator from the one before."""
    for before, stage, output in zip(stages, stages[1:], outputs, strict=False):
        stage.setInputCols(before.getOutputCol()).setOutputCol(output)
    return Pipeline(stages=stages)


@contextmanager
def _dictionary(lines: Iterable[str]) -> Iterator[str]:
    """Spark NLP reads dictionaries from files."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
        yield Path(folder, "words.txt").as_uri()


def _frame(spark: SparkSession, texts: Sequence[str]) -> DataFrame:
    """One row for each text. They travel as one string for each core, which is far quicker."""
    parts = min(spark.sparkContext.defaultParallelism, 8)
    joined = [("\n".join(texts[start::parts]),) for start in range(parts) if texts[start:]]
    return spark.createDataFrame(joined, "all string").select(
        F.explode(F.split("all", "\n")).alias("text")
    )


def annotators(spark: SparkSession, settings: CleaningSettings) -> PipelineModel:
    """From `text` to the annotations `lemma`, `kept`, which lacks stop words, and `term`."""
    annotator, stages = _first_stages()
    usual = (spellings() if settings.lemmas else {}) | (slang() if settings.slang else {})
    inflections = defaultdict(list)
    for word, lemma in lemmas().items() if settings.lemmas else ():
        inflections[lemma].append(word)
    with (
        _dictionary(f"{word},{written}" for word, written in usual.items()) as usual_file,
        _dictionary(f"{to}:{','.join(words)}" for to, words in inflections.items()) as lemma_file,
    ):
        normaliser = annotator.Normalizer().setCleanupPatterns([r"[^\p{L}\p{M}]"])
        stages += [normaliser.setSlangDictionary(usual_file, ",")]
        stages += [annotator.Lemmatizer().setDictionary(lemma_file, ":", ",")]
        stages += [annotator.Stemmer()] if settings.stemming else []
        _chain(stages, ["token", "usual", "lemma", "stem"])
        stages += [annotator.StopWordsCleaner().setInputCols("lemma").setOutputCol("kept")]
        return Pipeline(stages=stages).fit(spark.range(1).select(F.lit("a").alias("text")))


def annotate(
    spark: SparkSession, texts: Sequence[str], settings: CleaningSettings
) -> dict[str, list[tuple[str, bool]]]:
    """The terms of each text of letters and spaces, each with whether it is a stop word."""
    annotated = annotators(spark, settings).transform(_frame(spark, texts))
    term = "stem" if settings.stemming else "lemma"
    rows = annotated.select("text", f"{term}.result", "lemma.result", "kept.result").collect()
    return {
        text: [(term, lemma not in kept) for term, lemma in zip(terms, found, strict=True)]
        for text, terms, found, kept in rows
    }


def corrections(
    spark: SparkSession, doubtful: Sequence[str], good: Sequence[str]
) -> dict[str, str]:
    """Each doubtful word's correction: of the good words one edit away, the most often listed."""
    annotator, stages = _first_stages()
    checker = annotator.SymmetricDeleteApproach().setMaxEditDistance(1)
    model = _chain([*stages, checker], ["token", "checked"]).fit(_frame(spark, good))
    rows = model.transform(_frame(spark, doubtful)).select("text", "checked.result").collect()
    known = set(good)
    return {word: found[0] for word, found in rows if len(found) == 1 and found[0] in known}
