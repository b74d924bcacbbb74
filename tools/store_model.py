"""Usage: store_model.py METHOD[,KEY=VALUE...]...

Adds a small model of each, and its scores, to `tests/stored/`. `stages` adds a PipelineModel.
"""

import json
import runpy
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow as pa
from pyspark.ml import Pipeline
from pyspark.sql import SparkSession

import spamspark
from spamspark import stages
from spamspark.config import combine, read_assignments
from spamspark.ingest.entry import Request
from spamspark.ingest.mail import read_mail
from spamspark.storage.model_folder import FORMAT_VERSION
from spamspark.workflows.job import SAMPLE, Job
from spamspark.workflows.train import train

STORED = Path(__file__).parents[1] / "tests" / "stored"
write_encoder = runpy.run_path(str(STORED.parent / "tiny_encoder.py"))["write_encoder"]
SMALL = {
    "als.rank": 8,
    "classical.trees": 3,
    "embedding.dimensions": 4,
    "graph.min_windows": 3,
    "network": {"embedding": 4, "units": 4, "filters": 4, "epochs": 10, "batch": 8},
    "representation.dimensions": 4,
    "topics": {"count": 3, "iterations": 3},
}


def as_mail(number: int, text: str) -> str:
    return (
        f"Received: from relay{number % 3}.example ([192.0.2.{number}]); 1 Jan 2027 10:00 +0000\n"
        f"From: sender{number % 5}@example.org\nMessage-ID: <{number}.AB@example.org>\n"
        f"Content-Type: text/html; charset=utf-8\n\n<p>{text}</p>"
    )


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def pack(folder: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    with tarfile.open(target, "x:xz") as archive:
        for member in ("model", "recorded.json"):
            archive.add(folder / member, member, filter=anonymous)


def sample_rows() -> list[list[str]]:
    sample = Path(spamspark.__file__).parent / "sample" / SAMPLE
    return [line.split("\t") for line in sample.read_text("utf-8").splitlines()[1:]]


def store(spark: SparkSession, method: str, *assignments: str) -> None:
    given = read_assignments(assignments)
    rows = sample_rows()
    mail = [as_mail(number, text) for number, (_, text) in enumerate(rows)]
    title = "-".join([method, "format", str(FORMAT_VERSION), *list(given.values())[:1]])
    stored = STORED / f"{title}.tar.xz"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_encoder(folder / "encoder", [text for _, text in rows[:20]])
        own_encoder = {"ensemble.encoder_dir": str(folder / "encoder")}
        settings = combine(SMALL, own_encoder, given, {"method": method})
        for number, (label, _) in enumerate(rows[:120]):
            (own := folder / "mail" / str(number % 2) / label).mkdir(parents=True, exist_ok=True)
            (own / f"{number}.eml").write_text(mail[number], "utf-8")
        inputs = [str(folder / "mail")]
        if settings.training.source:
            inputs = [f"spam={folder}/mail/0", f"fraud={folder}/mail/1"]
        train(Job("train", spark, settings, inputs, str(folder / "model")))
        messages = [read_mail(text.encode(), Request(columns=())) for text in mail]
        scores = spamspark.load(folder / "model").score(pa.Table.from_pylist(messages))["score"]
        recorded = json.dumps({"mail": mail, "scores": scores.to_pylist()})
        (folder / "recorded.json").write_text(recorded, "utf-8")
        pack(folder, stored)


def store_stages(spark: SparkSession) -> None:
    chain = [stages.Tokens(), stages.Counts(), stages.Lda(), stages.TftIdf(), stages.Als()]
    chain.append(stages.Nmf(outputCol="parts"))
    frame = spark.createDataFrame([(text,) for _, text in sample_rows()[:60]], ["text"])
    fitted = Pipeline(stages=[stage.copy({stage.settings: SMALL}) for stage in chain]).fit(frame)
    rows = fitted.transform(frame).collect()
    recorded = {row.text: [*row.topics, *row.factors, *row.parts] for row in rows}
    with tempfile.TemporaryDirectory() as name:
        fitted.save(f"{name}/model")
        Path(name, "recorded.json").write_text(json.dumps(recorded), "utf-8")
        pack(Path(name), STORED / "pipelines" / f"stages-format-{FORMAT_VERSION}.tar.xz")


if __name__ == "__main__":
    session = spamspark.local_spark()
    for argument in sys.argv[1:]:
        if argument == "stages":
            store_stages(session)
        else:
            store(session, *argument.split(","))
