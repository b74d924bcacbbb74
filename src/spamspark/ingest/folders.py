"""What names say: which files in a tree are messages, and which class each belongs to."""

import functools
import posixpath
import re
from collections.abc import Callable, Iterable

from spamspark.ingest.labels import label_of_word

_NOT_A_MESSAGE = re.compile(
    r"(?:readme|licen[cs]e|copying|summary|notice)(?:\.(?:txt|md|rst|html?))?|cmds|thumbs\.db"
    r"|desktop\.ini|dovecot[.-].*|maildir(?:size|folder)|subscriptions|courierimap\w+"
    r"|table_of_contents|info\.plist|.*\.(?:msf|crc)|~\$.*",
    re.IGNORECASE,
)
# `easy_ham_2` and `spam-train` name a class. `enron_spam`, the name of a corpus, does not.
_QUALIFIER = r"(?:\d++|easy|hard|train|training|test|valid|validation|dev|new|old|all|inbox)"
_CLASS_NAME = re.compile(rf"\.?(?:{_QUALIFIER}[ ._-]*)*(.+?)(?:[ ._-]*{_QUALIFIER})*(?:\.mbox)?")
_LING_HAM = re.compile(r"\d++-\d++msg\d*\.txt")
_INDEX_LINE = re.compile(r"(spam|ham)[ \t]+(\S.*?)\s*", re.IGNORECASE)


def is_passed_over(name: str, is_folder: bool, siblings: Iterable[str] = ()) -> bool:
    """Hidden and bookkeeping files. Maildir++ keeps real folders under names such as `.Junk`."""
    in_maildir = is_folder and {"cur", "new"} <= set(siblings)
    if in_maildir:
        return name in ("tmp", ".notmuch")
    return name.startswith((".", "_")) or (not is_folder and bool(_NOT_A_MESSAGE.fullmatch(name)))


@functools.lru_cache(maxsize=4096)
def label_of_name(name: str) -> int | None:
    found = _CLASS_NAME.fullmatch(name.lower())
    return label_of_word(found[1]) if found else None


def _label(inside: str) -> int | None:
    *folders, file = inside.split("/")
    if file.startswith("spmsg"):  # Ling-Spam
        return 1
    if _LING_HAM.fullmatch(file):
        return 0
    is_mailbox = file.lower().endswith((".mbox", ".mbox.gz")) or "." not in file
    names = [*folders, file.removesuffix(".gz")] if is_mailbox else folders
    labels = (label for label in map(label_of_name, reversed(names)) if label is not None)
    return next(labels, None)


def read_index(data: bytes, folder: str) -> dict[str, int] | None:
    """Labels by path from a TREC `index`, whose lines are such as `spam ../data/inmail.1`."""
    lines = [line for line in data.decode("utf-8-sig", "replace").splitlines() if line.strip()]
    found = [match for line in lines if (match := _INDEX_LINE.fullmatch(line))]
    if not found or len(found) < len(lines):
        return None
    paths = (
        posixpath.normpath(posixpath.join(folder, line[2].replace("\\", "/"))) for line in found
    )
    return {path: int(line[1].lower() == "spam") for path, line in zip(paths, found, strict=True)}


def labels_in(
    paths: Iterable[str], root_label: int | None, read: Callable[[str], bytes]
) -> dict[str, int | None]:
    """The label of each file in one tree, by its path inside it. Indexes are left out."""
    labels = {inside: _label(inside) for inside in paths}
    for inside in [inside for inside in labels if inside == "index" or inside.endswith("/index")]:
        if index := read_index(read(inside), posixpath.dirname(inside)):
            labels |= {listed: label for listed, label in index.items() if listed in labels}
            del labels[inside]
    # A root named `spam` that has ham inside it is the name of a collection.
    if root_label is None or 0 in labels.values():
        return labels
    return {inside: root_label if label is None else label for inside, label in labels.items()}
