"""The model folder: a JSON manifest and arrays, each under a checksum."""

import hashlib
import json
import os
from typing import Any

from spamspark import __version__
from spamspark.cluster.places import Place
from spamspark.errors import UserError
from spamspark.evaluation.calibration import Calibration
from spamspark.methods.table import METHODS, method_named
from spamspark.scoring.classifier import Classifier
from spamspark.storage.arrays import from_files, to_files
from spamspark.storage.publish import published

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def _identity(manifest: dict[str, Any]) -> str:
    """A digest of the whole manifest, and through its checksums of the whole model."""
    content = {name: value for name, value in manifest.items() if name != "model_id"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def describe(model: Any, calibration: Calibration, facts: dict[str, Any]) -> dict[str, Any]:
    """The manifest of a newly trained model."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        **facts,
        "calibration": calibration._asdict(),
        "checksums": {name: hashlib.sha256(data).hexdigest() for name, data in to_files(model)},
    }
    return {"model_id": _identity(manifest), **manifest}


def save(classifier: Classifier, folder: Place) -> None:
    for name, data in to_files(classifier.model):
        (folder / name).write(data)
    (folder / MANIFEST).write(json.dumps(classifier.manifest, indent=1).encode())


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
    if manifest["method"] not in METHODS:
        raise UserError(
            f"The model in {folder} uses the method '{manifest['method']}', "
            "which this spamspark lacks. Upgrade spamspark."
        )
    return manifest


def load(path: str | os.PathLike[str]) -> Classifier:
    """Open a model folder, or the model in the output of `pipeline` or `demo`. Needs no Spark."""
    try:
        folder = published(path)
        if (folder / "_model").info():
            folder /= "_model"
        manifest = _read_manifest(folder)
        files = {}
        for name, checksum in manifest["checksums"].items():
            if "/" in name or not (folder / name).info():
                raise _damaged(folder, f"{name} is missing")
            files[name] = (folder / name).read()
            if hashlib.sha256(files[name]).hexdigest() != checksum:
                raise _damaged(folder, f"{name} does not match its checksum")
    except OSError as error:
        raise UserError(f"Cannot read the model in {path}: {error}") from None
    try:
        return Classifier(from_files(method_named(manifest["method"]).Model, files), manifest)
    except (KeyError, ValueError) as error:
        raise _damaged(folder, f"its arrays cannot be read ({error})") from None
