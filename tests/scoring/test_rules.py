import re
from collections import Counter

import pyarrow.parquet as pq
import pytest
from support import SAMPLE, as_tsv, call, sample, write

import spamspark
from spamspark.errors import UserError

PITCH, CHAT = "Claim your free prize now, winner", "See you at lunch tomorrow then"
PROOF = "Authentication-Results: mx.ours.example; dkim=pass header.d=bank.example\n"
LISTED = "Received: from relay.example ([192.0.2.7]) by mx.ours.example\n"
MAIL = {
    "spam/plain": ("", PITCH),
    "spam/listed": (LISTED, CHAT),
    "spam/both": (LISTED, PITCH),
    "ham/plain": ("", CHAT),
    "ham/listed": (LISTED, CHAT),
    "ham/proven": (PROOF + LISTED, PITCH),
}


@pytest.fixture
def mail_and_rules(tmp_path):
    for name, (headers, text) in MAIL.items():
        write(tmp_path / "mail" / f"{name}.eml", f"{headers}From: ann@bank.example\n\n{text}")
    rules = ["--blocklist", write(tmp_path / "blocked.txt", "192.0.2.0/24")]
    rules += ["--allow-list", write(tmp_path / "allowed.txt", "bank.example")]
    return tmp_path / "mail", [*rules, "--trusted-server", "mx.ours.example"]


def test_rules_change_verdicts_and_give_reasons_on_raw_and_on_ingested_mail(
    spark, model, tmp_path, mail_and_rules
):
    mail, rules = mail_and_rules
    call(spark, "ingest", mail, "--output", tmp_path / "parsed")
    hit = "blocklist relay 192.0.2.7 in a /24"
    for source in (mail, tmp_path / "parsed"):
        summary = call(
            spark,
            "score",
            source,
            "--model",
            model,
            "--output",
            tmp_path / "out",
            "--explain",
            *rules,
        )
        rows = {row["id"][:-4]: row for row in pq.read_table(tmp_path / "out").to_pylist()}
        assert {name for name, row in rows.items() if row["verdict"] == "ham"} == {
            "ham/plain",
            "ham/proven",
        }
        assert rows["ham/proven"]["reasons"][:2] == [hit, "allowed sender bank.example"]
        assert rows["spam/listed"]["reasons"] == [hit, *rows["ham/plain"]["reasons"]]
        assert rows["spam/listed"]["score"] == rows["ham/plain"]["score"] < 0.5
        assert summary["rule_hits"] == {"blocklist": 4, "allowed": 1}
        assert summary["verdicts"] == {"ham": 2, "unsure": 0, "spam": 4}


def test_evaluate_shows_what_each_detector_added_and_cost(spark, model, mail_and_rules):
    mail, rules = mail_and_rules
    found = call(spark, "evaluate", mail, "--model", model, *rules)["detectors"]
    assert {name: list(row.values()) for name, row in found.items()} == {
        "model": [2, 1, 1, 0],
        "blocklist": [2, 2, 1, 1],
        "allowed": [0, 1, 0, -1],
        "together": [3, 1, 3, 1],
    }


def test_a_tables_ip_column_counts_as_its_relay(spark, model, tmp_path):
    rows = as_tsv(tmp_path / "rows.tsv", [(CHAT, "192.0.2.7"), (CHAT, "192.0.2.8")], "comment\tIP")
    listed = "--blocklist", write(tmp_path / "blocked.txt", "192.0.2.7")
    summary = call(spark, "score", rows, "--model", model, "--output", tmp_path / "out", *listed)
    assert summary["rule_hits"] == {"blocklist": 1}


def test_the_token_database_adds_up_each_input_once_and_applies_the_40_percent_rule(
    spark, model, tmp_path
):
    texts, labels = sample()
    texts = [re.sub("[^a-z]+", " ", text.lower()) for text in texts]
    rows, database = list(zip(range(len(texts)), labels, texts, strict=True)), tmp_path / "tokens"
    halves = [as_tsv(tmp_path / f"{n}.tsv", rows[n::2]) for n in (0, 1, 1)]
    added = [call(spark, "tokens", half, "--database", database)["added"] for half in halves]
    assert added == [True, True, False]
    counts = Counter((word, label) for _, label, text in rows for word in set(text.split()))
    stored = {row["word"]: row for row in pq.read_table(database).to_pylist()}
    for word in ("free", "you", "prize", "lunch"):
        assert (stored[word]["spam"], stored[word]["ham"]) == (counts[word, 1], counts[word, 0])

    spam = next(word for word, label in counts if counts[word, 1] > 3 and not counts[word, 0])
    probes = [
        (f"{n} of {size}", "", f"{spam} " * n + "lunch " * (size - n))
        for n, size in ((2, 5), (3, 7), (4, 4))
    ]
    call(
        spark,
        "score",
        as_tsv(tmp_path / "new.tsv", probes),
        "--model",
        model,
        "--output",
        tmp_path / "out",
        "--tokens",
        database,
    )
    hits = {
        row["id"]: (row["verdict"], row["reasons"])
        for row in pq.read_table(tmp_path / "out").to_pylist()
        if row["reasons"]
    }
    assert hits == {"3 of 7": ("spam", ["tokens 3 of 7 words are spam words"])}


def test_no_rule_is_on_by_default(spark, model, tmp_path):
    summary = call(
        spark, "score", SAMPLE, "--model", model, "--output", tmp_path / "out", "--keep=text"
    )
    rows = pq.read_table(tmp_path / "out").to_pylist()
    alone = spamspark.load(model).predict([row["text"] for row in rows])
    assert [(row["verdict"], row["reasons"]) for row in rows] == [
        (own["verdict"], []) for own in alone
    ]
    assert summary["verdicts"] == {"unsure": 0} | Counter(row["verdict"] for row in rows)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--tokens", "not a token database"), ("--blocklist", "Cannot read the list")],
)
def test_a_missing_list_is_an_error(spark, model, tmp_path, option, cause):
    with pytest.raises(UserError, match=cause):
        call(spark, "evaluate", SAMPLE, "--model", model, option, tmp_path / "gone")
