"""Packing this code, and the Python that runs it, for executors that have neither."""

import hashlib
import importlib.util
import io
import logging
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from spamspark.cache import cache_folder

log = logging.getLogger(__name__)

FOLDER = "spamspark-python"  # what Spark unpacks the archive as, beside each executor
PYTHON = f"./{FOLDER}/bin/python"
VERSION = f"python{sysconfig.get_python_version()}"
# Every Python looks for the user's packages in one place, though Debian's moves the system's.
LAUNCHER = f"""#!/bin/sh
home=$(cd "$(dirname "$0")/.." && pwd -P)
unset PYTHONNOUSERSITE
export PYTHONHOME="$home" PYTHONUSERBASE="$home"
export LD_LIBRARY_PATH="$home/shared${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
exec "$home/bin/{VERSION}" "$@"
"""
UNUSED = re.compile(r"(?:site|dist)-packages|test|idlelib|config-.*|.*\.opt-\d\.pyc")
NOT_FOR_EXECUTORS = ("pyspark/jars/", "tensorflow/include/", "..")
C_LIBRARY = re.compile(r"lib(?:c|m|dl|rt|pthread|util|resolv)\.so")  # which must match its loader
Members = Iterator[tuple[Path, str]]


def code_archive(folder: Path) -> str:
    package, archive = Path(__file__).parents[1], folder / "spamspark.zip"
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in sorted(package.rglob("*")):
            if "__pycache__" not in path.parts:
                zipped.write(path, path.relative_to(package.parent))
    return str(archive)


def _required(extras: Sequence[str]) -> dict[str, metadata.Distribution]:
    """The installed packages that spamspark needs with these extras, and no others."""
    found, seen = {}, set()
    waiting = [("spamspark", extra) for extra in ("", *extras)]
    while waiting:
        seen.add(wanted := waiting.pop())
        package = metadata.distribution(wanted[0])
        found[package.name] = package
        for needed in map(Requirement, package.requires or []):
            if not needed.marker or needed.marker.evaluate({"extra": wanted[1]}):
                waiting += {(needed.name, extra) for extra in ("", *needed.extras)} - seen
    return {name: found[name] for name in sorted(found) if name != "spamspark"}


def _interpreter() -> Members:
    program = Path(sys.executable).resolve()
    yield program, f"bin/{VERSION}"
    library, linked = Path(sysconfig.get_path("stdlib")), [program]
    for folder, folders, files in os.walk(library):
        folders[:] = [name for name in folders if not UNUSED.fullmatch(name)]
        for path in (Path(folder, name) for name in files if not UNUSED.fullmatch(name)):
            yield path, f"{sys.platlibdir}/{VERSION}/{path.relative_to(library)}"
            linked += [path] if path.suffix == ".so" and "tkinter" not in path.name else []
    listed = subprocess.run(["ldd", *linked], capture_output=True, text=True, check=False).stdout
    for name, found in set(re.findall(r"^\s*([^\s/]+) => (/.*) \(", listed, re.MULTILINE)):
        if not C_LIBRARY.match(name):
            yield Path(found), f"shared/{name}"


def _files(package: metadata.Distribution) -> Members:
    for file in map(str, package.files or []):
        compiled = [importlib.util.cache_from_source(file)] if file.endswith(".py") else []
        for name in [] if file.startswith(NOT_FOR_EXECUTORS) else [file, *compiled]:
            yield Path(str(package.locate_file(name))), f"lib/{VERSION}/site-packages/{name}"


def python_archive(extras: Sequence[str]) -> str:
    """A value for `spark.archives`. It is packed once for each set of versions."""
    packages = _required(extras)
    versions = [sys.version, LAUNCHER, *(f"{name} {own.version}" for name, own in packages.items())]
    digest = hashlib.sha256(repr(versions).encode()).hexdigest()[:16]
    archive = cache_folder("environments") / f"python-{digest}.tar.gz"
    if not archive.exists():
        log.info("Packing Python and %d packages for the executors, once", len(packages))
        members = [*_interpreter(), *(one for own in packages.values() for one in _files(own))]
        with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
            draft = Path(folder, archive.name)
            with tarfile.open(draft, "w:gz", compresslevel=1, dereference=True) as packed:
                launcher = tarfile.TarInfo("bin/python")
                launcher.size, launcher.mode = len(LAUNCHER), 0o755
                packed.addfile(launcher, io.BytesIO(LAUNCHER.encode()))
                for name, path in {name: path for path, name in members if path.is_file()}.items():
                    packed.add(path, name)
            draft.replace(archive)
    return f"{archive}#{FOLDER}"
