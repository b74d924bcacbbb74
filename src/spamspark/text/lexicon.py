"""Word lists: English lemmas and spellings, chat slang, and the names of emoji."""

import functools
import gzip
import json
import unicodedata
from importlib import resources

EMOJI_BLOCKS = range(0x2300, 0x2400), range(0x2600, 0x2C00), range(0x1F300, 0x1FB00)


@functools.cache
def _spacy_table(name: str) -> dict[str, str]:
    """An English table of `spacy-lookups-data`, less the entries that are not single words."""
    packed = resources.files("spacy_lookups_data").joinpath(f"data/en_{name}.json.gz").read_bytes()
    entries = json.loads(gzip.decompress(packed)).items()
    return {word: to for word, to in entries if (word + to).isalpha() and (word + to).islower()}


def lemmas() -> dict[str, str]:
    return _spacy_table("lemma_lookup")


def spellings() -> dict[str, str]:
    """The usual spelling of each variant: `colour` is `color`."""
    return _spacy_table("lexeme_norm")


@functools.cache
def slang() -> dict[str, str]:
    lines = resources.files(__package__).joinpath("slang.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {word: meaning for meaning, words in rows for word in words.split()}


@functools.cache
def emoji_names() -> dict[str, str]:
    symbols = (chr(point) for block in EMOJI_BLOCKS for point in block)
    return {
        symbol: unicodedata.name(symbol).lower().replace("-", " ")
        for symbol in symbols
        if unicodedata.category(symbol) == "So"
    }
