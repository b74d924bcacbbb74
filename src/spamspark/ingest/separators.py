"""Which character separates the columns of a text table."""

import tempfile
from pathlib import Path
from typing import Any

from spamspark.ingest.entry import Request
from spamspark.ingest.grid import MOST_TITLE_ROWS, names_text
from spamspark.ingest.labels import label_of, label_of_word

LONGEST_NAME = 60


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line.split(separator)]


def beside_labels(lines: list[str]) -> str | None:
    """The separator that sets off a label at one end of most lines."""
    for separator in "\t,;|":
        rows = (_cells(line, separator) for line in lines[:MOST_TITLE_ROWS] if separator in line)
        ends = [(row[0], row[-1]) for row in rows]
        labelled = sum(any(label_of(cell) is not None for cell in pair) for pair in ends)
        by_word = any(label_of_word(cell) is not None for pair in ends for cell in pair)
        if 2 * labelled > len(lines[:MOST_TITLE_ROWS]) and (by_word or labelled > 2):
            return separator
    return None


def in_header(lines: list[str], request: Request) -> str | None:
    """The separator beside the text column's name, in any of these lines."""
    for line in lines:
        for separator in "\t" if "\t" in line else ",;|":
            names = _cells(line, separator)
            if (
                len(names) > 1
                and max(map(len, names)) < LONGEST_NAME
                and names_text(names, request)
            ):
                return separator
    return None


def _sniffed(lines: list[str]) -> str:
    import duckdb

    query = "SELECT Delimiter FROM sniff_csv(?, strict_mode = false, ignore_errors = true)"
    offline: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=offline) as database:
        file = Path(folder, "sample.csv")
        file.write_text("".join(lines), "utf-8")
        try:
            return str(database.execute(query, [str(file)]).fetchall()[0][0])
        except duckdb.Error:
            return ","


def separator_of(lines: list[str], request: Request) -> str:
    """Messages are full of commas, so DuckDB's sniffer decides only if no known column does."""
    return (
        in_header(lines[:1], request)
        or beside_labels(lines)
        or in_header(lines[1:MOST_TITLE_ROWS], request)
        or _sniffed(lines)
    )
