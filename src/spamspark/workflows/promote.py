"""`promote`, `rollback` and `history`. The job's output is the registry."""

import logging
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached
from spamspark.cluster.places import locate
from spamspark.errors import UserError, suggestion
from spamspark.evaluation.gate import Showing, decide
from spamspark.scoring.classifier import Classifier
from spamspark.storage import model_folder
from spamspark.storage.publish import publishing
from spamspark.storage.registry import Registry
from spamspark.workflows.evaluate import count_scores
from spamspark.workflows.job import Job, Summary

log = logging.getLogger(__name__)


def _test(job: Job, models: Sequence[Classifier], budget: float) -> tuple[Summary, list[Showing]]:
    log.info("Scoring with %s", " and ".join(model.model_id for model in models))
    shared = job.spark.sparkContext.broadcast(models)
    names = [f"score{n}" for n in range(len(models))]
    schema = pa.schema(dict.fromkeys(names, pa.float64()) | {"label": pa.int32()})

    def score(batch: pa.Table) -> pa.Table:
        scores = (model.score(batch)["score"] for model in shared.value)
        return pa.table([*scores, batch["label"]], schema=schema)

    sources, scored = job.read_sources(["text", "mail_features", "label"], score, lambda _: schema)
    showings = []
    with cached(scored):
        for name, threshold in zip(
            names, (own.calibration.threshold for own in models), strict=True
        ):
            counts = count_scores(scored.withColumn("score", F.col(name)), threshold)
            showings.append(Showing.of(counts, threshold, budget))
    read, (spam, ham, *_) = sources.account(None), showings[0]
    if not spam or not ham:
        raise UserError(f"`promote` needs both classes, but got {spam:,} spam and {ham:,} ham.")
    return read, showings


def promote(job: Job, candidate: str) -> Summary:
    registry, model = Registry(locate(str(job.output))), model_folder.load(candidate)
    registry.check_usable()
    is_given = "max_fpr" in job.settings.model_fields_set
    budget = job.settings.max_fpr if is_given else model.manifest["settings"]["max_fpr"]
    while True:  # until no other job has changed the registry during the test
        line = registry.line()
        current = [model_folder.load(registry.model(name).uri) for name in line[-1:]]
        read, (ours, *theirs) = _test(job, [model, *current], budget)
        is_better, reason = decide(ours, theirs[0] if theirs else None, budget)
        facts = {"model_id": model.model_id, "max_fpr": budget, "candidate": ours._asdict()}
        facts["incumbent"] = theirs[0]._asdict() if theirs else None
        if line[-1:] == [model.model_id]:  # as after a retry
            return read | facts | {"promoted": False, "reason": "It is the current model already."}
        with registry.locked():
            if registry.line() != line:
                continue
            if is_better:
                with publishing(registry.model(model.model_id).uri, "promote") as draft:
                    model_folder.copy(candidate, model, draft.folder)
                line = [*line, model.model_id]
            record = registry.record(
                "promoted" if is_better else "rejected", line, **facts, reason=reason
            )
        return (
            read | facts | {"promoted": is_better, "reason": reason, "current": record["current"]}
        )


def rollback(job: Job, to: str | None) -> Summary:
    (registry := Registry(locate(str(job.output)))).check()
    with registry.locked():
        before = registry.line()
        known = {record["current"] for record in registry.history()} - {None}
        if to and to not in known:
            raise UserError(f"No model '{to}' was ever promoted there. {suggestion(to, known)}")
        if not (line := [*before, to] if to else before[:-1]):
            raise UserError(f"{registry.folder} has no earlier model to go back to.")
        model_folder.load(registry.model(line[-1]).uri)  # never go back to a damaged one
        if line[-1] != before[-1] or not to:
            registry.record("rollback", line, model_id=line[-1], reason=f"Replaced {before[-1]}.")
    return {"current": line[-1]}


def history(job: Job) -> Summary:
    (registry := Registry(locate(str(job.output)))).check()
    return {"history": registry.history(), "current": registry.current()}
