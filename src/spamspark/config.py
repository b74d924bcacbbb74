"""Reading settings from files and assignments, and layering them over a method's defaults."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError

from spamspark.errors import UserError, suggestion
from spamspark.methods.table import row_named
from spamspark.settings import Settings, fields

LONGEST_SWEEP = 1000


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _swept(values: Any) -> list[str]:
    """A list, or text such as `svd,nmf` or `1..10`."""
    found: list[str] = []
    for item in map(_text, values if isinstance(values, list | tuple) else str(values).split(",")):
        ends = re.fullmatch(r"\s*(\d+)\.\.(\d+)\s*", item)
        span = range(int(ends[1]), int(ends[2]) + 1) if ends else [item.strip()]
        found += map(str, span[: LONGEST_SWEEP + 1])
    if not 0 < len(found) <= LONGEST_SWEEP:
        raise UserError(f"A sweep takes 1 to {LONGEST_SWEEP:,} values, but got {values!r}.")
    return list(dict.fromkeys(found))


def combine(*layers: Mapping[str, Any]) -> Settings:
    """Check settings given by dotted name or in nested tables. Later layers win."""
    known = {name: field for name, field in fields() if name not in ("spark", "sweep")}
    given = dict(item for layer in layers for item in _flatten(layer))
    row = row_named(str(given.get("method", known["method"].default)))
    tree: dict[str, Any] = {"spark": {}, "sweep": {}}
    for name, value in {**row.defaults, **given, **row.fixed}.items():
        if name.startswith("spark."):
            tree["spark"][name] = _text(value)
            continue
        if (plain := name.removeprefix("sweep.")) not in known:
            raise UserError(f"Unknown setting '{plain}'. {suggestion(plain, known)}")
        if plain != name:
            tree["sweep"][plain] = _swept(value)
            continue
        if get_origin(known[name].annotation) is tuple and isinstance(value, str):
            value = value.split(",") if value else []
        section, _, leaf = name.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[leaf] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "value_error":
            raise UserError(f"The {name} settings conflict: {first['ctx']['error']}.") from None
        raise UserError(f"Setting '{name}' cannot be {first['input']!r}. {first['msg']}.") from None


def read_config(path: Path) -> dict[str, Any]:
    try:
        found = dict(_flatten(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the settings in {path}: {error}") from None
    if isinstance(methods := found.get("compare.methods"), list):  # other files are beside this one
        found["compare.methods"] = [
            str(path.parent / name) if name.endswith(".toml") else name
            for name in map(str, methods)
        ]
    return found


def read_assignments(assignments: Sequence[str], option: str = "--set") -> dict[str, str]:
    for assignment in assignments:
        if "=" not in assignment:
            raise UserError(f"{option} takes key=value, but got '{assignment}'.")
    pairs = (assignment.split("=", 1) for assignment in assignments)
    return {name.strip(): value for name, value in pairs}
