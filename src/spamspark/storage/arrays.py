"""Turning a model, a tree of dataclasses, into named arrays and back. Nothing is pickled."""

import dataclasses
import io
import itertools
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Model = TypeVar("Model")


def _kinds(hint: Any) -> list[Any]:
    """The types that a field may have, apart from None."""
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return (
        [kind for kind in typing.get_args(hint) if kind is not type(None)] if is_union else [hint]
    )


def _write(value: Any, hint: Any, name: str) -> Iterator[tuple[str, bytes]]:
    sink = io.BytesIO()
    if len(_kinds(hint)) > 1:
        name += f".{type(value).__name__}"
    if dataclasses.is_dataclass(value):
        yield from to_files(value, f"{name}.")
    elif isinstance(value, tuple):
        for number, item in enumerate(value):
            yield from _write(item, typing.get_args(hint)[0], f"{name}.{number}")
    elif isinstance(value, pa.Array):
        with pa.ipc.new_file(sink, pa.schema({"value": value.type})) as writer:
            writer.write_table(pa.table({"value": value}))
        yield f"{name}.arrow", sink.getvalue()
    elif isinstance(value, pa.Table):
        pq.write_table(value, sink)
        yield f"{name}.parquet", sink.getvalue()
    elif value is not None:
        np.save(sink, value, allow_pickle=False)
        yield f"{name}.npy", sink.getvalue()


def to_files(model: Any, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """Arrays and single values become `.npy` files, Arrow arrays `.arrow`, and tables `.parquet`.

    None has no file. Where a field may hold one of several classes, the name says which it does.
    """
    for field, hint in typing.get_type_hints(type(model)).items():
        yield from _write(getattr(model, field), hint, prefix + field)


def _read_strings(data: bytes) -> pa.Array:
    # PyArrow's own Python extension type unpickles its metadata.
    if b"ARROW:extension:name" in data:
        raise ValueError("an Arrow file holds an extension type")
    column = pa.ipc.open_file(data).read_all()["value"].combine_chunks()
    column.validate(full=True)
    return column


def _holds(files: Mapping[str, bytes], name: str) -> bool:
    return any(file.startswith(f"{name}.") for file in files)


def _read(hint: Any, files: Mapping[str, bytes], name: str) -> Any:
    kind, *others = _kinds(hint)
    if type(None) in typing.get_args(hint) and not _holds(files, name):
        return None
    if others:
        named = {f"{name}.{kind.__name__}": kind for kind in (kind, *others)}
        name = next((choice for choice in named if _holds(files, choice)), name)
        kind = named[name]
    if typing.get_origin(kind) is tuple:
        names = (f"{name}.{number}" for number in itertools.count())
        held = itertools.takewhile(lambda item: _holds(files, item), names)
        return tuple(_read(typing.get_args(kind)[0], files, item) for item in held)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return from_files(kind, files, f"{name}.")
    if kind is pa.Array:
        return _read_strings(files[f"{name}.arrow"])
    if kind is pa.Table:
        return pq.ParquetFile(pa.BufferReader(files[f"{name}.parquet"])).read(use_threads=False)
    array = np.load(io.BytesIO(files[f"{name}.npy"]), allow_pickle=False)
    return kind(array) if kind in (int, float, bool, str) else array


def from_files(kind: type[Model], files: Mapping[str, bytes], prefix: str = "") -> Model:
    """The types come from `kind` alone, never from the files.

    A field that is newer than the files takes its default, which must keep their meaning.
    """
    values = {
        field: _read(hint, files, prefix + field)
        for field, hint in typing.get_type_hints(kind).items()
        if _holds(files, prefix + field) or not hasattr(kind, field)
    }
    return kind(**values)
