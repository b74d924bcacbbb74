"""`evaluate`: how well a model does on labelled messages."""

import logging
import operator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spamspark.cluster.blocks import Blocks
from spamspark.errors import UserError
from spamspark.evaluation.metrics import metrics
from spamspark.evaluation.score_counts import ScoreCounts
from spamspark.scoring.classifier import Classifier
from spamspark.workflows.job import Job, Summary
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


def judge(scored: DataFrame, threshold: float) -> Summary:
    return metrics(count_scores(scored, threshold), threshold)


def evaluate(job: Job, classifier: Classifier) -> Summary:
    messages = job.read(["text", "mail_features", "label"], "required")
    schema = pa.schema({"score": pa.float64(), "label": pa.int32()})
    log.info("Evaluating model %s", classifier.model_id)
    scored = messages.map(scorer(job.spark.sparkContext, classifier), schema)
    figures = judge(scored, classifier.calibration.threshold)
    counts = messages.tally()
    if not counts["messages"]:
        raise UserError("The input holds no messages to evaluate.")
    return counts | {"model_id": classifier.model_id} | figures
