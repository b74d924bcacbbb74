"""`train`, and `pipeline` and `demo`, which also test the model on messages that it never saw."""

import logging
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame

from spamspark import fitting
from spamspark.cluster.arrow import cached, map_tables
from spamspark.cluster.places import Place
from spamspark.cluster.properties import is_local
from spamspark.errors import UserError
from spamspark.evaluation.splits import GROUP, fold_of, with_group
from spamspark.ingest.messages import Messages
from spamspark.scoring.classifier import Classifier
from spamspark.settings import Settings
from spamspark.storage.model_folder import save
from spamspark.storage.publish import Draft
from spamspark.training.shared_stages import SharedStages
from spamspark.workflows.evaluate import judge
from spamspark.workflows.job import Job, Summary, account_for
from spamspark.workflows.score import scorer, write_scores

log = logging.getLogger(__name__)

HELD_OUT_ONE_IN = 5


def read_labelled(
    job: Job, *columns: str, keep: Sequence[str] = ()
) -> tuple[list[Messages], DataFrame]:
    log.info("Reading messages")
    wanted = [*columns, "text", "mail_features", "label"]
    return job.read_sources(wanted, with_group, lambda read: read.append(GROUP), keep)


def with_work_dir(settings: Settings, job: Job, draft: Draft) -> Settings:
    """On a cluster, the folder being written is one that every executor is known to reach."""
    if settings.training.work_dir or is_local(job.spark.sparkContext.master):
        return settings
    training = settings.training.model_copy(update={"work_dir": draft.folder.uri})
    return settings.model_copy(update={"training": training})


def _fit(
    job: Job, messages: list[Messages], frame: DataFrame, draft: Draft, folder: Place
) -> Classifier:
    def count_input() -> None:
        draft.summary |= account_for(messages, draft.folder)

    with SharedStages() as stages:
        settings = with_work_dir(job.settings, job, draft)
        classifier = fitting.fit(frame, settings, stages, count_input)
    save(classifier, folder)
    manifest = classifier.manifest
    draft.summary |= {name: manifest[name] for name in ("method", "model_id", "details")}
    draft.summary |= {"trained_on": manifest["data"]["messages"], "validation": manifest["metrics"]}
    return classifier


def train(job: Job) -> Summary:
    job = job.with_names() if job.settings.training.source else job
    messages, frame = read_labelled(job)
    with job.publishing() as draft, cached(frame):
        _fit(job, messages, frame, draft, draft.folder)
    return draft.summary | {"model": job.output}


def pipeline(job: Job) -> Summary:
    job = job.with_names() if job.settings.training.source else job
    messages, frame = read_labelled(job, "id")
    held_out = fold_of(HELD_OUT_ONE_IN, job.settings.seed, "test") == 0
    with job.publishing() as draft, cached(frame):
        classifier = _fit(job, messages, frame.where(~held_out), draft, draft.folder / "_model")
        if draft.summary["trained_on"] == draft.summary["messages"]:
            raise UserError("Too few distinct messages: none was left to test the model on.")
        log.info("Scoring held-out messages")
        schema = pa.schema([("id", pa.string()), *classifier.schema, ("label", pa.int32())])
        schema = schema.append(pa.field("origin", pa.string())) if job.names else schema
        score = scorer(job.spark.sparkContext, classifier)
        with cached(map_tables(frame.where(held_out), score, schema)) as scored:
            verdicts = write_scores(scored, draft.folder)
            draft.summary |= {"held_out": sum(verdicts.values()), "verdicts": verdicts}
            draft.summary |= judge(scored, classifier, job.names)
    return draft.summary | {"output": job.output}
