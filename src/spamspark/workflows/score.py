"""`score`: a score and a verdict for each message, as Parquet."""

import logging
from collections.abc import Sequence

import pyarrow as pa
from pyspark import SparkContext
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from spamspark.cluster.arrow import TableFunction
from spamspark.cluster.places import Place
from spamspark.errors import UserError
from spamspark.ingest.entry import KEPT
from spamspark.scoring.classifier import VERDICTS, Classifier
from spamspark.workflows.job import Job, Summary, account_for

log = logging.getLogger(__name__)


def scorer(context: SparkContext, classifier: Classifier) -> TableFunction:
    """A function for executors that appends the score columns to a table."""
    shared = context.broadcast(classifier)

    def with_scores(batch: pa.Table) -> pa.Table:
        scores = shared.value.score(batch)
        return pa.table([*batch.columns, *scores.columns], batch.column_names + scores.column_names)

    return with_scores


def write_scores(scored: DataFrame, folder: Place) -> dict[str, int]:
    """Write the rows, and count their verdicts on the way."""
    seen = Observation()
    counts = (F.count_if(F.col("verdict") == name).alias(name) for name in VERDICTS)
    scored.observe(seen, *counts).write.parquet(folder.uri, mode="append")
    return seen.get


def score(job: Job, classifier: Classifier, keep: Sequence[str]) -> Summary:
    keep = [name for name in dict.fromkeys(keep) if name.lower() != "id"]
    scores = classifier.schema
    if taken := [name for name in keep if name.lower() in map(str.lower, scores.names)]:
        raise UserError(f"Cannot keep '{taken[0]}': the output has a column of that name.")
    messages = job.read(["id", "text", "mail_features"], "ignored", keep)
    kept = [field for field in messages.request.schema if field.name.startswith(KEPT)]
    schema = pa.schema([("id", pa.string()), *scores, *kept])
    scored = messages.map(scorer(job.spark.sparkContext, classifier), schema)
    with job.publishing() as draft:
        log.info("Scoring with model %s", classifier.model_id)
        verdicts = write_scores(scored.toDF("id", *scores.names, *keep), draft.folder)
        draft.summary |= account_for([messages], draft.folder)
        draft.summary |= {"verdicts": verdicts, "model_id": classifier.model_id}
    return draft.summary | {"output": job.output}
