"""The cleaning steps that work word by word, and so need only see each distinct word once."""

import re
import string
import unicodedata
from collections.abc import Mapping

from pyspark.sql import SparkSession

from spamspark.settings.methods import CleaningSettings
from spamspark.text import lexicon
from spamspark.text.annotators import annotate, corrections

LONGEST_WORD = 40
# A word in this many messages is taken to be spelled as its writers meant it.
WELL_ATTESTED = 5
SHORTEST_CORRECTED = 5  # nearly every shorter string is one edit from some word


def related_words(seen: Mapping[str, int], settings: CleaningSettings) -> set[str]:
    """Words that training may lack, and that must be cleaned alike when they are first met."""
    words = set[str]()
    tables = [lexicon.lemmas()] if settings.lemmas or settings.stemming else []
    for table in tables + ([lexicon.spellings()] if settings.lemmas else []):
        roots = {table.get(word, word) for word in (*seen, *words)}
        words |= {word for pair in table.items() if pair[1] in roots for word in pair}
    if settings.slang:
        words.update(lexicon.slang())
    if settings.emoji:
        words.update(lexicon.emoji_names())
    if settings.numbers != "shape":
        words.update("0" * digits for digits in range(1, LONGEST_WORD + 1))
    if settings.punctuation == "remove":
        words.update(string.punctuation)
    return words


def _corrected(spark: SparkSession, messages: Mapping[str, int]) -> dict[str, str]:
    english = {word for pair in lexicon.lemmas().items() for word in pair} | set(lexicon.slang())
    words = {word: count for word, count in messages.items() if word.isascii() and word.isalpha()}
    good = {w: n for w, n in words.items() if n >= WELL_ATTESTED or (n and w in english)}
    doubtful = [
        word
        for word in words
        if word not in good and word not in english and len(word) >= SHORTEST_CORRECTED
    ]
    # Spark NLP prefers the word that it has read most often.
    listed = [word for word, count in good.items() for _ in range(count.bit_length())]
    return corrections(spark, doubtful, listed) if doubtful and listed else {}


def _is_letters(text: str) -> bool:
    letters = text.replace(" ", "")
    return letters.isalpha() or {unicodedata.category(one)[0] for one in letters} in (
        {"L", "M"},
        {"M"},
    )


def _is_punctuation(term: str) -> bool:
    kind = unicodedata.category(term[0])
    return len(term) == 1 and kind[0] not in "LMN" and kind not in ("Sc", "So")


def clean_forms(
    spark: SparkSession, messages: Mapping[str, int], settings: CleaningSettings
) -> dict[str, list[tuple[str, bool]]]:
    """The terms that each word becomes, each with whether it is topical.

    `messages` says how many training messages hold each word.
    """
    replaced = _corrected(spark, messages) if settings.spelling else {}
    replaced |= lexicon.emoji_names() if settings.emoji else {}
    texts = {word: replaced.get(word, word) for word in messages}
    if settings.numbers != "shape":
        digit = "0" if settings.numbers == "mark" else ""
        texts = {word: re.sub("0+", digit, text) for word, text in texts.items()}
    annotated = {}
    if settings.uses_spark_nlp and (letters := sorted(filter(_is_letters, set(texts.values())))):
        annotated = annotate(spark, letters, settings)

    def presence(term: str, is_stop_word: bool) -> str:
        if is_stop_word:
            return settings.stop_words
        return settings.punctuation if _is_punctuation(term) else "keep"

    def terms_of(text: str) -> list[tuple[str, bool]]:
        found = annotated.get(text) or [(term, False) for term in text.split()]
        places = ((term, presence(term, is_stop_word)) for term, is_stop_word in found)
        return [(term, place == "keep") for term, place in places if place != "remove"]

    return {word: terms_of(text) for word, text in texts.items()}
