import bz2
import gzip
import io
import lzma
import shutil
import tarfile

import pytest
from support import pairs, read, read_all, write

from spamspark.errors import UserError

MAIL = "From: a@example.org\nSubject: Hello\n\n{}\n"


def labels_by_body(*paths):
    return {row["text"].split()[-1]: row["label"] for row in read(*paths)}


@pytest.fixture
def tree(tmp_path):
    files = {
        "one/easy_ham_2/1": MAIL.format("a"),
        "one/Spam/2.txt": "Subject: hi\r\nnote: b",
        "one/Summary.txt": "Legitimate: 1",
        "one/Spam/.DS_Store": b"\0\0\0",
        "not_spam/3.eml": MAIL.format("c"),
        "unsorted/4.eml": MAIL.format("d"),
        "part1/spmsga1.txt": "Subject: x\n\ne",
        "part1/3-1msg1.txt": "Subject: x\n\nf",
        "Maildir/cur/1.host:2,S": MAIL.format("g"),
        "Maildir/new/2.host": MAIL.format("h"),
        "Maildir/tmp/3.host": MAIL.format("half-written"),
        "Maildir/dovecot-uidlist": "3 V1",
        "Maildir/.Junk/cur/4.host": MAIL.format("i"),
        "trec/full/index": "spam ../data/inmail.1\nham ../data/inmail.2\n",
        "trec/data/inmail.1": MAIL.format("j"),
        "trec/data/inmail.2": MAIL.format("k"),
    }
    for name, content in files.items():
        write(tmp_path / "enron_spam" / name, content)
    return tmp_path / "enron_spam"


EXPECTED = dict(a=0, b=1, c=0, d=None, e=1, f=0, g=None, h=None, i=1, j=1, k=0)  # noqa: C408


def test_labels_come_from_folders_names_and_indexes(tree):
    assert labels_by_body(tree) == EXPECTED


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder(tree, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "spam-corpus", kind, tree.parent, tree.name)
    assert labels_by_body(archive) == EXPECTED


def test_class_folders_globs_and_an_index_can_be_the_inputs(tree):
    assert labels_by_body(tree / "one/easy_ham_2", tree / "one/Spam") == {"a": 0, "b": 1}
    assert labels_by_body(tree / "*/*.eml") == {"c": 0, "d": None}
    assert labels_by_body(tree / "trec/full/index") == {"j": 1, "k": 0}


def test_a_root_called_spam_does_not_label_what_it_holds(tree):
    assert labels_by_body(tree.rename(tree.with_name("spam"))) == EXPECTED


def test_a_file_named_twice_is_read_once_and_ids_survive_a_move(tree):
    ids = [row["id"] for row in read(tree, tree / "unsorted" / "4.eml")]
    assert ids == [row["id"] for row in read(tree.rename(tree.with_name("moved")))]
    assert len(set(ids)) == len(EXPECTED)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(tmp_path, suffix, module):
    path = write(tmp_path / f"a.csv.{suffix}", module.compress(b"label,text\nspam,win\n"))
    assert pairs(path) == [("win", 1)]
    with pytest.raises(UserError, match="damaged or cut short"):
        read(write(path, path.read_bytes()[:-10]))


def test_paths_inside_an_archive_are_never_written_to(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        member = tarfile.TarInfo(str(tmp_path / "escaped.eml"))
        member.size = len(MAIL)
        archive.addfile(member, io.BytesIO(MAIL.encode()))
    assert len(read(tmp_path / "a.tar")) == 1
    assert not (tmp_path / "escaped.eml").exists()


def test_a_file_of_another_kind_is_quarantined_not_scored(tmp_path):
    good, bad = read_all(write(tmp_path / "photo.png", b"\x89PNG\r\n\x1a\n" + bytes(100)))
    assert (good, [row["id"] for row in bad]) == ([], ["photo.png"])


def test_odd_file_names_and_empty_files_are_messages(tmp_path):
    write(tmp_path / "ham" / "caf\udce9 [1] %20.txt", "hello")
    write(tmp_path / "ham" / "empty.txt", "")
    assert pairs(tmp_path) == [("hello", 0), ("", 0)]


@pytest.mark.parametrize(
    ("name", "said"),
    [("gone", "does not exist"), ("*.csv", "No file matches"), (".", "holds no files")],
)
def test_nothing_to_read_is_an_error(tmp_path, name, said):
    with pytest.raises(UserError, match=said):
        read(tmp_path / name)


def test_a_letter_with_commas_is_one_message_whatever_its_name(tmp_path):
    letter = "Hello, text\nme when you land\nsee you soon\n"
    assert pairs(write(tmp_path / "ham" / f"a{'1' * 60}x", letter)) == [(letter, 0)]


def test_an_input_of_no_bytes_is_an_error_not_an_empty_result(tmp_path):
    with pytest.raises(UserError, match="0 bytes"):
        read(write(tmp_path / "a.csv", ""))


def test_text_that_quotes_headers_under_a_subject_line_is_kept_whole(tmp_path):
    text = "Subject: fw : prices\nfrom : the desk\nto : all\nsee below"
    assert pairs(write(tmp_path / "a.txt", text)) == [(text, None)]
