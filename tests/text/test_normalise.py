import html
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import features

from spamspark.text.normalise import normalise
from spamspark.text.tokens import tokenise


def normalised(text):
    return normalise(pa.array([text], pa.string()))[0].as_py()


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("fr\u200be\u00ade\u2060", "free"),
        ("f\u200dr\ufe0fee", "free"),
        ("fr\u0435\u0435", "free"),
        ("\u0420\u0410Y\u0420\u0410L", "paypal"),
        ("\u0441\u043e\u0440\u0443 watches", "copy watches"),
        ("bοnus", "bonus"),
        ("пpивeт", "привет"),
        ("f r e e", "free"),
        ("f.r.e.e!", "free!"),
        ("w-i-n", "win"),
        ("f r e e  m o n e y", "free money"),
        ("fr33", "free"),
        ("v1agra", "viagra"),
        ("0nline c4sh", "online cash"),
        ("ｆｒｅｅ", "free"),
        ("𝐟𝐫𝐞𝐞", "free"),
        ("ꜰʀᴇᴇ", "free"),
        ("🅵🆁🅴🅴", "free"),
        ("f\u0336r\u0336e\u0336e\u0336", "free"),
        ("\u201cit\u2019s\xa0free\u201d", '"it\'s free"'),
        ("&#102;r&#x65;e", "free"),
    ],
)
def test_a_disguised_word_has_the_plain_words_features(disguised, plain):
    assert normalised(disguised) == plain
    assert features(f"get {disguised} today") == features(f"get {plain} today")


@pytest.mark.parametrize(
    "honest",
    [
        "příliš žluťoučký kůň a i v lese",
        "привет, а я в москве, сор и роса",
        "я купил iphone у него",
        "ışık çok güzel, değil mi?",
        "καλημέρα, το καφέ",
        "免费领取 你好",
        "สวัสดีครับ",
        "नमस्ते दुनिया",
        "می\u200cخواهم",
        "👨\u200d👩\u200d👧 ❤\ufe0f",
        "mp3 b4 gr8 10mins 150p win7 2nd a4f81c 555-0100 1 2 3 4",
        "r&d; a&b &unknown; &#; &",
    ],
)
def test_honest_text_is_left_alone(honest):
    assert normalised(honest) == honest


def test_decomposed_hangul_is_composed():
    assert normalised(unicodedata.normalize("NFD", "무료 상품권")) == "무료 상품권"


def test_turkish_capital_i_needs_no_extra_dot():
    assert normalised("İstanbul") == "istanbul"


@given(
    st.lists(st.text("abcXYZéÜñŽßﬁＡ", min_size=2, max_size=6), max_size=6),
    st.sampled_from(["NFC", "NFD"]),
)
def test_folding_agrees_with_the_standard_library(words, form):
    text = "\t \r\n".join(words)
    expected = " ".join(unicodedata.normalize("NFKC", word).casefold() for word in words)
    assert normalised(unicodedata.normalize(form, text)) == expected


def test_entities_agree_with_the_standard_library():
    text = "it&#39;s &lt;b&gt; &amp; &quot;so&quot; &pound;5 &#x1f600;"
    assert normalised(text) == html.unescape(text)


@given(st.lists(st.one_of(st.none(), st.text()), max_size=8))
def test_a_row_does_not_depend_on_its_neighbours(texts):
    together = normalise(pa.array(["padding", *texts], pa.string())[1:])
    together.validate(full=True)
    assert together.to_pylist() == [normalised(text) for text in texts]


@given(st.binary(max_size=40))
def test_bytes_that_are_not_utf8_stay_inside_their_row(data):
    buffers = pa.array([data, b"end"]).buffers()
    broken = pa.Array.from_buffers(pa.string(), 2, buffers)
    assert normalise(broken)[1].as_py() == "end"
    assert np.diff(tokenise(broken).offsets)[1] == 1


@given(st.text("ab9 é,!£", max_size=30))
def test_tokens_agree_with_a_regular_expression(text):
    expected = re.findall(r"\w+|\S", re.sub(r"\d", "0", normalised(text)))
    assert tokenise(pa.array([text]))[0].as_py() == expected


def test_unspaced_scripts_are_split_into_characters():
    assert tokenise(pa.array(["免费abc领", None])).to_pylist() == [["免", "费", "abc", "领"], []]
