"""`evaluate`: how well a model does on labelled messages."""

import logging
import operator
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached
from spamspark.cluster.blocks import Blocks
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError, suggestion
from spamspark.evaluation.evasion import evasion_test
from spamspark.evaluation.metrics import metrics
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.ingest.entry import MESSAGE_SCHEMA
from spamspark.report import evaluation
from spamspark.report.page import report_place
from spamspark.scoring.classifier import Classifier
from spamspark.scoring.rules import Rules, effects
from spamspark.workflows.job import Job, Summary
from spamspark.workflows.scoring import Scoring

log = logging.getLogger(__name__)

MISTAKES_SHOWN = 20
SHOWN = "id", "text", "mail_features"


def count_scores(scored: DataFrame, threshold: float = 0.5) -> ScoreCounts:
    """The histogram of a frame with `score` and `label`."""

    def count(block: pa.Table) -> ScoreCounts:
        return ScoreCounts.of_scores(
            block["score"].to_numpy(), block["label"].to_numpy(), threshold
        )

    blocks = Blocks.of(scored.select("score", "label")).tables()
    nothing = ScoreCounts.of_margins(np.zeros(0), np.zeros(0, np.int32))
    return blocks.map(count).treeAggregate(nothing, operator.add, operator.add)


def judge(
    scored: DataFrame, classifier: Classifier, names: Sequence[str] = ()
) -> tuple[Summary, ScoreCounts]:
    """The metrics of `score`, and those of a joint model's own output for each named source."""
    threshold = classifier.calibration.threshold
    figures = metrics(counts := count_scores(scored, threshold), threshold)
    for name in dict.fromkeys(names):
        if f"score_{name}" in classifier.schema.names:
            own = scored.where(F.col("origin") == name).withColumn("score", F.col(f"score_{name}"))
            cut = classifier.manifest["settings"]["joint"]["threshold"]
            figures.setdefault("sources", {})[name] = metrics(count_scores(own, cut), cut)
    return figures, counts


def _worst(scored: DataFrame, classifier: Classifier, label: int) -> list[dict[str, Any]]:
    """The messages with this label that the model is surest of the opposite about, explained."""
    wrong = scored.where((F.col("label") == label) & ((F.col("score") >= 0.5) != bool(label)))
    rows = wrong.orderBy(F.col("score") * (2 * label - 1), "id").select(*SHOWN).take(MISTAKES_SHOWN)
    table = pa.Table.from_pylist(
        [row.asDict() for row in rows], pa.schema(map(MESSAGE_SCHEMA.field, SHOWN))
    )
    explained = classifier.score(table, explain=True).to_pylist()
    return [row.asDict() | found for row, found in zip(rows, explained, strict=True)]


def evaluate(
    job: Job, classifier: Classifier, report: str | None = None, evasion: bool = False
) -> Summary:
    page, evasion = report and report_place(report), evasion or bool(report)
    known = classifier.manifest["details"].get("sources", ())
    if any(given.startswith(f"{name}=") for name in known for given in job.inputs):
        job = job.with_names()
        if unknown := sorted(set(job.names) - set(known)):
            raise UserError(
                f"The model has no source '{unknown[0]}'. {suggestion(unknown[0], known)}"
            )
    chances = (field for field in classifier.schema if field.name.startswith("score"))
    carried = ["label", *(SHOWN if evasion else ())]
    schema = pa.schema([*chances, *map(MESSAGE_SCHEMA.field, carried)])
    log.info("Evaluating model %s", classifier.model_id)
    context = job.spark.sparkContext
    scoring, tally = Scoring(context, classifier, Rules.of(job.settings.rules)), Tally(context)
    sources, scored = job.read_sources(
        [*scoring.columns, *carried], scoring.function(tally), lambda _: schema
    )
    with cached(scored) if job.names or evasion else nullcontext():
        figures, counts = judge(scored, classifier, job.names)
        summary = sources.account(None) | {"model_id": classifier.model_id} | figures
        if not summary["messages"]:
            raise UserError("The input holds no messages to evaluate.")
        if scoring.rules.detectors:
            summary["detectors"] = effects(tally.total(), scoring.rules)
        if evasion:
            log.info("Disguising messages")
            sizes = figures["fp"] + figures["tn"], figures["tp"] + figures["fn"]
            summary["evasion"] = evasion_test(scored, classifier, sizes, job.settings.seed)
        if page:
            mistakes = [_worst(scored, classifier, label) for label in (0, 1)]
            page.write_whole(evaluation.page(summary, counts, classifier.manifest, *mistakes))
            summary["report"] = report
    return summary
