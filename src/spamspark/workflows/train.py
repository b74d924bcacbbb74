"""`train`, and `pipeline` and `demo`, which also test the model on messages that it never saw."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import pyarrow as pa
from pyspark.sql import DataFrame

from spamspark import fitting
from spamspark.cluster.arrow import cached, map_tables
from spamspark.cluster.place import Place
from spamspark.cluster.properties import is_local
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError
from spamspark.evaluation.splits import fold_of
from spamspark.features.campaigns import with_campaigns_grouped
from spamspark.features.minhash import KEYS, with_keys
from spamspark.scoring.classifier import Classifier
from spamspark.settings import Settings
from spamspark.storage.model_folder import save
from spamspark.storage.publish import Draft
from spamspark.training.shared_stages import SharedStages
from spamspark.workflows.evaluate import judge
from spamspark.workflows.job import Job, Sources, Summary
from spamspark.workflows.scoring import Scoring

log = logging.getLogger(__name__)

HELD_OUT_ONE_IN = 5


def read_labelled(job: Job, *columns: str, keep: Sequence[str] = ()) -> tuple[Sources, DataFrame]:
    log.info("Reading messages")
    wanted = [*columns, "text", "mail_features", "label"]
    return job.read_sources(wanted, with_keys, lambda read: pa.schema([*read, *KEYS]), keep)


@contextmanager
def grouped(sources: Sources, frame: DataFrame, draft: Draft) -> Iterator[DataFrame]:
    """Read what `read_labelled` gave, account for it, and keep it with its campaigns grouped."""
    with cached(frame), ExitStack() as kept:
        messages = frame.count()
        draft.summary |= sources.account(draft.folder)
        yield with_campaigns_grouped(frame, messages, kept)


def with_work_dir(settings: Settings, job: Job, draft: Draft) -> Settings:
    """On a cluster, the folder being written is one that every executor is known to reach."""
    if settings.training.work_dir or is_local(job.spark.sparkContext.master):
        return settings
    training = settings.training.model_copy(update={"work_dir": draft.folder.uri})
    return settings.model_copy(update={"training": training})


def _fit(job: Job, frame: DataFrame, draft: Draft, folder: Place) -> Classifier:
    with SharedStages() as stages:
        classifier = fitting.fit(frame, with_work_dir(job.settings, job, draft), stages)
    save(classifier, folder)
    manifest = classifier.manifest
    draft.summary |= {name: manifest[name] for name in ("method", "model_id", "details")}
    draft.summary |= {"trained_on": manifest["data"]["messages"], "validation": manifest["metrics"]}
    return classifier


def train(job: Job) -> Summary:
    job = job.with_names() if job.settings.training.source else job
    messages, frame = read_labelled(job)
    with job.publishing() as draft, grouped(messages, frame, draft) as frame:
        _fit(job, frame, draft, draft.folder)
    return draft.summary | {"model": job.output}


def pipeline(job: Job) -> Summary:
    job = job.with_names() if job.settings.training.source else job
    messages, frame = read_labelled(job, "id")
    held_out = fold_of(HELD_OUT_ONE_IN, job.settings.seed, "test") == 0
    with job.publishing() as draft, grouped(messages, frame, draft) as frame:
        classifier = _fit(job, frame.where(~held_out), draft, draft.folder / "_model")
        if draft.summary["trained_on"] == draft.summary["messages"]:
            raise UserError("Too few distinct messages: none was left to test the model on.")
        log.info("Scoring held-out messages")
        schema = pa.schema([("id", pa.string()), *classifier.schema, ("label", pa.int32())])
        schema = schema.append(pa.field("origin", pa.string())) if job.names else schema
        scoring, tally = Scoring(job.spark.sparkContext, classifier), Tally(job.spark.sparkContext)
        with cached(map_tables(frame.where(held_out), scoring.function(tally), schema)) as scored:
            scored.write.parquet(draft.folder.uri, mode="append")
            verdicts = scoring.summary(tally.total())["verdicts"]
            draft.summary |= {"held_out": sum(verdicts.values()), "verdicts": verdicts}
            draft.summary |= judge(scored, classifier, job.names)[0]
    return draft.summary | {"output": job.output}
