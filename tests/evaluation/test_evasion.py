import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import SAMPLE, call, sample

import spamspark
from spamspark.config import combine
from spamspark.text.disguises import DISGUISES, disguised, mixed
from spamspark.training.corpus import Corpus, learnt_from
from spamspark.training.disguising import with_disguises
from spamspark.training.shared_stages import SharedStages

WORDS = pa.array([" ".join(["special"] * 1000)])


@pytest.mark.parametrize(
    ("how", "changed"),
    [
        ("spacing", lambda word: re.fullmatch(r"s(.)p\1e\1c\1i\1a\1l", word)),
        ("look-alikes", lambda word: len(word) == 7 and not word.isascii()),
        ("digits", lambda word: re.fullmatch("[s5]p[e3]c[i1][a4][l1]", word)),
        (
            "invisible",
            lambda word: [c for c in word if unicodedata.category(c) != "Cf"] == [*"special"],
        ),
        ("typos", lambda word: abs(len(word) - 7) <= 1 and word[0] == "s"),
    ],
)
def test_each_disguise_changes_about_half_of_the_words_in_its_own_way(how, changed):
    words = disguised(pc.replace_substring(WORDS, " ", "\n"), how, 0)[0].as_py().split("\n")
    others = [word for word in words if word != "special"]
    assert 420 < len(others) < 560
    assert all(map(changed, others))


def test_a_disguise_does_not_depend_on_the_batch():
    texts = pa.array([*sample()[0], "", "příliš žluťoučký 免费"])
    whole = mixed(texts, 3)
    whole.validate(full=True)
    assert (
        whole.to_pylist()[100:]
        == mixed(texts[100:], 3).to_pylist()
        != mixed(texts[100:], 4).to_pylist()
    )


def test_the_evasion_test_reports_what_the_model_gives(spark, model):
    found = call(spark, "evaluate", SAMPLE, "--model", model, "--evasion")
    (texts, labels), classifier = sample(), spamspark.load(model)
    assert found["evasion"]["clean"]["spam_caught"] == found["at_threshold"]["recall"]
    spam = pa.array(texts).take(np.flatnonzero(labels))
    for how in DISGUISES:
        verdicts = classifier.score(pa.table({"text": disguised(spam, how, 0)}))[
            "verdict"
        ].to_pylist()
        assert found["evasion"][how]["spam_caught"] == verdicts.count("spam") / len(spam)
    assert found["evasion"]["filler"]["spam_caught"] <= found["evasion"]["clean"]["spam_caught"]


def test_a_disguised_copy_is_left_out_with_its_original_and_never_validated_on(spark):
    rows = [
        (f"{text} #{n}", None, label, "", n % 5)
        for n, (text, label) in enumerate(zip(*sample(), strict=True))
    ]
    frame = spark.createDataFrame(
        rows, "text string, mail_features string, label int, origin string, fold int"
    )
    with SharedStages() as stages:
        corpus = with_disguises(Corpus.of(frame, combine({}), stages), 1, 0)
        block = pa.Table.from_pandas(corpus.frame.toPandas())
        training, validation = (part.frame.toPandas()["text"] for part in corpus.split())
    folds = np.array([int(text.rpartition("#")[2]) % 5 for text in block["text"].to_pylist()])
    assert len(block) > len(rows) + sum(sample()[1])
    assert (learnt_from(block, 2) == (folds != 2)).all()
    assert set(validation) <= {row[0] for row in rows}
    assert not {text.rpartition("#")[2] for text in training} & {
        text.rpartition("#")[2] for text in validation
    }
