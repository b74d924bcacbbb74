import csv
import datetime
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import pairs, read, read_all, write

from spamspark.errors import UserError

ROWS = [
    ('Win £500, say "yes"\nand call now', 1),
    ("See you at the café; bring the résumé, it’s déjà due", 0),
    ("Text", 0),
    ("Free entry for £2 – très cheap", 1),
]


def as_csv(rows=ROWS, header=("text", "label"), lineterminator="\n", **dialect):
    def line(cells):
        csv.writer(out := io.StringIO(), **dialect).writerow(cells)
        return out.getvalue().removesuffix("\r\n") + lineterminator

    labelled = [(text, ["ham", "spam"][label]) for text, label in rows]
    return "".join(map(line, [header, *labelled] if header else labelled))


SAVED_AS = {
    "clean": as_csv(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "BOM": as_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "UTF-16": as_csv(delimiter="\t").encode("utf-16"),
    "UTF-16 with no BOM": as_csv().encode("utf-16-le"),
    "Windows-1252": as_csv().encode("cp1252"),
    "CRLF": as_csv(lineterminator="\r\n"),
    "empty rows": "\n" + as_csv(lineterminator="\n\n,\n"),
    "title": "Exported messages\nJanuary, week 2\n\n" + as_csv(),
    "title that is a column name": "Messages,\n" + as_csv(),
    "separator hint": "sep=;\n" + as_csv(delimiter=";"),
    "no header": as_csv(header=None),
    "no last line end": as_csv().rstrip(),
    "other names": as_csv(header=(" Message Body", "Is_Spam ")),
    "empty columns": as_csv(lineterminator=",,\n"),
    "escaped as Spark does": as_csv().replace('""', '\\"'),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("part_bytes", [None, 1])
def test_a_csv_as_people_save_it_reads_as_the_clean_one(tmp_path, form, part_bytes):
    path = write(tmp_path / "data.csv", SAVED_AS[form])
    found = [(row["id"], row["text"], row["label"]) for row in read(path, part_bytes=part_bytes)]
    assert found == [(f"data.csv:{n}", *row) for n, row in enumerate(ROWS, 1)]


@given(
    st.lists(
        st.tuples(st.text('ab ,;"\n\r\\é').map(lambda text: f"a {text}."), st.integers(0, 1)),
        min_size=1,
    ),
    st.integers(1, 60),
)
def test_whatever_the_csv_module_writes_comes_back_however_it_is_cut(tmp_path_factory, rows, size):
    path = write(tmp_path_factory.mktemp("csv") / "data.csv", as_csv(rows, lineterminator="\r\n"))
    assert pairs(path, part_bytes=size) == rows


def test_unbalanced_quotes_between_tabs_are_text(tmp_path):
    path = write(tmp_path / "collection", 'ham\t"Hi there, you\nspam\tWin "now\nham\t"Ok" then\n')
    assert pairs(path) == [('"Hi there, you', 0), ('Win "now', 1), ('"Ok" then', 0)]


def test_text_that_spills_into_unnamed_columns_is_joined_again(tmp_path):
    path = write(tmp_path / "a.csv", "v1,v2,,\nham,one,two,three\nspam,win,,\n")
    assert pairs(path) == [("one,two,three", 0), ("win", 1)]


def test_one_column_with_commas_keeps_whole_lines(tmp_path):
    path = write(tmp_path / "a.csv", "text\nwell, hello there\nno commas here\nyes, yes, yes\n")
    assert [text for text, _ in pairs(path)] == [
        "well, hello there",
        "no commas here",
        "yes, yes, yes",
    ]


def test_a_quote_that_never_closes_is_an_error_with_its_line(tmp_path):
    path = write(tmp_path / "a.csv", 'label,text\nham,fine\nspam,"oops\nham,lost\n')
    with pytest.raises(UserError, match=r"a\.csv, line 3"):
        read(path)


def test_a_pound_sign_far_into_a_file_survives(tmp_path):
    rows = [("plain words only", 0)] * 60_000 + ROWS
    assert pairs(write(tmp_path / "a.csv", as_csv(rows).encode("cp1252")))[-4:] == ROWS


@pytest.mark.parametrize("form", ["lines", "array", "CRLF, BOM and blank lines", "UTF-16"])
def test_json(tmp_path, form):
    records = [
        {"ID": 10**20 + n, "Body": t, "spam": bool(y), "more": {"a": [n]}}
        for n, (t, y) in enumerate(ROWS)
    ]
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    content = {
        "lines": lines,
        "array": json.dumps(records, indent=1),
        "UTF-16": lines.encode("utf-16"),
    }
    path = write(
        tmp_path / "a.jsonl", content.get(form, "\ufeff" + lines.replace("\n", "\r\n\r\n"))
    )
    found = [(row["id"], row["text"], row["label"]) for row in read(path, part_bytes=50)]
    assert found == [(str(10**20 + n), *row) for n, row in enumerate(ROWS)]


def test_a_bad_json_line_is_quarantined_and_the_rest_keep_their_numbers(tmp_path):
    lines = ['{"text": "a \\ud83d"}', '{"text": ', "7", '{"text": null}', "[" * 100_000]
    good, bad = read_all(write(tmp_path / "a.jsonl", "\n".join(lines)))
    assert [(row["id"], row["text"]) for row in good] == [("a.jsonl:1", "a ?"), ("a.jsonl:4", None)]
    assert [row["id"] for row in bad] == ["a.jsonl:2", "a.jsonl:3", "a.jsonl:5"]


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["These messages were exported on a Tuesday"])
    sheet = book.create_sheet("data")
    day = datetime.datetime(2026, 3, 4, 5, 6)
    for row in [
        ["Report"],
        [],
        [None, "id", "Text", "Label", "Date"],
        *([None, n, *row, day] for n, row in enumerate(ROWS)),
    ]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    found = read(tmp_path / "a.xlsx")
    assert [(row["id"], row["text"], row["label"]) for row in found] == [
        (str(n), *row) for n, row in enumerate(ROWS)
    ]
    assert found[0]["date"] == day.replace(tzinfo=datetime.UTC)


@pytest.mark.parametrize("part_bytes", [None, 100])
def test_parquet_in_row_groups_and_partition_folders(tmp_path, part_bytes):
    texts = [f"message {n}" for n in range(50)]
    (tmp_path / "label=spam").mkdir()
    pq.write_table(
        pa.table({"SMS": pa.array(texts).dictionary_encode()}),
        tmp_path / "label=spam" / "a.parquet",
        20,
    )
    found = [
        (row["id"], row["text"], row["label"]) for row in read(tmp_path, part_bytes=part_bytes)
    ]
    assert found == [(f"label=spam/a.parquet:{n + 1}", text, 1) for n, text in enumerate(texts)]


def test_a_parquet_file_cut_short_is_named(tmp_path):
    pq.write_table(pa.table({"text": ["a"]}), path := tmp_path / "a.parquet")
    with pytest.raises(UserError, match=r"a\.parquet is not a whole Parquet file"):
        read(write(path, path.read_bytes()[:-9]))


def test_a_subject_column_is_part_of_the_text(tmp_path):
    assert pairs(write(tmp_path / "a.csv", "Subject,Message,Spam/Ham\nWin,now,spam\n")) == [
        ("Win\nnow", 1)
    ]


def test_ids_are_the_users_own_even_when_repeated_and_made_only_where_missing(tmp_path):
    path = write(tmp_path / "a.csv", "id,text\n007,a\n007,b\n,c\n")
    assert [row["id"] for row in read(path)] == ["007", "007", "a.csv:3"]


def test_columns_can_be_named_or_numbered(tmp_path):
    path = write(tmp_path / "a.csv", "key,words,truth\nk,hello,1\n")
    found = read(path, text_column="WORDS", label_column="3", id_column="key")[0]
    assert (found["id"], found["text"], found["label"]) == ("k", "hello", 1)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "no text column. Its columns are: 'foo', 'bar'"),
        ({"text_column": "baz"}, "no column 'baz'"),
    ],
)
def test_a_missing_column_is_named(tmp_path, options, said):
    with pytest.raises(UserError, match=said):
        read(write(tmp_path / "a.csv", "foo,bar\n1,2\n3,4\n"), **options)


