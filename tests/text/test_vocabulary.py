import pyarrow as pa
import pytest

from spamspark.config import combine
from spamspark.errors import UserError
from spamspark.text.vocabulary import UNKNOWN
from spamspark.text.vocabulary_fit import fit_vocabulary


def frame_of(spark, texts):
    return spark.createDataFrame([(text,) for text in texts], "text string")


def fitted(spark, texts, **cleaning):
    settings = combine({"method": "tfidf", "cleaning": cleaning})
    return fit_vocabulary(frame_of(spark, texts), settings.cleaning, settings.vocabulary)


@pytest.fixture(scope="module")
def vocabulary(spark):
    texts = [
        "The prizes were claimed!",
        "the prize, claiming 500!",
        "привет colour",
        "привет color once",
    ]
    return fitted(spark, texts)


def terms(vocabulary, text):
    numbers = vocabulary.encode(pa.array([text]))[0].as_py()
    return [None if n == UNKNOWN else vocabulary.terms[n].as_py() for n in numbers]


def test_spark_nlp_maps_words_to_lemmas_and_usual_spellings(vocabulary):
    assert terms(vocabulary, "Prizes claimed colour привет") == [
        "prize",
        "claim",
        "color",
        "привет",
    ]


def test_an_inflection_that_training_never_saw_maps_too(vocabulary):
    assert terms(vocabulary, "claims claim") == ["claim", "claim"]


def test_rare_and_unseen_words_are_unknown(vocabulary):
    assert terms(vocabulary, "once zebra") == [None, None]


def test_stop_words_and_punctuation_are_terms_but_not_topical(vocabulary):
    topical = dict(zip(vocabulary.terms.to_pylist(), vocabulary.topical, strict=True))
    assert [topical[term] for term in ("the", "!", "prize")] == [False, False, True]


def test_messages_that_share_no_words_are_refused(spark):
    with pytest.raises(UserError, match="too few words"):
        fitted(spark, ["", " "])


PLAIN = {"lemmas": False, "stop_words": "keep"}


@pytest.mark.parametrize(
    ("cleaning", "text", "expected"),
    [
        ({}, "The prizes, 500!", "the prizes , 000 !"),
        ({"stop_words": "remove"}, "the prizes are yours today", "prizes today"),
        ({"punctuation": "remove"}, "win, win £5 now!!!", "win win £ 0 now"),
        ({"stemming": True}, "winning connections", "win connect"),
        ({"slang": True}, "omg pls call", "oh my god please call"),
        ({"emoji": True}, "cash 💰 now", "cash money bag now"),
        ({"repeated_letters": True}, "sooooo goood 1000", "soo good 0000"),
        ({"links": "mark"}, "see http://a.example/x?y=1 or WWW.b.example", "see xlink or xlink"),
        ({"links": "remove"}, "see https://a.example/x now", "see now"),
        ({"numbers": "mark"}, "call 0800 for 150p", "call 0 for 0p"),
        ({"numbers": "remove"}, "call 0800 for 150p", "call for p"),
        ({"slang": True, "lemmas": True, "stop_words": "remove"}, "ur txts pls", "text please"),
    ],
)
def test_each_cleaning_step(spark, cleaning, text, expected):
    vocabulary = fitted(spark, [text, text], **PLAIN | cleaning)
    assert terms(vocabulary, text) == expected.split()
    cleaned = vocabulary.clean(pa.array(["", f"zebra {text}", None]))
    assert cleaned.to_pylist() == [[], ["zebra", *expected.split()], []]


def test_spelling_corrects_rare_slips_and_leaves_rare_english_alone(spark):
    texts = ["claim your voucher prize"] * 6 + ["vouchar clam price"] * 2
    vocabulary = fitted(spark, texts, **PLAIN, spelling=True)
    assert terms(vocabulary, "vouchar clam price") == ["voucher", "clam", "price"]


def test_steps_that_need_no_training_apply_to_what_training_never_saw(spark):
    cleaning = {"numbers": "remove", "punctuation": "remove", "slang": True, "stemming": True}
    vocabulary = fitted(spark, ["please connect"] * 2, **PLAIN | cleaning)
    assert terms(vocabulary, "plz; 123456 connected") == ["pleas", "connect"]
