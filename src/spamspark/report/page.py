"""The blocks that reports are made of, and the one template that escapes all their text."""

import base64
import datetime
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from spamspark.cluster.place import Place
from spamspark.cluster.places import locate
from spamspark.errors import UserError

REPORT = "_report.html"
EXCERPT, LONGEST_CELL = 160, 500  # characters


class Number(str):
    """A figure that is already written out, and lines up as numbers do."""


def percent(share: float | None, digits: int = 2) -> Number:
    return Number("n/a" if share is None else f"{share:.{digits}%}")


@dataclass(frozen=True)
class Figures:
    figures: Mapping[str, str]


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    remark: str = ""

    def encoded(self) -> str:
        """As an image, a drawing can neither run nor load anything."""
        return base64.b64encode(self.svg.encode()).decode()


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    remark: str = ""
    wide: bool = False

    def style(self, column: int) -> str:
        first = self.rows[0][column]
        return (
            "number"
            if isinstance(first, int | Number)
            else "lines"
            if isinstance(first, list)
            else ""
        )


Block: TypeAlias = Figures | Note | Chart | Table


def _shown(cell: Any) -> str:
    if isinstance(cell, list):
        return "\n".join(map(_shown, cell))
    if isinstance(cell, int):
        return f"{cell:,}"
    text = " ".join(str("" if cell is None else cell)[: 4 * LONGEST_CELL].split())
    text = "".join(own if own.isprintable() else "\N{REPLACEMENT CHARACTER}" for own in text)
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "\N{HORIZONTAL ELLIPSIS}"


def excerpts(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_slice_codeunits(texts, 0, EXCERPT)


def render(
    title: str, subtitle: str, sections: Mapping[str, Sequence[Block]], refresh: float = 0
) -> bytes:
    import jinja2

    templates = jinja2.Environment(autoescape=True, trim_blocks=True)
    templates.filters["shown"] = _shown
    page = templates.from_string(
        resources.files(__package__).joinpath("page.html").read_text("utf-8")
    )
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    return page.render(
        title=title, subtitle=subtitle, sections=sections, refresh=math.ceil(refresh), now=now
    ).encode()


def report_place(path: str, output: str | None = None, staging: Place | None = None) -> Place:
    """Where to write a report. One inside the job's output is published with it."""
    place = locate(path)
    if output and staging and place in (target := locate(output)):
        if not place.name.startswith("_"):
            raise UserError(
                f"A report inside the output needs a name such as {REPORT}, "
                "or Parquet readers would fail on it."
            )
        return replace(staging, path=staging.path + place.path.removeprefix(target.path))
    if (found := place.info()) and found.is_folder:
        raise UserError(f"The report {place} is a folder. Name a file.")
    return place
