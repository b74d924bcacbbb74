"""Turning a model, a tree of dataclasses, into named arrays and back. Nothing is pickled."""

import dataclasses
import io
import typing
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

Model = TypeVar("Model")


def to_files(model: Any, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """Numbers become `.npy` files, and strings one-column Arrow files."""
    for field in dataclasses.fields(model):
        value, name, sink = getattr(model, field.name), prefix + field.name, io.BytesIO()
        if dataclasses.is_dataclass(value):
            yield from to_files(value, f"{name}.")
        elif isinstance(value, pa.Array):
            with pa.ipc.new_file(sink, pa.schema({"value": value.type})) as writer:
                writer.write_table(pa.table({"value": value}))
            yield f"{name}.arrow", sink.getvalue()
        else:
            np.save(sink, value, allow_pickle=False)
            yield f"{name}.npy", sink.getvalue()


def _read_strings(data: bytes) -> pa.Array:
    # PyArrow's own Python extension type unpickles its metadata.
    if b"ARROW:extension:name" in data:
        raise ValueError("an Arrow file holds an extension type")
    column = pa.ipc.open_file(data).read_all()["value"].combine_chunks()
    column.validate(full=True)
    return column


def from_files(kind: type[Model], files: Mapping[str, bytes], prefix: str = "") -> Model:
    """The types come from `kind` alone, never from the files."""
    values: dict[str, Any] = {}
    for field, hint in typing.get_type_hints(kind).items():
        name = prefix + field
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            values[field] = from_files(hint, files, f"{name}.")
        elif hint is pa.Array:
            values[field] = _read_strings(files[f"{name}.arrow"])
        else:
            array = np.load(io.BytesIO(files[f"{name}.npy"]), allow_pickle=False)
            values[field] = hint(array) if hint in (int, float, bool) else array
    return kind(**values)
