import pyarrow as pa
import pytest

from spamspark.errors import UserError
from spamspark.settings import VocabularySettings
from spamspark.text.vocabulary import UNKNOWN
from spamspark.text.vocabulary_fit import fit_vocabulary


def frame_of(spark, texts):
    return spark.createDataFrame([(text,) for text in texts], "text string")


@pytest.fixture(scope="module")
def vocabulary(spark):
    texts = [
        "The prizes were claimed!",
        "the prize, claiming 500!",
        "привет colour",
        "привет color once",
    ]
    return fit_vocabulary(frame_of(spark, texts), VocabularySettings())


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
        fit_vocabulary(frame_of(spark, ["", " "]), VocabularySettings())
