"""Usage: store_model.py METHOD. Adds a small model and its scores to `tests/stored/`."""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow as pa

import spamspark
from spamspark.ingest.entry import Request
from spamspark.ingest.mail import read_mail
from spamspark.storage.model_folder import FORMAT_VERSION
from spamspark.workflows.job import SAMPLE

SMALL = ["als.rank=8", "network.embedding=4", "network.units=4", "network.epochs=10"]


def as_mail(number: int, text: str) -> str:
    return (
        f"Received: from relay{number % 3}.example ([192.0.2.{number}]); 1 Jan 2027 10:00 +0000\n"
        f"From: sender{number % 5}@example.org\nMessage-ID: <{number}.AB@example.org>\n"
        f"Content-Type: text/html; charset=utf-8\n\n<p>{text}</p>"
    )


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(method: str) -> None:
    sample = Path(spamspark.__file__).parent / "sample" / SAMPLE
    rows = [line.split("\t") for line in sample.read_text("utf-8").splitlines()[1:]]
    mail = [as_mail(number, text) for number, (_, text) in enumerate(rows)]
    stored = Path(__file__).parents[1] / f"tests/stored/{method}-format-{FORMAT_VERSION}.tar.xz"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, (label, _) in enumerate(rows[:80]):
            (folder / "mail" / label).mkdir(parents=True, exist_ok=True)
            (folder / "mail" / label / f"{number}.eml").write_text(mail[number], "utf-8")
        train = [sys.executable, "-m", "spamspark", "train", "mail", "--model", "model"]
        settings = [f"--set={setting}" for setting in SMALL]
        subprocess.run([*train, "--method", method, *settings], cwd=folder, check=True)
        messages = [read_mail(text.encode(), Request(columns=())) for text in mail]
        scores = spamspark.load(folder / "model").score(pa.Table.from_pylist(messages))["score"]
        recorded = json.dumps({"mail": mail, "scores": scores.to_pylist()})
        (folder / "recorded.json").write_text(recorded, "utf-8")
        with tarfile.open(stored, "x:xz") as archive:
            for member in ("model", "recorded.json"):
                archive.add(folder / member, member, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
