"""The model folder: a JSON manifest and arrays, each under a checksum."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from typing import Any

from spamspark import __version__
from spamspark.cluster.place import Place
from spamspark.errors import UserError
from spamspark.evaluation.drift import UNKNOWN, Baseline
from spamspark.methods.table import METHODS, method_named
from spamspark.scoring.classifier import Classifier
from spamspark.storage.arrays import from_files, to_files
from spamspark.storage.publish import published
from spamspark.storage.registry import Registry

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
BASELINE = "baseline."  # the start of its files' names


def _identity(manifest: dict[str, Any]) -> str:
    """A digest of the whole manifest, and through its checksums of the whole model."""
    content = {name: value for name, value in manifest.items() if name != "model_id"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _files(model: Any, baseline: Baseline) -> Iterator[tuple[str, bytes]]:
    yield from to_files(model)
    yield from to_files(baseline, BASELINE)


def describe(model: Any, facts: dict[str, Any], baseline: Baseline = UNKNOWN) -> dict[str, Any]:
    """The manifest of a newly trained model."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        **facts,
        "checksums": {
            name: hashlib.sha256(data).hexdigest() for name, data in _files(model, baseline)
        },
    }
    return {"model_id": _identity(manifest), **manifest}


def write(
    model: Any, manifest: dict[str, Any], folder: Place, baseline: Baseline = UNKNOWN
) -> None:
    """A model that was loaded from other bytes than it has today is written under a new id."""
    checksums = {}
    for name, data in _files(model, baseline):
        (folder / name).write(data)
        checksums[name] = hashlib.sha256(data).hexdigest()
    if checksums != manifest["checksums"]:
        renewed = "model_id", "format_version", "written_by", "checksums"
        facts = {key: manifest[key] for key in manifest if key not in renewed}
        manifest = describe(model, facts, baseline)
    (folder / MANIFEST).write(json.dumps(manifest, indent=1).encode())


def save(classifier: Classifier, folder: Place) -> None:
    write(classifier.model, classifier.manifest, folder, classifier.baseline)


def _damaged(folder: Place, fault: str) -> UserError:
    return UserError(f"The model in {folder} is damaged: {fault}. Restore it or train it again.")


def _read_manifest(folder: Place) -> dict[str, Any]:
    if not folder.info():
        raise UserError(f"There is no model at {folder}: the folder does not exist.")
    if not (folder / MANIFEST).info():
        raise UserError(f"{folder} is not a model folder: it has no {MANIFEST}.")
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    if newer:
        raise UserError(
            f"The model in {folder} has format version {manifest['format_version']}, which is "
            f"newer than this spamspark reads ({FORMAT_VERSION}). Upgrade spamspark."
        )
    if manifest.get("model_id") != _identity(manifest):
        raise _damaged(folder, f"{MANIFEST} does not match its checksum")
    return manifest


def read(
    folder: Place, kind_of: Callable[[dict[str, Any]], type[Any]]
) -> tuple[Any, dict[str, Any], Baseline]:
    """A model, of the class that `kind_of` names for its manifest, and what is stored with it."""
    manifest, files = _read_manifest(folder), {}
    kind = kind_of(manifest)
    for name, checksum in manifest["checksums"].items():
        if "/" in name or not (folder / name).info():
            raise _damaged(folder, f"{name} is missing")
        files[name] = (folder / name).read()
        if hashlib.sha256(files[name]).hexdigest() != checksum:
            raise _damaged(folder, f"{name} does not match its checksum")
    try:
        return from_files(kind, files), manifest, from_files(Baseline, files, BASELINE)
    except (KeyError, ValueError) as error:
        raise _damaged(folder, f"its arrays cannot be read ({error})") from None


def folder_of(path: str | os.PathLike[str]) -> Place:
    """Where the model is that `path` stands for just now."""
    folder = published(path)
    if (registry := Registry(folder)).exists():
        if not (current := registry.current()):
            raise UserError(f"No model has been promoted into the registry {folder} yet.")
        return published(registry.model(current).uri)
    return folder / "_model" if (folder / "_model").info() else folder


def stored_id(path: str | os.PathLike[str]) -> str:
    return str(_read_manifest(folder_of(path))["model_id"])


def copy(path: str, classifier: Classifier, target: Place) -> None:
    """Copy the model that was loaded from `path` byte for byte, so that it keeps its id."""
    source = folder_of(path)
    for name in (*classifier.manifest["checksums"], MANIFEST):
        (target / name).write((source / name).read())
    if load(target.uri).model_id != classifier.model_id:
        raise UserError(f"The model in {path} was replaced while it was in use. Run this again.")


def load(path: str | os.PathLike[str]) -> Classifier:
    """Open a model folder, a registry, or the output of `pipeline` or `demo`. Needs no Spark."""

    def kind_of(manifest: dict[str, Any]) -> type[Any]:
        if "method" not in manifest:
            raise UserError(f"{path} holds a stage of a Pipeline, not a model that scores.")
        if manifest["method"] not in METHODS:
            raise UserError(
                f"The model in {path} uses the method '{manifest['method']}', "
                "which this spamspark lacks. Upgrade spamspark."
            )
        return method_named(manifest["method"]).Model

    try:
        return Classifier(*read(folder_of(path), kind_of))
    except OSError as error:
        raise UserError(f"Cannot read the model in {path}: {error}") from None
