"""What `watch` keeps up to date: the model and lists that it scores with, and its page."""

import itertools
import logging
from collections import Counter
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.compute as pc

from spamspark.cluster.arrow import cached, map_tables
from spamspark.cluster.places import locate
from spamspark.cluster.tally import Tally
from spamspark.errors import UserError
from spamspark.evaluation.drift import drift
from spamspark.features.campaigns import with_campaign_ids
from spamspark.ingest.plan import unglobbed
from spamspark.report import traffic
from spamspark.report.page import REPORT, Note, render
from spamspark.scoring.rules import Rules
from spamspark.storage.batches import Batches
from spamspark.storage.model_folder import load, stored_id
from spamspark.storage.publish import published, summary_of
from spamspark.workflows.job import Job, Summary
from spamspark.workflows.scoring import Scoring

log = logging.getLogger(__name__)

TITLE = "Watch"
# The page is made again after each batch, so it covers only the newest.
MOST_BATCHES, MOST_MESSAGES = 240, 100_000
DRIFT_MESSAGES = 3_000


class LiveScoring:
    def __init__(self, job: Job, path: str) -> None:
        self._job, self._path = job, path
        self._seen, self.scoring = self._version(), self._load()

    def _version(self) -> list[object]:
        rules = self._job.settings.rules
        lists = (locate(file).info() for file in (*rules.blocklists, *rules.allow_lists))
        return [stored_id(self._path), *lists, rules.tokens and summary_of(published(rules.tokens))]

    def _load(self) -> Scoring:
        return Scoring(
            self._job.spark.sparkContext, load(self._path), Rules.of(self._job.settings.rules)
        )

    def current(self) -> Scoring:
        """Load whatever has changed. If that fails, as during an update, go on as before."""
        try:
            if (version := self._version()) != self._seen:
                earlier, self.scoring, self._seen = self.scoring, self._load(), version
                earlier.shared.destroy()
                log.info("Now scoring with model %s", self.scoring.classifier.model_id)
        except (UserError, OSError) as error:
            log.warning("Keeping the model and lists in use. %s", error)
        return self.scoring


def live_page(job: Job, batches: Batches, scoring: Scoring, interval: float) -> None:
    places, totals = [], Counter[str]()
    verdicts, hits, classifier = Counter[str](), Counter[str](), scoring.classifier
    for place, summary in itertools.islice(batches.newest_first(), MOST_BATCHES):
        places.append(place.uri)
        totals.update({name: summary[name] for name in ("messages", "quarantined")})
        verdicts.update(summary["verdicts"])
        hits.update(summary["rule_hits"])
        if totals["messages"] >= MOST_MESSAGES:
            break
    if not totals["messages"]:
        waiting = Note(
            f"No message has been scored yet. {totals['quarantined']:,} are quarantined."
        )
        (batches.folder / REPORT).write_whole(render(TITLE, "", {"": [waiting]}, interval))
        return
    tally, sampled = Tally(job.spark.sparkContext), DRIFT_MESSAGES / totals["messages"]
    baseline = classifier.baseline
    model_id = classifier.model_id
    threshold = classifier.calibration.threshold

    def describe(batch: pa.Table) -> pa.Table:
        own = batch.filter(pc.field("model_id") == model_id)
        scores = own["score"].to_numpy()
        tally.add(
            {
                **baseline.count(own["text"], scores, sampled),
                "flagged": int((scores >= threshold).sum()),
            }
        )
        return traffic.described(batch.append_column("date", batch["scored_at"]))

    columns = "text", "sender", "relays", "route", "score", "verdict", "model_id", "scored_at"
    recent = job.spark.read.parquet(*map(unglobbed, places)).select(*columns)
    frame = map_tables(recent, describe, pa.schema([("verdict", pa.string()), *traffic.SCHEMA]))
    with cached(frame), ExitStack() as kept:
        size, counts = frame.count(), tally.total()
        grouped = with_campaign_ids(frame, size, kept)
        shown: Summary = {**totals, "verdicts": verdicts, "rule_hits": hits, "model_id": model_id}
        shown["drift"] = drift(counts, counts["flagged"], baseline, classifier.manifest["metrics"])
        title = f"{TITLE}: the newest {len(places):,} batches"
        (batches.folder / REPORT).write_whole(traffic.page(title, grouped, shown, interval))
    tally.release()
