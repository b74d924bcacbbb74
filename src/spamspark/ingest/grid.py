"""Rows of cells, as delimited files and worksheets hold them: the header, or the lack of one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spamspark.ingest.columns import Layout, find, usual
from spamspark.ingest.entry import Entry, Request
from spamspark.ingest.labels import label_of, label_of_word

Row = Sequence[str]

SAMPLE_ROWS = 200
FEW_TITLE_ROWS = 3
MOST_TITLE_ROWS = 20
MOST_CLASSES = 5
WORDS_IN_A_NAME = 3


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def names_text(names: Row, request: Request) -> bool:
    """Whether these cells could be a header, since one of them names a text column."""
    chosen = request.settings.text_column
    if chosen and not chosen.isdecimal():
        return find(names, chosen) is not None
    return bool(usual(names, "text") or usual(names, "subject"))


def _header_row(rows: Sequence[Row], request: Request) -> int | None:
    """The first row that names a text column, unless it is a title or itself a message."""
    top = [[cell.strip() for cell in row] for row in rows[:MOST_TITLE_ROWS]]
    named = [number for number, row in enumerate(top) if names_text(row, request)]
    is_wide = 2 * sum(_filled(row) > 1 for row in rows) > len(rows)
    for number in named:
        labels = [label_of_word(cell) for row in top[: number + 1] for cell in row]
        # `spam` can name a column. `ham` cannot, nor can `spam` stand above the header.
        if 0 in labels or 1 in labels[: -len(top[number])]:
            return None
        width = _filled(top[number])
        is_title = is_wide and width == 1 and number < named[-1]
        # Far down, under rows as wide as itself, it is a message that happens to say "text".
        is_under_titles = number <= FEW_TITLE_ROWS or max(map(_filled, top[:number])) < width
        if is_under_titles and not is_title:
            return number
    return None


def _guess(rows: Sequence[Row]) -> tuple[int, int | None]:
    """By content: the text is the wordiest column, and the label the one with few short values."""
    columns = [[cell.strip() for cell in cells] for cells in zip_longest(*rows, fillvalue="")]
    wordiness = [sum(10 * cell.count(" ") + len(cell) for cell in cells) for cells in columns]
    known = [sum(label_of(cell) is not None for cell in cells) for cells in columns]
    label = int(np.argmax(known)) if len(columns) > 1 and 2 * max(known) >= len(rows) else None
    text = max(set(range(len(columns))) - {label}, key=lambda at: (wordiness[at], -at))
    for at, cells in enumerate(columns):
        few = len(set(cells)) <= min(MOST_CLASSES, len(rows) // 2)
        if label is None and at != text and few and all(cells):
            label = at
    return text, label


def _names_in(header: Row) -> list[str]:
    names = [cell.strip() for cell in header]
    while len(names) > 1 and (not names[-1] or names[-1].startswith("Unnamed: ")):
        names.pop()
    return names


def _without_usual_names(
    rows: Sequence[Row], request: Request
) -> tuple[list[str], int, dict[str, str]]:
    """The names of the columns, the rows before the first message, and the roles by content."""
    is_wide = 2 * sum(_filled(row) > 1 for row in rows) > len(rows)
    top = next(at for at, row in enumerate(rows) if _filled(row) > 1) if is_wide else 0
    text, label = _guess(rows[top:]) if is_wide else (0, None)
    width = max(min(map(len, rows[top:])), text + 1, (label or 0) + 1)
    first, *rest = ([*row, *[""] * width] for row in rows[top:])
    by_position = (request.settings.text_column or "").isdecimal()
    if label is not None:
        repeats = any(row[label] == first[label] for row in rest)
        is_message = repeats or label_of(first[label]) is not None
    else:
        words = len((first[text] if is_wide else " ".join(first)).split())
        is_message = words > WORDS_IN_A_NAME if is_wide else words > 1 or by_position
    if not is_message and not by_position:
        return _names_in(rows[top]), top + 1, {}
    names = [str(at + 1) for at in range(width)]
    roles = {"text": names[text]} | ({} if label is None else {"label": names[label]})
    # A narrow row above is a title, unless it is a label whose message is empty.
    titles = 0 if label is None else sum(label_of(row[0]) is None for row in rows[:top])
    return names, titles if is_message else top + 1, roles


@dataclass(frozen=True)
class Grid:
    layout: Layout
    names: list[str]
    skipped: int  # rows of titles and header
    # Unquoted separators split a last text column into unnamed ones. This joins them again.
    rejoin: str | None

    @classmethod
    def of(
        cls, rows: Sequence[Row], entry: Entry, request: Request, separator: str | None
    ) -> "Grid":
        """Work out the columns from the first rows that are not blank."""
        if (header := _header_row(rows, request)) is None:
            names, skipped, guessed = _without_usual_names(rows, request)
        else:
            names, skipped, guessed = _names_in(rows[header]), header + 1, {}
        layout = Layout.of(names, entry, request, guessed)
        return cls(layout, names, skipped, separator if layout.roles["text"] == names[-1] else None)

    @property
    def is_clearly_a_table(self) -> bool:
        return self.skipped > 0 or len(self.names) > 1

    def named(self, name: str) -> "Grid":
        """The same grid, with another start for the ids that it makes."""
        entry = self.layout.entry._replace(name=name)
        return replace(self, layout=replace(self.layout, entry=entry))

    def messages(self, rows: pa.ListArray, first: int) -> pa.Table:
        """Messages from rows that are not blank. `first` of those come before, in the file."""
        rows, first = rows[max(0, self.skipped - first) :], max(first, self.skipped)
        offsets, cells = rows.offsets.to_numpy(), rows.values
        columns = {}
        for name in self.layout.names:
            places = offsets[:-1] + self.names.index(name)
            columns[name] = cells.take(pa.array(places, mask=places >= offsets[1:]))
        if self.rejoin and np.diff(offsets).max(initial=0) > len(self.names):
            last = len(self.names) - 1
            spilled = pa.array(np.diff(offsets) > len(self.names))
            joined = pc.binary_join(pc.list_slice(rows.filter(spilled), last), self.rejoin)
            joined = pc.utf8_rtrim(joined, self.rejoin)
            columns[self.names[last]] = pc.replace_with_mask(
                columns[self.names[last]], spilled, joined
            )
        return self.layout.messages(pa.table(columns), first - self.skipped + 1)


def without_blanks(rows: Sequence[Row]) -> pa.ListArray:
    lists = pa.array(rows, pa.list_(pa.string()))
    content = pc.ascii_trim_whitespace(pc.binary_join(lists, ""))
    return lists.filter(pc.not_equal(content, ""))
