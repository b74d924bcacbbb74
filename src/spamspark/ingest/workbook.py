"""Excel workbooks."""

import datetime
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from spamspark.errors import UserError
from spamspark.ingest.entry import Entry, Request
from spamspark.ingest.grid import SAMPLE_ROWS, Grid, without_blanks


def _as_shown(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def read_workbook(entry: Entry, request: Request) -> Iterator[pa.Table]:
    """Every visible sheet that has messages. Sheets of notes are passed over."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open(entry.path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            sheets = {name: book.get_sheet_by_name(name).to_python() for name in shown}
    except CalamineError as error:
        raise UserError(f"{entry.source} is not a workbook that can be read: {error}") from None
    found, errors = {}, []
    for name, cells in sheets.items():
        if len(rows := without_blanks([list(map(_as_shown, row)) for row in cells])):
            try:
                found[name] = Grid.of(rows[:SAMPLE_ROWS].to_pylist(), entry, request, None), rows
            except UserError as error:
                errors.append(error)
    if errors and not found:
        raise errors[0]
    tables = {name: sheet for name, sheet in found.items() if sheet[0].is_clearly_a_table} or found
    for name, (grid, rows) in tables.items():
        yield (grid.named(f"{entry.name}:{name}") if len(tables) > 1 else grid).messages(rows, 0)
