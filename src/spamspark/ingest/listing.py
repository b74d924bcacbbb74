"""From the paths, folders, globs and URIs that a user gives, to files."""

import itertools
import os
import posixpath
from collections.abc import Iterator, Sequence

from spamspark.cluster.places import Place, latest, locate
from spamspark.errors import UserError
from spamspark.ingest.entry import Entry
from spamspark.ingest.folders import is_passed_over, label_of_name, labelled, read_index

DEEPEST_FOLDER = 40  # reached only through a link to a parent


def _printable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _walk(folder: Place, output: Place | None, inside: str = "") -> Iterator[tuple[str, str, int]]:
    """Each file's path inside the root, its full path, and its size."""
    children = sorted(folder.children())
    names = {child.name for child in children}
    if inside.count("/") > DEEPEST_FOLDER:
        raise UserError(f"{folder} is nested too deeply. Does a link point to its own parent?")
    if "_LATEST" in names:
        yield from _walk(latest(folder), output, inside)
        return
    for child in children:
        if is_passed_over(child.name, child.is_folder, names):
            continue
        if not child.is_folder:
            yield inside + child.name, f"{str(folder).rstrip('/')}/{child.name}", child.size
        elif folder / child.name != output:
            yield from _walk(folder / child.name, output, f"{inside}{child.name}/")


def _roots(inputs: Sequence[str]) -> list[Place]:
    roots = []
    for given in inputs:
        place = locate(given)
        if place.info():
            roots.append(place)
        elif found := [match for match in place.matches() if not is_passed_over(match.name, False)]:
            roots += found
        else:
            is_glob = any(mark in given for mark in "*?[{")
            raise UserError(f"No file matches {given}." if is_glob else f"{given} does not exist.")
    return roots


def _read(entry: Entry) -> bytes:
    return locate(entry.path).read()


def _files(root: Place, output: Place | None) -> tuple[Place, list[Entry]]:
    """The files under one input, and the folder that their ids start from."""
    info = root.info()
    if info and info.is_folder:
        found = {inside: Entry(path, "", "", size) for inside, path, size in _walk(root, output)}
        if not found:
            raise UserError(f"The folder {root} holds no files with messages.")
        parent_label = label_of_name(root.parent.name) if root.name in ("cur", "new") else None
        label = label_of_name(root.name)
        return root, labelled(found, parent_label if label is None else label, _read)
    if root.name == "index" and (index := read_index(root.read(), root.parent.path)):
        files = []
        for path, label in index.items():
            if not (listed := (root / path).info()):
                raise UserError(f"{root} lists {path}, which does not exist.")
            files.append(Entry(str(root / path), "", "", listed.size, label))
        return root / posixpath.commonpath([*index, root.parent.path]), files
    entry = Entry(str(root), "", "", info.size if info else 0)
    return root.parent, labelled({root.name: entry}, label_of_name(root.parent.name), _read)


def list_files(inputs: Sequence[str], output: str | None = None) -> list[Entry]:
    """Each file once, in a fixed order. The job's own `output` is never taken for input."""
    if not inputs:
        raise UserError("Name at least one input: a file, a folder, a glob or a URI.")
    try:
        found = [_files(root, locate(output) if output else None) for root in _roots(inputs)]
    except OSError as error:
        raise UserError(f"Cannot list the input: {error}") from None
    folders = zip(*(str(folder).rstrip("/").split("/") for folder, _ in found), strict=False)
    shared = itertools.takewhile(lambda names: len(set(names)) == 1, folders)
    start = sum(len(names[0]) + 1 for names in shared)
    unique = {entry.path: entry for _, entries in reversed(found) for entry in entries}
    return [
        entry._replace(source=_printable(path), name=_printable(path[start:]))
        for path, entry in sorted(unique.items())
    ]
