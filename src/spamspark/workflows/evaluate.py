"""`evaluate`: how well a model does on labelled messages."""

import logging
import operator
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spamspark.cluster.arrow import cached
from spamspark.cluster.blocks import Blocks
from spamspark.errors import UserError, suggestion
from spamspark.evaluation.metrics import metrics
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.scoring.classifier import Classifier
from spamspark.workflows.job import Job, Summary, account_for
from spamspark.workflows.score import scorer

log = logging.getLogger(__name__)


def count_scores(scored: DataFrame, threshold: float = 0.5) -> ScoreCounts:
    """The histogram of a frame with `score` and `label`."""

    def count(block: pa.Table) -> ScoreCounts:
        return ScoreCounts.of_scores(
            block["score"].to_numpy(), block["label"].to_numpy(), threshold
        )

    blocks = Blocks.of(scored.select("score", "label")).tables()
    nothing = ScoreCounts.of_margins(np.zeros(0), np.zeros(0, np.int32))
    return blocks.map(count).treeAggregate(nothing, operator.add, operator.add)


def judge(scored: DataFrame, classifier: Classifier, names: Sequence[str] = ()) -> Summary:
    """The metrics of `score`, and those of a joint model's own output for each named source."""
    threshold = classifier.calibration.threshold
    figures = metrics(count_scores(scored, threshold), threshold)
    for name in dict.fromkeys(names):
        if f"score_{name}" in classifier.schema.names:
            own = scored.where(F.col("origin") == name).withColumn("score", F.col(f"score_{name}"))
            cut = classifier.manifest["settings"]["joint"]["threshold"]
            figures.setdefault("sources", {})[name] = metrics(count_scores(own, cut), cut)
    return figures


def evaluate(job: Job, classifier: Classifier) -> Summary:
    known = classifier.manifest["details"].get("sources", ())
    if any(given.startswith(f"{name}=") for name in known for given in job.inputs):
        job = job.with_names()
        if unknown := sorted(set(job.names) - set(known)):
            raise UserError(
                f"The model has no source '{unknown[0]}'. {suggestion(unknown[0], known)}"
            )
    chances = (field for field in classifier.schema if field.name.startswith("score"))
    schema = pa.schema([*chances, ("label", pa.int32())])
    log.info("Evaluating model %s", classifier.model_id)
    score = scorer(job.spark.sparkContext, classifier)
    sources, scored = job.read_sources(["text", "mail_features", "label"], score, lambda _: schema)
    with cached(scored) if job.names else nullcontext():
        figures = judge(scored, classifier, job.names)
    counts = account_for(sources, None)
    if not counts["messages"]:
        raise UserError("The input holds no messages to evaluate.")
    return counts | {"model_id": classifier.model_id} | figures
