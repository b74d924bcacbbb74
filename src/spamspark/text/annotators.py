"""Spark NLP's annotators, run once over distinct words instead of over every message."""

import functools
import gzip
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import resources
from pathlib import Path

from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spamspark.errors import UserError


@functools.cache
def lexicon(name: str) -> dict[str, str]:
    """An English table of `spacy-lookups-data`, less the entries that are not single words."""
    packed = resources.files("spacy_lookups_data").joinpath(f"data/en_{name}.json.gz").read_bytes()
    entries = json.loads(gzip.decompress(packed)).items()
    return {word: to for word, to in entries if (word + to).isalpha() and (word + to).islower()}


@contextmanager
def _dictionaries() -> Iterator[tuple[str, str]]:
    """Spark NLP reads dictionaries from files: one of spelling variants, and one of lemmas."""
    inflections = defaultdict(list)
    for word, lemma in lexicon("lemma_lookup").items():
        inflections[lemma].append(word)
    with tempfile.TemporaryDirectory() as folder:
        variants, lemmas = Path(folder, "variants.txt"), Path(folder, "lemmas.txt")
        lines = (f"{word},{usual}\n" for word, usual in lexicon("lexeme_norm").items())
        variants.write_text("".join(lines), "utf-8")
        lines = (f"{lemma}:{','.join(words)}\n" for lemma, words in inflections.items())
        lemmas.write_text("".join(lines), "utf-8")
        yield variants.as_uri(), lemmas.as_uri()


def annotators(spark: SparkSession) -> PipelineModel:
    """From `word` to the annotations `lemma`, and `kept`, which lacks stop words."""
    with redirect_stdout(None):
        from sparknlp import annotator, base
    try:
        documents = base.DocumentAssembler().setInputCol("word").setOutputCol("document")
    except TypeError:
        raise UserError(
            "This Spark session lacks the Spark NLP jars. Start it with `spark.jars` set to "
            "','.join(spamspark.spark_nlp_jars())."
        ) from None
    with _dictionaries() as (variants, lemmas):
        stages = [
            documents,
            annotator.Tokenizer().setInputCols("document").setOutputCol("token"),
            annotator.Normalizer()
            .setInputCols("token")
            .setOutputCol("usual")
            .setCleanupPatterns([r"[^\p{L}\p{M}]"])
            .setSlangDictionary(variants, ","),
            annotator.Lemmatizer()
            .setInputCols("usual")
            .setOutputCol("lemma")
            .setDictionary(lemmas, ":", ","),
            annotator.StopWordsCleaner().setInputCols("lemma").setOutputCol("kept"),
        ]
        return Pipeline(stages=stages).fit(spark.range(1).select(F.lit("a").alias("word")))


def clean_forms(words: DataFrame) -> DataFrame:
    """Add each `word`'s clean `term`, and whether it says anything about the topic."""
    annotated = annotators(words.sparkSession).transform(words)
    is_word = F.col("word").rlike(r"^[\p{L}\p{M}]+$") & (F.size("lemma") == 1)
    has_meaning = F.col("word").rlike(r"[\p{L}\p{N}\p{Sc}\p{So}]")
    return annotated.select(
        *words.columns,
        F.when(is_word, F.col("lemma.result")[0]).otherwise(F.col("word")).alias("term"),
        F.when(is_word, F.size("kept") > 0).otherwise(has_meaning).alias("topical"),
    )
