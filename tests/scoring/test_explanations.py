import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, call, features, sample

import spamspark
from spamspark.features.hashing import BUCKETS
from spamspark.methods import linear
from spamspark.scoring.occlusion import occluded

EVERY = 2000
RANDOM = linear.Model(
    np.random.default_rng(0).random((BUCKETS + 1, 2), np.float32) - np.float32([0.5, 0])
)


@given(
    st.lists(
        st.tuples(st.text(max_size=300), st.text("ab é\n", max_size=120)), min_size=1, max_size=3
    )
)
def test_the_shares_of_linear_add_up_to_its_margin(messages):
    batch = pa.table(list(zip(*messages, strict=True)), ["text", "mail_features"])
    margins, shares = RANDOM.explained(batch, EVERY)
    shares.names.validate(full=True)
    np.testing.assert_allclose(margins, RANDOM.margins(batch))
    added = np.bincount(shares.rows, shares.weights, len(batch)) + RANDOM.table[-1, 0]
    np.testing.assert_allclose(added, margins, atol=1e-6)
    assert RANDOM.explained(batch, 3)[1].weights[:1].tolist() == shares.weights[:1].tolist()


def test_a_weight_is_credited_to_the_word_or_header_that_has_the_feature():
    text, mail = "please claim the jackpot today", "from winner.example\nlink count-1"
    table = np.zeros((BUCKETS + 1, 2), np.float32)
    table[list(features(text) & features("a jackpot") - features("a teapot")), 0] = 1
    table[list(features("", mail) - features("", "from\nlink count-1")), 0] = -2
    _, shares = linear.Model(table).explained(
        pa.table({"text": [text], "mail_features": [mail]}), 5
    )
    assert shares.names.to_pylist() == ["word jackpot", "mail from winner.example"]
    assert shares.weights[0] > 0 > shares.weights[1]


def test_occlusion_is_the_fall_in_the_margin_without_the_word():
    texts = ["free cash for free", "", "see you"]
    shares = occluded(RANDOM, pa.array(texts), 2)
    expected = []
    for row, text in enumerate(texts):
        words = list(dict.fromkeys(text.split()))
        without = [" ".join(own for own in text.split() if own != word) for word in words]
        whole, *rest = RANDOM.margins(pa.table({"text": [text, *without]}))
        falls = [(row, f"word {word}", whole - own) for word, own in zip(words, rest, strict=True)]
        expected += sorted(falls, key=lambda fall: -abs(fall[2]))[:2]
    assert list(zip(shares.rows, shares.names.to_pylist(), shares.weights, strict=True)) == expected


@pytest.mark.parametrize("reduction", ["none", "svd"])
def test_a_linear_classical_model_is_explained_exactly(spark, tmp_path, reduction):
    settings = "--method=classical", f"--set=representation.reduction={reduction}"
    call(spark, "train", SAMPLE, "--model", tmp_path / "model", *settings)
    model, batch = spamspark.load(tmp_path / "model").model, pa.table({"text": sample()[0]})
    margins, shares = model.explained(batch, EVERY)
    added = np.bincount(shares.rows, shares.weights, len(batch)) + model.decider.bias
    np.testing.assert_allclose(added, margins, atol=1e-4)