@pytest.mark.parametrize(
    ("spam", "ham"),
    [
        ("SPAM", " Ham "),
        ("1", "0"),
        ("1.0", "0.0"),
        ("TRUE", "false"),
        ("yes", "No"),
        ("Phishing Email", "Safe Email"),
        ("smishing", "legit"),
        ("junk", "not spam"),
        ("fraud", "non-fraud"),
    ],
)
def test_usual_labels(tmp_path, spam, ham):
    path = write(tmp_path / "a.csv", f"text,label\na,{spam}\nb,{ham}\nc,\n")
    assert [label for _, label in pairs(path)] == [1, 0, None]


@pytest.mark.parametrize("header", ["label,text\n", ""])
def test_unknown_labels_are_listed_and_never_guessed(tmp_path, header):
    path = write(tmp_path / "a.csv", header + "red,one two\nblue,three\nred,four\nblue,five six\n")
    with pytest.raises(UserError, match=r"'blue', 'red'.*--spam-label"):
        read(path)
    assert [label for _, label in pairs(path, spam_labels=("Red",))] == [1, 0, 1, 0]
    assert len(read(path, labels="ignored")) == 4


def test_a_message_that_looks_like_a_column_name_is_not_taken_for_a_header(tmp_path):
    lines = [f"line number {n} here" for n in range(8)] + ["Message", "the last line"]
    assert [text for text, _ in pairs(write(tmp_path / "a.csv", "\n".join(lines)))] == lines
    assert pairs(write(tmp_path / "b", "ham\tok, text\nspam\twin\n")) == [
        ("ok, text", 0),
        ("win", 1),
    ]


def test_one_column_under_an_unknown_name_is_asked_about(tmp_path):
    path = write(tmp_path / "a.csv", "amount\n12\n13\n")
    with pytest.raises(UserError, match="no text column"):
        read(path)
    assert len(read(path, text_column="amount")) == 2
    assert len(read(path, text_column="1")) == 3
