import numpy as np
import pytest
from support import SAMPLE, as_tsv, call, contents, sample, write

import spamspark
from spamspark.errors import UserError
from spamspark.evaluation.gate import Showing, decide
from spamspark.evaluation.score_counts import ScoreCounts

ROWS = [(n, label, text) for n, (text, label) in enumerate(zip(*sample(), strict=True))]


@pytest.fixture(scope="module")
def weaker(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("weaker")
    call(spark, "train", as_tsv(folder / "few.tsv", ROWS[::5]), "--model", folder / "model")
    return folder / "model"


def showing(ham, spam, threshold=0.9, budget=0.25):
    labels = np.repeat([0, 1], [len(ham), len(spam)])
    return Showing.of(
        ScoreCounts.of_scores(np.array(ham + spam), labels, threshold), threshold, budget
    )


def test_a_model_is_credited_only_with_what_it_catches_within_the_budget():
    careful = showing([0.1, 0.1, 0.1, 0.95], [0.99, 0.92, 0.2])
    reckless = showing([0.1, 0.1, 0.97, 0.98], [0.99, 0.96, 0.95])
    assert (careful, reckless) == ((3, 4, 1, 2), (3, 4, 2, 1))
    assert decide(careful, reckless, 0.25)[0]
    assert decide(careful, careful, 0.25)[0]
    assert decide(reckless, None, 0.25) == (
        False,
        "Not promoted: it flags 2 of 4 ham, where the budget allows 1.",
    )
    assert not decide(showing([0.1] * 4, [0.2]), None, 0.25)[0]


def test_promotion_rejection_history_and_rollback(spark, model, weaker, tmp_path):
    registry = "--registry", tmp_path / "registry"
    good, weak = (spamspark.load(folder).model_id for folder in (model, weaker))

    def promote(candidate):
        return call(spark, "promote", SAMPLE, "--model", candidate, *registry, "--max-fpr", 0.05)[
            "promoted"
        ]

    def in_use():
        return spamspark.load(registry[1]).model_id

    assert (promote(weaker), in_use()) == (True, weak)
    assert (promote(model), in_use()) == (True, good)
    assert (promote(model), promote(weaker), in_use()) == (False, False, good)
    assert call(spark, "evaluate", SAMPLE, "--model", registry[1])["model_id"] == good
    assert call(spark, "rollback", *registry)["current"] == in_use() == weak
    with pytest.raises(UserError, match="no earlier model"):
        call(spark, "rollback", *registry)
    assert call(spark, "rollback", *registry, "--to", good)["current"] == in_use() == good
    records = call(spark, "history", *registry)["history"]
    assert [(record["action"], record["model_id"]) for record in records] == [
        ("promoted", weak),
        ("promoted", good),
        ("rejected", weak),
        ("rollback", weak),
        ("rollback", good),
    ]


def test_a_first_model_must_keep_the_budget_too(spark, model, tmp_path):
    flipped = as_tsv(tmp_path / "flipped.tsv", [(n, 1 - label, text) for n, label, text in ROWS])
    assert not call(spark, "promote", flipped, "--model", model, "--registry", tmp_path / "r")[
        "promoted"
    ]
    with pytest.raises(UserError, match="No model has been promoted"):
        spamspark.load(tmp_path / "r")


def test_mistakes_change_nothing(spark, model, tmp_path):
    spam = as_tsv(tmp_path / "spam.tsv", [row for row in ROWS if row[1]])
    before = contents(tmp_path)
    for source, registry, cause in (
        (spam, tmp_path / "new", "both classes"),
        (SAMPLE, tmp_path, "neither a registry"),
    ):
        with pytest.raises(UserError, match=cause):
            call(spark, "promote", source, "--model", model, "--registry", registry)
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_corrected_labels_train_the_model_that_right_labels_would(spark, model, tmp_path):
    wrong = as_tsv(tmp_path / "wrong.tsv", [(n, label ^ (n < 30), text) for n, label, text in ROWS])
    lines = [f"{n},{['ham', 'spam'][label]}\r\n" for n, label, _ in ROWS[:40]]
    write(tmp_path / "fixes" / "week1.csv", f"id,label\n0,{1 - ROWS[0][1]}\nelsewhere,spam\n")
    write(tmp_path / "fixes" / "week2.csv", "\ufeffMessage ID,Class\r\n" + "".join(lines))
    fixes = "--corrections", tmp_path / "fixes"
    summary = call(spark, "train", wrong, "--model", tmp_path / "model", *fixes)
    assert summary["corrections"] == {"given": 41, "changed": 30, "unknown": 1}
    assert summary["model_id"] == spamspark.load(model).model_id
    with pytest.raises(UserError, match="no id column"):
        call(spark, "evaluate", wrong, "--model", model, "--corrections", SAMPLE)
