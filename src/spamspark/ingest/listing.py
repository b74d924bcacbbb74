"""From the paths, folders, globs and URIs that a user gives, to files."""

import itertools
import os
import posixpath
from collections.abc import Iterator, Sequence

from spamspark.cluster.place import Place
from spamspark.cluster.places import latest, locate
from spamspark.errors import UserError
from spamspark.ingest.entry import Entry
from spamspark.ingest.folders import is_passed_over, label_of_name, labels_in, read_index

Found = dict[str, tuple[int, int | None]]  # each file's size and label, by its full path

DEEPEST_FOLDER = 40  # reached only through a link to a parent


def _printable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _walk(folder: Place, output: Place | None, inside: str = "") -> Iterator[tuple[str, int]]:
    """Each file's path inside the root, and its size."""
    children = sorted(folder.children())
    names = {child.name for child in children}
    if inside.count("/") > DEEPEST_FOLDER:
        raise UserError(f"{folder} is nested too deeply. Does a link point to its own parent?")
    if "_LATEST" in names:
        run = latest(folder)
        yield from _walk(run, output, f"{inside}{run.name}/")
        return
    for child in children:
        if is_passed_over(child.name, child.is_folder, names):
            continue
        if not child.is_folder:
            yield inside + child.name, child.size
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


def _files(root: Place, output: Place | None) -> tuple[Place, Found]:
    """The folder that one input's ids start from, and the files that it holds."""
    info = root.info()
    if info and info.is_folder:
        folder, sizes = root, dict(_walk(root, output))
        if not sizes:
            raise UserError(f"The folder {root} holds no files with messages.")
    elif root.name == "index" and (index := read_index(root.read(), root.parent.path)):
        found: Found = {}
        for path, label in index.items():
            if not (listed := (root / path).info()):
                raise UserError(f"{root} lists {path}, which does not exist.")
            found[str(root / path)] = listed.size, label
        return root / posixpath.commonpath([*index, root.parent.path]), found
    else:
        folder, sizes = root.parent, {root.name: info.size if info else 0}
    named = folder.parent if folder.name in ("cur", "new") else folder
    labels = labels_in(sizes, label_of_name(named.name), lambda inside: (folder / inside).read())
    start = str(folder).rstrip("/") + "/"
    return folder, {start + inside: (sizes[inside], label) for inside, label in labels.items()}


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
    unique = {path: facts for _, files in reversed(found) for path, facts in files.items()}
    if not any(size for size, _ in unique.values()):  # as a failed export leaves
        raise UserError(f"There is nothing in {', '.join(inputs[:3])}: 0 bytes.")
    return [
        Entry(path, _printable(path), _printable(path[start:]), *unique[path])
        for path in sorted(unique)
    ]
