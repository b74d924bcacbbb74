"""`datasets`: downloading public corpora, with their credits."""

import hashlib
import http.client
import json
import logging
import re
import shutil
import tarfile
import tempfile
import tomllib
import urllib.request
import zipfile
import zlib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import IO, Any

from spamspark.errors import UserError, suggestion
from spamspark.storage.publish import publishing

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
FAULTS = (
    OSError,
    ValueError,
    EOFError,
    http.client.HTTPException,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def _unpack(file: IO[bytes], name: str, members: str, folder: Path) -> None:
    if name.endswith(".zip"):
        with zipfile.ZipFile(file) as zipped:
            zipped.extractall(folder, [one for one in zipped.namelist() if re.search(members, one)])
        return
    with tarfile.open(fileobj=file) as archive:
        chosen = (one for one in archive if one.isfile() and re.search(members, one.name))
        archive.extractall(folder, chosen, filter="data")


def _download(url: str, members: str, folder: Path) -> str:
    """Unpack an archive into `folder`, and return its SHA-256."""
    log.info("Downloading %s", url)
    try:
        with (
            tempfile.TemporaryFile() as file,
            urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as answer,
        ):
            shutil.copyfileobj(answer, file)
            if file.tell() < int(answer.headers.get("Content-Length", 0)):
                raise EOFError("it was cut short")
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            _unpack(file, url, members, folder)
    except FAULTS as error:
        raise UserError(f"Cannot get {url}: {' '.join(str(error).split())[:200]}") from None
    return digest


def _get(corpus: dict[str, Any], source: str, target: Path) -> None:
    with publishing(target, "datasets") as draft:
        folder, urls = Path(draft.folder.path), [f"{source}/{file}" for file in corpus["files"]]
        digests = [_download(url, corpus.get("members", ""), folder) for url in urls]
        draft.summary["sha256"] = dict(zip(corpus["files"], digests, strict=True))
        credit = "{about}\nBy: {credit}\nFrom: {folder}\nTerms: {terms}\n".format_map(corpus)
        (folder / "_CREDIT.txt").write_text(credit, "utf-8")


def datasets(names: Sequence[str], output: str, mirror: str | None, as_json: bool) -> None:
    known = tomllib.loads(resources.files("spamspark").joinpath("datasets.toml").read_text("utf-8"))
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"Unknown corpus '{unknown[0]}'. {suggestion(unknown[0], known)}")
    if "://" in output:
        raise UserError("`datasets` writes to the local disk only.")
    for name in names:
        source = f"{mirror.rstrip('/')}/{name}" if mirror else known[name]["folder"]
        _get(known[name], source, Path(output, name))
        known[name]["output"] = str(Path(output, name))
    shown = {name: known[name] for name in names or known}
    lines = (
        f"{corpus.get('output', name)}: " + "{about}. {credit}. {terms}".format_map(corpus)
        for name, corpus in shown.items()
    )
    print(json.dumps({"datasets": shown}) if as_json else "\n".join(lines))
