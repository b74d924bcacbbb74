"""`score`: a score and a verdict for each message, as Parquet."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

import pyarrow as pa
from pyspark.sql import DataFrame

from spamspark.cluster.arrow import cached
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError
from spamspark.evaluation.drift import SAMPLE_BYTES
from spamspark.features.campaigns import with_campaign_ids
from spamspark.ingest.entry import KEPT
from spamspark.report import traffic
from spamspark.report.page import report_place
from spamspark.scoring.classifier import Classifier
from spamspark.scoring.rules import Rules
from spamspark.workflows.job import Job, Sources, Summary
from spamspark.workflows.scoring import Scoring

log = logging.getLogger(__name__)


def score(
    job: Job,
    classifier: Classifier,
    keep: Sequence[str] = (),
    explain: bool = False,
    campaigns: bool = False,
    report: str | None = None,
) -> Summary:
    keep = [name for name in dict.fromkeys(keep) if name.lower() != "id"]
    own = [*classifier.schema.names, *(["campaign_id"] if campaigns else [])]
    if taken := [name for name in keep if name.lower() in map(str.lower, own)]:
        raise UserError(f"Cannot keep '{taken[0]}': the output has a column of that name.")
    context, is_grouped = job.spark.sparkContext, bool(campaigns or report)
    scoring, tally = Scoring(context, classifier, Rules.of(job.settings.rules)), Tally(context)
    messages = job.read(
        ["id", *scoring.columns, *(traffic.READ if is_grouped else ())], "ignored", keep
    )
    kept = [field for field in messages.request.schema if field.name.startswith(KEPT)]
    schema = pa.schema([("id", pa.string()), *classifier.schema, *kept])
    function = scoring.function(tally, explain, SAMPLE_BYTES / messages.size)
    columns = ["id", *own, *(f"`{field.name.replace('`', '``')}`" for field in kept)]

    def write(scored: DataFrame) -> None:
        scored.select(columns).toDF("id", *own, *keep).write.parquet(
            draft.folder.uri, mode="append"
        )

    def account() -> None:
        draft.summary |= Sources([messages]).account(draft.folder) | scoring.summary(tally.total())

    with job.publishing() as draft, ExitStack() as stack:
        page = report and report_place(report, job.output, draft.folder)
        log.info("Scoring with model %s", classifier.model_id)
        if not is_grouped:
            write(messages.map(function, schema))
            account()
        else:
            wider = pa.schema([*schema, *traffic.SCHEMA])
            scored = messages.map(lambda batch: traffic.described(function(batch)), wider)
            size = stack.enter_context(cached(scored)).count()
            account()
            write(scored := with_campaign_ids(scored, size, stack))
            if page:
                page.write_whole(traffic.page("Scoring", scored, draft.summary))
    return draft.summary | {"output": job.output} | ({"report": report} if report else {})
