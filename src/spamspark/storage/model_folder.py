"""The model folder: a JSON manifest and arrays, each under a checksum."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

from spamspark import __version__
from spamspark.cluster.places import Place
from spamspark.errors import UserError
from spamspark.methods.table import METHODS, method_named
from spamspark.scoring.classifier import Classifier
from spamspark.storage.arrays import from_files, to_files
from spamspark.storage.publish import published

FORMAT_VERSION = 2
MANIFEST = "manifest.json"


def _identity(manifest: dict[str, Any]) -> str:
    """A digest of the whole manifest, and through its checksums of the whole model."""
    content = {name: value for name, value in manifest.items() if name != "model_id"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def describe(model: Any, facts: dict[str, Any]) -> dict[str, Any]:
    """The manifest of a newly trained model."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        **facts,
        "checksums": {name: hashlib.sha256(data).hexdigest() for name, data in to_files(model)},
    }
    return {"model_id": _identity(manifest), **manifest}


def write(model: Any, manifest: dict[str, Any], folder: Place) -> None:
    """A model that was loaded from other bytes than it has today is written under a new id."""
    checksums = {}
    for name, data in to_files(model):
        (folder / name).write(data)
        checksums[name] = hashlib.sha256(data).hexdigest()
    if checksums != manifest["checksums"]:
        renewed = "model_id", "format_version", "written_by", "checksums"
        manifest = describe(model, {key: manifest[key] for key in manifest if key not in renewed})
    (folder / MANIFEST).write(json.dumps(manifest, indent=1).encode())


def save(classifier: Classifier, folder: Place) -> None:
    write(classifier.model, classifier.manifest, folder)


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
) -> tuple[Any, dict[str, Any]]:
    """A model, of the class that `kind_of` names for its manifest, and that manifest."""
    manifest, files = _read_manifest(folder), {}
    kind = kind_of(manifest)
    for name, checksum in manifest["checksums"].items():
        if "/" in name or not (folder / name).info():
            raise _damaged(folder, f"{name} is missing")
        files[name] = (folder / name).read()
        if hashlib.sha256(files[name]).hexdigest() != checksum:
            raise _damaged(folder, f"{name} does not match its checksum")
    try:
        return from_files(kind, files), manifest
    except (KeyError, ValueError) as error:
        raise _damaged(folder, f"its arrays cannot be read ({error})") from None


def load(path: str | os.PathLike[str]) -> Classifier:
    """Open a model folder, or the model in the output of `pipeline` or `demo`. Needs no Spark."""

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
        folder = published(path)
        return Classifier(
            *read(folder / "_model" if (folder / "_model").info() else folder, kind_of)
        )
    except OSError as error:
        raise UserError(f"Cannot read the model in {path}: {error}") from None
