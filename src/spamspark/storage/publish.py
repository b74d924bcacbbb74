"""Writing a folder so that readers see the old one or the new one, and never a part."""

import json
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from spamspark.cluster.arrow_places import LocalPlace
from spamspark.cluster.place import Place
from spamspark.cluster.places import latest, locate
from spamspark.errors import UserError

SUMMARY = "_summary.json"
# Staging folders this old belong to killed jobs, not to one that runs beside this one.
ABANDONED_SECONDS = 2 * 24 * 3600


@dataclass
class Draft:
    """Write into `folder`, and put what the job has to report into `summary`."""

    folder: Place
    summary: dict[str, Any] = field(default_factory=dict)


def _visible(folder: Place) -> set[str]:
    """Names in a folder, less the checksums and settings that file systems and desktops add."""
    names = (child.name for child in folder.children())
    return {name for name in names if not name.endswith(".crc") and name != ".DS_Store"}


def _check_replaceable(target: Place, job: str) -> None:
    found = target.info()
    if found and not found.is_folder:
        raise UserError(f"{target} is a file. Name a new or empty folder.")
    if not found or not (names := _visible(target)):
        return
    if not target.renames and all(name.lstrip("_").startswith("run-") for name in names):
        return  # only what killed runs left
    current = latest(target)
    try:
        earlier = summary_of(current)
        ours, written = earlier["job"] == job, {SUMMARY, "_SUCCESS", *earlier["files"]}
    except (ValueError, KeyError, TypeError):
        ours, written = False, set()
    if not ours:
        raise UserError(
            f"{target} is not empty, and `{job}` did not write it. Name another folder."
        )
    if added := sorted(_visible(current) - written):
        raise UserError(
            f"{target} holds '{added[0]}', which `{job}` did not write and would delete. "
            "Move it, or name another folder."
        )


def _previous(target: Place) -> Place:
    return target.parent / f".{target.name}.previous"


def _recover(target: Place) -> None:
    """Undo a swap that was cut short, and clear away what killed jobs left."""
    if _previous(target).info() and not target.info():
        _previous(target).rename(target)
    for child in list(target.parent.children()) if target.parent.info() else []:
        abandoned = child.modified < time.time() - ABANDONED_SECONDS
        if abandoned and child.name.startswith(f".{target.name}.run-"):
            (target.parent / child.name).delete()


def _swap_in(staging: Place, target: Place) -> None:
    if not target.info():
        staging.rename(target)
    elif not staging.exchange(target):
        _previous(target).delete()
        target.rename(_previous(target))
        staging.rename(target)
        _previous(target).delete()


def published(path: str | os.PathLike[str]) -> Place:
    """The newest whole result that was published at `path`."""
    target = locate(path)
    if not target.info() and _previous(target).info():
        return _previous(target)
    return latest(target)


def summary_of(folder: Place) -> dict[str, Any]:
    """What the job that published this folder recorded. Empty if no job did."""
    file = folder / SUMMARY
    return dict(json.loads(file.read())) if file.info() else {}


@contextmanager
def publishing(
    path: str | os.PathLike[str], job: str, reads: Sequence[str] = ()
) -> Iterator[Draft]:
    """Stage a folder, and put it at `path` if the block ends without an error."""
    target = locate(path)
    if isinstance(target, LocalPlace):  # replace what a link points to, not the link
        target = LocalPlace("", os.path.realpath(target.path))
        if os.path.ismount(target.path) or target.path == os.path.realpath("."):
            raise UserError(f"{target} is in use and cannot be replaced. Name a folder inside it.")
    for source in reads:
        if locate(source) in target:
            raise UserError(f"{source} would be replaced by the output. Name another folder.")
    run = f"run-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"
    # Parquet readers pass over both names, so none takes a run in progress for a result.
    staging = target.parent / f".{target.name}.{run}" if target.renames else target / f"_{run}"
    new_parents = []
    try:
        parent = staging.parent
        while target.renames and not parent.info():
            new_parents.append(parent)
            parent = parent.parent
        if not new_parents:
            with target.parent.locked():
                if target.renames:
                    _recover(target)
                _check_replaceable(target, job)
        staging.make_folder()
    except OSError as error:
        raise UserError(f"Cannot write {target}: {error}") from None
    draft, keep = Draft(staging), False
    try:
        yield draft
        record = {"job": job, **draft.summary, "files": sorted(_visible(staging))}
        (staging / SUMMARY).write(json.dumps(record, indent=1).encode())
        with target.parent.locked():  # two runs at once take turns, and the later one stays
            _check_replaceable(target, job)
            if target.renames:
                _swap_in(staging, target)
            else:
                (staging / "_SUCCESS").write(b"")
                keep = True
                (target / "_LATEST").write(staging.name.encode())
    finally:
        with suppress(Exception):  # never hide the error that brought us here
            if not keep:
                staging.delete()
            for parent in new_parents:
                if not any(parent.children()):
                    parent.delete()
