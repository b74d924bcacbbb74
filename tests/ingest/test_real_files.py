import json

import pytest
from support import read

from spamspark.errors import UserError


@pytest.mark.parametrize(
    ("name", "messages", "spam"),
    [
        ("SMSSpamCollection", 5574, 747),
        ("sms-kaggle.csv", 5572, 747),
        ("youtube", 1956, 1005),
        ("youtube.tar.xz", 1956, 1005),
        ("enron_spam", 33_715, 17_170),
        ("spamassassin", 6046, 1896),
        ("lingspam/bare", 2893, 481),
        ("lingspam.tar.xz", 2893, 481),
    ],
)
def test_a_real_corpus_gives_its_counts_with_no_options(corpora, raw, name, messages, spam):
    path = corpora / "raw" / name
    if not path.exists():
        path = raw(name.partition("/")[0]).parent / name
    found = read(path, labels="required")
    assert (len(found), sum(row["label"] for row in found)) == (messages, spam)


def test_pound_signs_and_spilled_text_survive_in_the_kaggle_file(corpora):
    path = corpora / "raw" / "sms-kaggle.csv"
    texts = "".join(row["text"] for row in read(path))
    assert texts.count("£") == path.read_bytes().count(b"\xa3")
    assert texts.count("?") == path.read_bytes().count(b"?")


def test_three_valued_labels_are_asked_about_and_then_accepted(corpora):
    path = corpora / "raw" / "sms-indonesian.csv"
    with pytest.raises(UserError, match="'0', '1', '2'"):
        read(path)
    found = read(path, spam_labels=("1", "2"))
    assert (len(found), sum(row["label"] for row in found)) == (1143, 574)


def test_other_parsers_test_messages_are_all_read(raw):
    paths = [path for path in raw("mime_tests").rglob("*") if path.suffix in (".txt", ".eml")]
    assert len(paths) > 90
    assert all(read(path) for path in paths)


def text_bodies(value):
    """Each decoded plain-text body in one of mail-parser's expected parses."""
    if isinstance(value, dict):
        body = value.get("body")
        # It also gives as text any attachment that it failed to decode.
        if isinstance(body, dict) and "Text" in body and not value["is_encoding_problem"]:
            yield body["Text"]
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from text_bodies(item)


def test_the_text_that_another_parser_expects_is_found(raw):
    checked = 0
    for expected in sorted(raw("mime_tests").rglob("*.json")):
        found = " ".join(read(expected.with_suffix(".eml"))[0]["text"].split())
        for body in text_bodies(json.loads(expected.read_text("utf-8"))):
            assert " ".join(body.split()) in found, expected.name
            checked += 1
    assert checked > 10
